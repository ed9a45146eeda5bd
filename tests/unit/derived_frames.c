/* Frames that are found from the code alone, against the unwind tables of real libraries. */
#include "tests/unit/dso_support.h"

#include <unistd.h>

#include "util/arch/x86/frames.h"
#include "util/arch/ports.h"
#include "util/arch/x86/registers.h"
#include "util/base/file.h"
#include "util/unwind/cfi_rule.h"

#define ARM64_LIBRARIES "/usr/aarch64-linux-gnu/lib"

struct code {
	struct code_segment segment;
	uint8_t *bytes;
};

struct score {
	size_t right, declined, wrong;
};

static size_t read_code(void *context, uint64_t address, uint8_t *bytes, size_t size)
{
	const struct code *code = context;
	uint64_t into = address - code->segment.address;

	size = into < code->segment.size ? MIN(size, code->segment.size - into) : 0;
	if (size)
		memcpy(bytes, code->bytes + into, size);
	return size;
}

static bool keeps_alike(const struct cfi_rule *rule, const struct derived_frame *frame,
			uint8_t number)
{
	for (size_t i = 0; i < rule->nr_saved; i++)
		if (rule->saved[i].number == number && frame->saved & REGISTER_BIT(number))
			return rule->saved[i].offset == frame->offsets[number];
	return !(frame->saved & REGISTER_BIT(number));
}

/* A function with a frame pointer can be described from either register, and those are not judged.
 */
static void judge(struct dso *dso, struct code *code, uint64_t next, bool after_call,
		  struct score *score)
{
	const struct arch *arch = arch_of_elf(dso_machine(dso));
	struct place place = { dso, next - 1 - code->segment.address + code->segment.offset };
	struct cfi_rule *rule =
		cfi_rule_new(arch, place, after_call ? FROM_CALL : FROM_SYSTEM_CALL);
	struct derived_frame frame;

	if (rule->kind == CFI_CALL && !rule->is_derived && !rule->cfa.nr_ops) {
		if (!arch->derive_frame(read_code, code, next, after_call, &frame))
			score->declined++;
		else if (frame.cfa_register == rule->cfa.number &&
			 frame.cfa_offset == rule->cfa.offset &&
			 keeps_alike(rule, &frame, arch->fp) && keeps_alike(rule, &frame, arch->ip))
			score->right++;
		else if (frame.cfa_register == rule->cfa.number || rule->cfa.number == arch->sp)
			score->wrong++;
	}
	cfi_rule_free(rule);
}

static bool is_system_call(const uint8_t *bytes, size_t size)
{
	return size == 2 ? !memcmp(bytes, "\x0f\x05", size) :
			   size == 4 && !memcmp(bytes, "\1\0\0\xd4", size);
}

/* Judges the place after every call and system call. */
static struct score score_of(struct dso *dso)
{
	const struct arch *arch = arch_of_elf(dso_machine(dso));
	struct code code = { .segment = dso_code_after(dso, 0) };
	AUTO_FREE uint8_t *bytes = code.bytes = must_alloc(code.segment.size, 1);
	struct score score = { 0 };

	ck_assert(dso_read(dso, code.segment.address, bytes, code.segment.size));
	for (uint64_t at = 0, function = 0; at < code.segment.size;) {
		struct instruction next = arch->decode(bytes + at, code.segment.size - at);
		uint64_t address = code.segment.address + at;

		/* After an instruction that is not decoded, only a function's start is sure. */
		if (!function && dso_function_start(dso, address) != address) {
			at += arch->code_alignment;
			continue;
		}
		function = next.size;
		if (next.is_call || is_system_call(bytes + at, next.size))
			judge(dso, &code, address + next.size, next.is_call, &score);
		at += next.size ?: 1;
	}
	return score;
}

START_TEST(agrees_with_unwind_tables_or_declines)
{
	static const char *const finders[] = { "cc -print-file-name=libc.so.6",
					       "cc -print-file-name=libelf.so",
					       "echo " ARM64_LIBRARIES "/libc.so.6" };
	struct dsos *dsos = dsos_new();
	AUTO_FREE char *path = NULL;
	struct score score;
	size_t all;

	shell("%s > path", finders[_i]);
	path = file_read_line("path");
	score = score_of(dso_of(dsos, path));
	all = score.right + score.declined + score.wrong;
	ck_assert_uint_gt(all, 500);
	ck_assert_msg(score.right > all * 8 / 10 && score.wrong <= all / 200,
		      "%zu right, %zu declined and %zu wrong", score.right, score.declined,
		      score.wrong);
	dsos_free(dsos);
}
END_TEST

#define CODE(text) (&(struct code){ { 0, 0, sizeof(text) - 1 }, (uint8_t[]){ text } })

START_TEST(follows_branches_tail_calls_and_frame_pointers)
{
	const struct {
		struct code *code;
		uint8_t base;
		int32_t offset; /* 0 if it must decline */
	} cases[] = {
		/* add $0x10,%rsp; pop %rbx; ret */
		{ CODE("\x48\x83\xc4\x10\x5b\xc3"), X86_SP, 32 },
		/* leave; ret */
		{ CODE("\xc9\xc3"), X86_FP, 16 },
		/* 1: je 2f; jmp 1b; 2: pop %rbp; jmp *0(%rip) */
		{ CODE("\x74\x02\xeb\xfc\x5d\xff\x25\0\0\0\0"), X86_SP, 16 },
		/* The call before does not return, and the next function is: push %rbx; pop %rbx;
		   ret */
		{ CODE("\x53\x5b\xc3"), 0, 0 },
		/* The same after another: call 1f; ret; 1: ud2 */
		{ CODE("\xe8\1\0\0\0\xc3\x0f\x0b"), 0, 0 },
		/* One that is seen to return needs no alignment: call 1f; pop %rbx; pop %rbp; 1:
		   ret */
		{ CODE("\xe8\2\0\0\0\x5b\x5d\xc3"), X86_SP, 24 },
		/* mov %rax,%rsp; pop %rbx; ret */
		{ CODE("\x48\x89\xc4\x5b\xc3"), 0, 0 },
		/* and $-32,%rsp; pop %rbx; ret */
		{ CODE("\x48\x83\xe4\xe0\x5b\xc3"), 0, 0 },
		/* pop %rbx; jmp *%rax */
		{ CODE("\x5b\xff\xe0"), 0, 0 },
		/* 1: jmp 1b */
		{ CODE("\xeb\xfe"), 0, 0 },
	};

	array_for_each(one, cases) {
		struct derived_frame frame = { 0 };

		ck_assert_msg(
			x86_derive_frame(read_code, one->code, 0, true, &frame) == !!one->offset &&
				frame.cfa_register == one->base && frame.cfa_offset == one->offset,
			"case %td", one - cases);
	}
}
END_TEST

START_TEST(knows_calls_and_the_start_of_a_thread)
{
	/* test %rax,%rax; jl 1f; je 2f; 1: ret; 2: xor %ebp,%ebp */
	ck_assert(
		x86_starts_thread(read_code, CODE("\x48\x85\xc0\x7c\x02\x74\x01\xc3\x31\xed"), 0));
	/* test %eax,%eax; jne 1f; xor %ebp,%ebp */
	ck_assert(x86_starts_thread(read_code, CODE("\x85\xc0\x75\x02\x31\xed"), 0));
	/* As the first, but it is %ebx that is cleared. */
	ck_assert(
		!x86_starts_thread(read_code, CODE("\x48\x85\xc0\x7c\x02\x74\x01\xc3\x31\xdb"), 0));
	ck_assert(x86_follows_call(read_code, CODE("\x90\x90\x90\xe8\0\0\0\0"), 8));
	ck_assert(x86_follows_call(read_code, CODE("\x90\x90\x90\x90\x90\x41\xff\xd1"), 8));
	ck_assert(!x86_follows_call(read_code, CODE("\x90\x90\x90\xe9\0\0\0\0"), 8));
}
END_TEST

#define WORDS(...)                                                      \
	(&(struct code){ { 0, 0, sizeof((uint32_t[]){ __VA_ARGS__ }) }, \
			 (uint8_t *)(uint32_t[]){ __VA_ARGS__ } })
#define RET	  0xd65f03c0
#define SVC	  0xd4000001
#define SAVE_PAIR 0xa9bf7bfd /* stp x29, x30, [sp, -16]! */
#define LOAD_PAIR 0xa8c17bfd /* ldp x29, x30, [sp], 16 */

START_TEST(follows_the_link_register_on_arm64)
{
	const struct arch *arch = arch_named("aarch64");
	const struct {
		struct code *code;
		bool after_call;
		int32_t cfa,
			return_address; /* -1 if it must decline, and 0 for the link register */
	} cases[] = {
		{ WORDS(RET), false, 0, 0 },
		{ WORDS(RET), true, -1, 0 },
		/* add sp, sp, 32; ...; retaa */
		{ WORDS(0x910083ff, LOAD_PAIR, 0xd65f0bff), true, 48, -8 },
		/* A leaf that has yet to make its frame: ...; bl .+8; ... */
		{ WORDS(SAVE_PAIR, 0x94000002, LOAD_PAIR, RET), false, 0, 0 },
		/* The call before does not return, and this is the next function. */
		{ WORDS(SAVE_PAIR, LOAD_PAIR, RET), true, -1, 0 },
		/* cbz x0, 1f; brk 1000; 1: ...; br x17 */
		{ WORDS(0xb4000040, 0xd4207d00, LOAD_PAIR, 0xd61f0220), true, 16, -8 },
		/* add sp, sp, x12 */
		{ WORDS(0x8b2c63ff, LOAD_PAIR, RET), true, -1, 0 },
		/* br x1 */
		{ WORDS(LOAD_PAIR, 0xd61f0020), true, -1, 0 },
	};

	array_for_each(one, cases) {
		struct derived_frame frame;
		bool found = arch->derive_frame(read_code, one->code, 0, one->after_call, &frame);

		ck_assert_msg(found == (one->cfa >= 0), "case %td", one - cases);
		ck_assert_msg(!found || (frame.cfa_register == arch->sp &&
					 frame.cfa_offset == one->cfa &&
					 frame.offsets[arch->ip] == one->return_address),
			      "case %td", one - cases);
	}
	/* mov x8, 220; svc 0; and then cmp x0, 0 as in clone(), or cmn x0, 4096 as in fork() */
	ck_assert(arch->starts_thread(read_code, WORDS(0xd2801b88, SVC, 0xf100001f), 8));
	ck_assert(!arch->starts_thread(read_code, WORDS(0xd2801b88, SVC, 0xb140041f), 8));
	ck_assert(arch->follows_call(read_code, WORDS(0xd63f0020), 4) &&
		  !arch->follows_call(read_code, WORDS(0x14000002), 4));
}
END_TEST

void add_derived_frames_tests(TCase *tests)
{
	tcase_add_test(tests, follows_the_link_register_on_arm64);
	tcase_add_test(tests, follows_branches_tail_calls_and_frame_pointers);
	tcase_add_test(tests, knows_calls_and_the_start_of_a_thread);
	if (arch_native()->name)
		tcase_add_loop_test(tests, agrees_with_unwind_tables_or_declines, 0,
				    2 + !access(ARM64_LIBRARIES, F_OK));
}
