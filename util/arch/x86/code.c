#include "util/arch/x86/code.h"

#include <string.h>

#include "util/base/macros.h"

/*
 * What follows each opcode, sixteen to a row:
 *   .  nothing        b  one byte          w  two bytes         e  three bytes
 *   z  two or four    v  two, four, eight  a  an address        c  a call's four bytes
 *   m  ModRM          B  ModRM, then b     Z  ModRM, then z     t  as B for test, else as m
 *   j  a short jump   J  a near jump       p  it is a prefix    T  as Z for test, else as m
 *   3  opcode, ModRM  4  opcode, then B    ?  not decoded
 */
/* clang-format off */
static const char one_byte[] =
	"mmmmbz??mmmmbz??" "mmmmbz??mmmmbz??" "mmmmbzp?mmmmbzp?" "mmmmbzp?mmmmbzp?"
	"pppppppppppppppp" "................" "???mppppzZbB...." "jjjjjjjjjjjjjjjj"
	"BZ?Bmmmmmmmmmmmm" "..........?....." "aaaa....bz......" "bbbbbbbbvvvvvvvv"
	"BBw.??BZe.w..b?." "mmmm???.mmmmmmmm" "jjjjbbbbcJ?j...." "p.pp..tT......mm";
static const char after_0f[] =
	"mmmm?.....?.?m??" "mmmmmmmmmmmmmmmm" "mmmm????mmmmmmmm" "......?.3?4?????"
	"mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mm??mmmm"
	"JJJJJJJJJJJJJJJJ" "mmmmmmmmmmmmmmmm" "...mBm??...mBmmm" "mmmmmmmmmmBmmmmm"
	"mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
/* clang-format on */

_Static_assert(sizeof(one_byte) == 257 && sizeof(after_0f) == 257, "a form for each opcode");

/* The ModRM byte, with the SIB byte and the displacement that it asks for. */
static size_t modrm_size(const uint8_t *code)
{
	unsigned int mode = code[0] >> 6, base = code[0] & 7;
	size_t size = 1;

	if (mode == 3)
		return size;
	if (base == 4)
		base = code[size++] & 7;
	if (mode == 1)
		return size + 1;
	return mode == 2 || base == 5 ? size + 4 : size;
}

static size_t operands_size(char form, const uint8_t *code, size_t operand_size)
{
	size_t immediate = operand_size == 2 ? 2 : 4;
	bool is_test = (code[0] >> 3 & 7) < 2;

	switch (form) {
	case 'b':
	case 'j':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'c':
	case 'J':
		return 4;
	case 'a':
		return 8;
	case 'z':
		return immediate;
	case 'v':
		return operand_size;
	case 'm':
		return modrm_size(code);
	case 'B':
		return modrm_size(code) + 1;
	case 'Z':
		return modrm_size(code) + immediate;
	case 't':
		return modrm_size(code) + is_test;
	case 'T':
		return modrm_size(code) + (is_test ? immediate : 0);
	case '3':
		return 1 + modrm_size(code + 1);
	case '4':
		return 2 + modrm_size(code + 1);
	default:
		return 0;
	}
}

static int32_t signed_at(const uint8_t *code, size_t size)
{
	int32_t value;

	memcpy(&value, code, sizeof(value));
	return size == sizeof(value) ? value : size == 1 ? (int8_t)value : 0;
}

/* `size` is that of all the operands, and `rex` the prefix that extends the registers' numbers. */
static void decode_modrm(struct x86_instruction *found, const uint8_t *code, size_t size,
			 unsigned int rex)
{
	unsigned int mode = code[0] >> 6, base = code[0] & 7;
	bool has_sib = mode != 3 && base == 4;
	bool has_index = has_sib && ((code[1] >> 3 & 7) != 4 || rex & 2);
	size_t end = modrm_size(code);

	base = has_sib ? code[1] & 7 : base;
	found->reg = (uint8_t)((code[0] >> 3 & 7) | (rex & 4) << 1);
	found->other = (uint8_t)(base | (rex & 1) << 3);
	found->other_is_register = mode == 3;
	found->is_plain_memory = mode != 3 && !has_index && (mode || base != 5);
	found->is_ip_relative = !mode && base == 5 && !has_sib;
	found->displacement = signed_at(code + 1 + has_sib, end - 1 - has_sib);
	found->constant = signed_at(code + end, size - end);
}

struct x86_instruction x86_decode(const uint8_t *code, size_t size)
{
	/* With room after it, no read needs a check of its own. */
	uint8_t padded[2 * LONGEST_INSTRUCTION] = { 0 };
	struct x86_instruction found = { 0 };
	size_t at = 0, operand_size = 4;
	unsigned int rex = 0;
	char form;

	size = MIN(size, LONGEST_INSTRUCTION);
	memcpy(padded, code, size);
	for (; one_byte[padded[at]] == 'p'; at++) {
		rex = (padded[at] & 0xf0) == 0x40 ? padded[at] : 0;
		if (padded[at] == 0x66)
			operand_size = 2;
		else if ((padded[at] & 0xf8) == 0x48) /* REX.W */
			operand_size = 8;
	}
	if (padded[at] == 0x0f)
		found.opcode = (uint16_t)(padded[at++] << 8);
	form = (found.opcode ? after_0f : one_byte)[padded[at]];
	found.opcode |= padded[at++];
	found.size = at + operands_size(form, padded + at, operand_size);
	if (form == '?' || found.size > size)
		return (struct x86_instruction){ 0 };
	found.is_wide = operand_size == 8;
	found.other = (uint8_t)((found.opcode & 7) | (rex & 1) << 3);
	if (strchr("mBZtT", form))
		decode_modrm(&found, padded + at, found.size - at, rex);
	found.is_jump = form == 'j' || form == 'J';
	if (found.is_jump || form == 'c')
		found.distance = signed_at(padded + at, found.size - at);
	return found;
}
