/* The port to arm64. */
#include <elf.h>
#include <string.h>

#include "util/arch/arch.h"
#include "util/base/text.h"
#include "util/symbol/ksyms.h"

enum {
	FP = 29,
	LINK = 30,
	SP = 31,
	PC = 32
};

#define WORD		     8
#define INSTRUCTION	     4
#define BITS(code, from, nr) ((code) >> (from) & ((1U << (nr)) - 1))

#define SYSTEM_CALL	   0xd4000001U		    /* svc #0 */
#define CALL_NUMBER(n)	   (0xd2800008U | (n) << 5) /* mov x8, #n */
#define CALL_OF_SIGRETURN  139
#define CALL_OF_CLONE	   220
#define CALL_OF_CLONE3	   435
#define COMPARES_X0_WITH_0 0xf100001fU
/* From a handler's stack pointer to x0, past the siginfo and the start of the ucontext. */
#define SIGNAL_REGISTERS 312

/* Instructions */

static int32_t signed_bits(uint32_t code, unsigned int from, unsigned int nr)
{
	return (int32_t)(code << (32 - from - nr)) >> (32 - nr);
}

static bool is_plain_jump(uint32_t code)
{
	return code >> 26 == 0x05;
}

static struct instruction decode_word(uint32_t code)
{
	struct instruction found = { INSTRUCTION, .is_jump = true };

	if (BITS(code, 26, 5) == 0x05) /* b, bl */
		found = (struct instruction){ INSTRUCTION, is_plain_jump(code),
					      !is_plain_jump(code), signed_bits(code, 0, 26) };
	else if (code >> 24 == 0x54 || BITS(code, 25, 6) == 0x1a) /* b.cond, cbz, cbnz */
		found.distance = signed_bits(code, 5, 19);
	else if (BITS(code, 25, 6) == 0x1b) /* tbz, tbnz */
		found.distance = signed_bits(code, 5, 14);
	else
		found.is_jump = false;
	found.distance *= INSTRUCTION;
	return found;
}

static struct instruction decode(const uint8_t *bytes, size_t size)
{
	uint32_t code;

	if (size < INSTRUCTION)
		return (struct instruction){ 0 };
	memcpy(&code, bytes, sizeof(code));
	return decode_word(code);
}

/* A jump, a call or a return through a register, each with or without authentication. */
enum indirect {
	INDIRECT_JUMP,
	INDIRECT_CALL,
	INDIRECT_RETURN,
	NOT_INDIRECT
};

static enum indirect indirect_kind(uint32_t code)
{
	return code >> 25 == 0x6b && BITS(code, 21, 3) < NOT_INDIRECT ? BITS(code, 21, 3) :
									NOT_INDIRECT;
}

static bool is_any_call(uint32_t code)
{
	return decode_word(code).is_call || indirect_kind(code) == INDIRECT_CALL;
}

/* 0, which is an undefined instruction, if it cannot be read. */
static uint32_t code_at(code_reader_fn *read, void *context, uint64_t address)
{
	uint32_t code;

	return address % INSTRUCTION || read(context, address, (uint8_t *)&code, sizeof(code)) !=
						sizeof(code) ?
		       0 :
		       code;
}

static bool follows_call(code_reader_fn *read, void *context, uint64_t address)
{
	return is_any_call(code_at(read, context, address - INSTRUCTION));
}

/* fork() and vfork() make the same call, but then test for an error and not for the child. */
static bool starts_thread(code_reader_fn *read, void *context, uint64_t address)
{
	uint32_t next = code_at(read, context, address);

	if (next != COMPARES_X0_WITH_0 && (next & 0x7e00001f) != 0x34000000) /* cbz or cbnz of x0 */
		return false;
	for (uint64_t back = 2; back <= 4; back++) {
		uint32_t code = code_at(read, context, address - back * INSTRUCTION);

		if (code == CALL_NUMBER(CALL_OF_CLONE) || code == CALL_NUMBER(CALL_OF_CLONE3))
			return true;
	}
	return false;
}

/* The kernel's trampoline has no unwind table on purpose: unwinders are to know its two
 * instructions. */
static bool signal_frame(code_reader_fn *read, void *context, uint64_t address,
			 struct derived_frame *frame)
{
	if (code_at(read, context, address) != CALL_NUMBER(CALL_OF_SIGRETURN) ||
	    code_at(read, context, address + INSTRUCTION) != SYSTEM_CALL)
		return false;
	*frame = (struct derived_frame){ SP, SIGNAL_REGISTERS, .saved = REGISTER_BIT(PC + 1) - 1 };
	for (int number = 0; number <= PC; number++)
		frame->offsets[number] = number * WORD;
	return true;
}

/*
 * Frames without an unwind table. Only x29, x30 and sp are followed. Other instructions may use the
 * first two for anything, but a function that does so loads them again before it returns.
 */

#define MAX_STEPS    4096
#define MAX_PATHS    64
#define MAX_TARGETS  256
#define MAX_DISTANCE (1 << 24)

/* A value, in terms of the registers and the stack as they were at the start. */
struct value {
	enum {
		UNKNOWN,
		SUM,	/* of that register and the offset */
		STORED, /* at that sum */
	} kind;
	uint8_t base;
	int32_t offset;
};

struct path {
	uint64_t address;
	struct value values[3]; /* of FP, LINK and SP */
	/* Where the path itself has stored each of the first two, and what they were then. */
	struct value places[2], stored[2];
};

#define VALUE(path, number) ((path)->values[(number)-FP])

static struct value plus(struct value value, int32_t offset)
{
	value.offset += offset;
	return value.kind == SUM && abs(value.offset) < MAX_DISTANCE ?
		       value :
		       (struct value){ .kind = UNKNOWN };
}

static bool is_same(struct value a, struct value b)
{
	return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static struct value value_of(const struct path *path, uint32_t number)
{
	return number >= FP ? VALUE(path, number) : (struct value){ .kind = UNKNOWN };
}

static void transfer(struct path *path, bool is_load, uint32_t number, struct value place)
{
	if (number != FP && number != LINK)
		return;
	if (!is_load) {
		path->places[number - FP] = place;
		path->stored[number - FP] = VALUE(path, number);
	} else if (place.kind && is_same(place, path->places[number - FP])) {
		VALUE(path, number) = path->stored[number - FP];
	} else {
		VALUE(path, number) = place;
		VALUE(path, number).kind = place.kind ? STORED : UNKNOWN;
	}
}

/* Loads and stores with a constant offset, of one register or of a pair. */
static void access_memory(struct path *path, uint32_t code)
{
	bool is_pair = BITS(code, 27, 3) == 5, is_vector = BITS(code, 26, 1),
	     is_load = BITS(code, 22, 1);
	uint32_t size = code >> 30, base = BITS(code, 5, 5);
	/* 1 moves the base after the access, and 3 before it. */
	uint32_t mode = is_pair ? BITS(code, 23, 2) : BITS(code, 24, 1) ? 2 : BITS(code, 10, 2);
	int32_t offset = is_pair ? signed_bits(code, 15, 7) * (4 << (is_vector ? size : size / 2)) :
			 BITS(code, 24, 1) ? (int32_t)(BITS(code, 10, 12) << size) :
					     signed_bits(code, 12, 9);
	struct value place = plus(value_of(path, base), mode == 1 ? 0 : offset);

	/* The others have their offset in a register, or are atomic. */
	if (!is_pair && (BITS(code, 27, 3) != 7 || (!BITS(code, 24, 1) && BITS(code, 21, 1))))
		return;
	if (mode % 2 && base >= FP)
		VALUE(path, base) = plus(VALUE(path, base), offset);
	if (is_vector || size != (is_pair ? 2 : 3) || (!is_pair && BITS(code, 23, 1)))
		return;
	transfer(path, is_load, BITS(code, 0, 5), place);
	if (is_pair)
		transfer(path, is_load, BITS(code, 10, 5), plus(place, WORD));
}

static void compute(struct path *path, uint32_t code)
{
	uint32_t to = BITS(code, 0, 5);
	bool sets_flags = BITS(code, 29, 1);
	int32_t constant = (int32_t)(BITS(code, 10, 12) << BITS(code, 22, 1) * 12);

	if (to < FP)
		return;
	if (code >> 31 && !sets_flags && BITS(code, 23, 6) == 0x22) /* add or sub of a constant */
		VALUE(path, to) = plus(value_of(path, BITS(code, 5, 5)),
				       BITS(code, 30, 1) ? -constant : constant);
	else if (to == SP &&
		 ((!sets_flags && BITS(code, 21, 8) == 0x59) ||		  /* of a register */
		  (BITS(code, 23, 6) == 0x24 && BITS(code, 29, 2) != 3))) /* and, orr or eor */
		VALUE(path, to) = (struct value){ .kind = UNKNOWN };
}

static bool save_in(struct derived_frame *frame, uint8_t number, struct value value)
{
	if (value.kind != STORED || value.base != frame->cfa_register ||
	    value.offset >= frame->cfa_offset)
		return false;
	frame->saved |= REGISTER_BIT(number);
	frame->offsets[number] = value.offset - frame->cfa_offset;
	return true;
}

static bool frame_at_return(const struct path *path, struct derived_frame *frame)
{
	struct value sp = VALUE(path, SP);

	if (sp.kind != SUM || sp.offset < 0)
		return false;
	*frame = (struct derived_frame){ .cfa_register = sp.base, .cfa_offset = sp.offset };
	if (is_same(VALUE(path, FP), (struct value){ SUM, FP, 0 }))
		frame->unchanged = REGISTER_BIT(FP);
	save_in(frame, FP, VALUE(path, FP));
	return save_in(frame, PC, VALUE(path, LINK)) ||
	       is_same(VALUE(path, LINK), (struct value){ SUM, LINK, 0 });
}

struct search {
	struct path paths[MAX_PATHS]; /* that are yet to be followed, the current one last */
	uint64_t targets[MAX_TARGETS];
	size_t nr_paths, nr_targets;
};

static bool is_new_target(struct search *search, uint64_t target)
{
	for (size_t i = 0; i < search->nr_targets; i++)
		if (search->targets[i] == target)
			return false;
	if (search->nr_targets == MAX_TARGETS)
		return false;
	search->targets[search->nr_targets++] = target;
	return true;
}

/* A conditional jump is taken only once what follows it has led nowhere. */
static void jump(struct search *search, uint32_t code)
{
	struct path path = search->paths[--search->nr_paths], taken = path;

	taken.address += (uint64_t)(decode_word(code).distance - INSTRUCTION);
	if (search->nr_paths + 1 < MAX_PATHS && is_new_target(search, taken.address))
		search->paths[search->nr_paths++] = taken;
	if (!is_plain_jump(code))
		search->paths[search->nr_paths++] = path;
}

/* Stubs and tail calls jump through x16 or x17. Any other register is likely to be a switch's. */
static bool leaves_function(uint32_t code)
{
	return indirect_kind(code) == INDIRECT_RETURN ||
	       (indirect_kind(code) == INDIRECT_JUMP && BITS(code, 6, 4) == 8);
}

/* A call that never returns leads into other code, whose return then finds no address in x30. */
static bool derive_frame(code_reader_fn *read, void *context, uint64_t address, bool after_call,
			 struct derived_frame *frame)
{
	struct search search = {
		.paths = { { address, .values = { { SUM, FP, 0 },
						  { after_call ? UNKNOWN : SUM, LINK, 0 },
						  { SUM, SP, 0 } } } },
		.nr_paths = 1,
	};

	for (int steps = 0; search.nr_paths && steps < MAX_STEPS; steps++) {
		struct path *path = &search.paths[search.nr_paths - 1];
		uint32_t code = code_at(read, context, path->address);

		path->address += INSTRUCTION;
		if (leaves_function(code) && frame_at_return(path, frame))
			return true;
		if (is_any_call(code))
			VALUE(path, LINK) = (struct value){ .kind = UNKNOWN };
		else if (decode_word(code).is_jump)
			jump(&search, code);
		else if (indirect_kind(code) != NOT_INDIRECT || !(code >> 16) ||
			 code >> 21 == 0x6a1) /* udf, brk */
			search.nr_paths--;
		else if ((code & 0x0a000000) == 0x08000000)
			access_memory(path, code);
		else
			compute(path, code);
	}
	return false;
}

/* The kernel */

/* Since Linux 6.13, the frame record in a struct pt_regs is empty. These are the words under it. */
#define RECORD_TO_FP 8
#define RECORD_TO_PC 5

#define MODULE_REACH (2ULL << 30)
#define VMALLOC_STEP (128ULL << 20) /* the area starts at a multiple of this */
#define FAR_APART    (16ULL << 30)

static enum kernel_entry kernel_entry(const char *function)
{
	if ((!text_starts_with(function, "el1h_64_") && !text_starts_with(function, "el0t_")) ||
	    text_ends_with(function, "_handler"))
		return NOT_AN_ENTRY;
	return text_ends_with(function, "_sync") ? ENTRY_OF_FAULT : ENTRY_OF_INTERRUPT;
}

/* The kernel always keeps frame pointers, and signs its return addresses if the CPU can. */
static size_t unwind_sleeper(struct sleepers *sleepers, const struct sleeper_copy *copy,
			     uint64_t *frames, size_t room, bool *truncated)
{
	uint64_t text = sleepers->ksyms->lock_text[0].start, record = copy->fp, lowest = copy->sp;
	bool exact = false, preempted = false;
	size_t nr = 0;

	*truncated = true;
	while (*truncated && nr < room && record >= lowest && record % WORD == 0 &&
	       (record - copy->sp) / WORD + 1 < copy->nr) {
		size_t at = (record - copy->sp) / WORD;
		bool in_registers = exact && !copy->words[at + 1] && at >= RECORD_TO_FP;
		uint64_t address = copy->words[in_registers ? at - RECORD_TO_PC : at + 1];
		const struct ksym *function;

		/* All code lies within 2 GB of the kernel's own, so the lower half tells the rest.
		 */
		address = text + (uint64_t)(int32_t)(uint32_t)(address - text);
		function = ksyms_function_at(sleepers->ksyms, address - !exact);
		if (!function)
			break;
		if (preempted && exact) {
			frames[0] = frames[nr - 1];
			nr = 1;
			preempted = false;
		}
		frames[nr++] = address;
		preempted |= strcmp(function->name, "preempt_schedule_irq") == 0;
		exact = kernel_entry(function->name);
		*truncated = !(exact && text_starts_with(function->name, "el0t_")) &&
			     strcmp(function->name, "ret_from_fork") != 0;
		lowest = record + WORD;
		record = copy->words[in_registers ? at - RECORD_TO_FP : at];
	}
	return nr;
}

/*
 * Stacks and devices are mapped from the start of the vmalloc area up, above the linear map. KASLR
 * puts the kernel and its modules far from them. Without it, the kernel is at that very start, with
 * the modules under it.
 */
static void find_plain_memory(const struct kernel_places *places,
			      struct code_range ranges[PLAIN_RANGES])
{
	uint64_t function = places->function, vmalloc = function - function % VMALLOC_STEP;

	ranges[0] = (struct code_range){ 1ULL << 63, places->task / 2 + places->stack / 2 };
	if (function > places->stack + FAR_APART) {
		ranges[1] = (struct code_range){ function - MODULE_REACH, function + MODULE_REACH };
	} else {
		ranges[1] = (struct code_range){ vmalloc - MODULE_REACH, vmalloc };
		ranges[2] = (struct code_range){ function, places->image_end };
	}
}

const struct arch arch_aarch64 = {
	.name = "aarch64",
	.title = "arm64",
	.elf_machine = EM_AARCH64,
	.nr_registers = PC + 1,
	.fp = FP,
	.sp = SP,
	.ip = PC,
	.link = LINK,
	.callee_saved = REGISTER_BIT(FP + 1) - REGISTER_BIT(19),
	.signs_returns = true,
	.perf_registers = REGISTER_BIT(PC + 1) - 1,
	.perf_to_dwarf = { 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
			   17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
	.code_alignment = INSTRUCTION,
	.decode = decode,
	.derive_frame = derive_frame,
	.signal_frame = signal_frame,
	.follows_call = follows_call,
	.starts_thread = starts_thread,
	.kernel_entry = kernel_entry,
	.unwind_sleeper = unwind_sleeper,
	.find_plain_memory = find_plain_memory,
};
