#include "util/arch/x86/frames.h"

#include <string.h>

#include "util/arch/x86/code.h"
#include "util/arch/x86/registers.h"
#include "util/base/set.h"
#include "util/base/vec.h"

#define MAX_STEPS    4096
#define MAX_DEPTH    4
#define MAX_PATHS    128
#define MAX_PUSHED   16
#define MAX_DISTANCE (1 << 24)
#define DIRECT_CALL  5 /* bytes */
#define WINDOW	     256
#define WORD	     8
#define ALIGNMENT    16 /* of the stack pointer at a call */

/* In the order of the instructions' own numbers. */
enum {
	RSP = 4,
	RBP = 5,
	NR_REGISTERS = 16
};
static const uint8_t dwarf_numbers[NR_REGISTERS] = { 0, 2, 1,  3,  7,  6,  4,  5,
						     8, 9, 10, 11, 12, 13, 14, 15 };

/* A value, in terms of the registers and the stack as they were at the start. */
struct value {
	enum {
		UNKNOWN,
		SUM,	/* of that register and the offset */
		STORED, /* at that sum */
	} kind : 8;
	uint8_t base;
	int32_t offset;
};

struct path {
	uint64_t address;
	struct value registers[NR_REGISTERS]; /* only those that a call preserves mean anything */
	struct {
		struct value place, value;
	} pushed[MAX_PUSHED];
	size_t nr_pushed;
	struct value last_call; /* the stack pointer then */
	uint64_t last_callee;	/* 0 if it is not known */
	unsigned int calls;
};

struct explorer {
	code_reader_fn *read;
	void *context;
	uint8_t window[WINDOW];
	uint64_t window_start;
	size_t window_size;
	size_t *steps_left; /* shared with the explorers of callees */
	unsigned int depth;
	struct set visited;
	VEC(struct path) waiting;
};

enum outcome {
	GOES_ON,
	STOPS,
	RETURNS,
};

static struct value plus(struct value value, int64_t amount)
{
	int64_t offset = value.offset + amount;

	if (value.kind != SUM || offset < -MAX_DISTANCE || offset > MAX_DISTANCE)
		return (struct value){ 0 };
	return (struct value){ SUM, value.base, (int32_t)offset };
}

static bool is_same(struct value a, struct value b)
{
	return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

static struct value load(const struct path *path, struct value place)
{
	if (place.kind != SUM)
		return (struct value){ 0 };
	for (size_t i = 0; i < path->nr_pushed; i++)
		if (is_same(path->pushed[i].place, place))
			return path->pushed[i].value;
	return (struct value){ STORED, place.base, place.offset };
}

static enum outcome store(struct path *path, struct value place, struct value value)
{
	size_t i = 0;

	while (i < path->nr_pushed && !is_same(path->pushed[i].place, place))
		i++;
	if (i == MAX_PUSHED)
		return STOPS;
	path->pushed[i].place = place;
	path->pushed[i].value = value;
	path->nr_pushed = MAX(path->nr_pushed, i + 1);
	return GOES_ON;
}

static enum outcome push(struct path *path, struct value value)
{
	path->registers[RSP] = plus(path->registers[RSP], -WORD);
	return store(path, path->registers[RSP], value);
}

static struct value pop(struct path *path)
{
	struct value value = load(path, path->registers[RSP]);

	path->registers[RSP] = plus(path->registers[RSP], WORD);
	return value;
}

/* The address of an instruction's operand in memory, if that is in the frame. */
static struct value place_of(const struct path *path, const struct x86_instruction *next)
{
	if (!next->is_wide || !next->is_plain_memory || (next->other != RSP && next->other != RBP))
		return (struct value){ 0 };
	return plus(path->registers[next->other], next->displacement);
}

static bool is_preserved(uint8_t number)
{
	return X86_CALLEE_SAVED >> dwarf_numbers[number] & 1;
}

/* A register that is loaded for some other use is loaded again before the return. */
static enum outcome move(struct path *path, const struct x86_instruction *next)
{
	struct value *registers = path->registers, place = place_of(path, next);
	bool is_store = next->opcode == 0x89;
	uint8_t to = is_store ? next->other : next->reg, from = is_store ? next->reg : next->other;

	if (next->other_is_register)
		registers[to] = next->is_wide && (from == RSP || from == RBP) ? registers[from] :
										(struct value){ 0 };
	else if (!is_store)
		registers[to] = next->opcode == 0x8d ? place : load(path, place);
	else if (place.kind && is_preserved(from) &&
		 is_same(registers[from], (struct value){ SUM, from, 0 }) &&
		 path->nr_pushed < MAX_PUSHED / 2)
		return store(path, place, registers[from]);
	return GOES_ON;
}

/* The eight operations from add to cmp, on two operands or on one and a constant. */
static void calculate(struct path *path, const struct x86_instruction *next)
{
	enum {
		ADD = 0,
		SUB = 5,
		CMP = 7
	};
	bool has_constant = next->opcode >= 0x80, to_reg = !has_constant && next->opcode & 2;
	unsigned int operation = (has_constant ? next->reg : next->opcode >> 3) & 7;
	struct value *to = &path->registers[to_reg ? next->reg : next->other];

	if (operation == CMP || !(to_reg || next->other_is_register))
		return;
	if (has_constant && next->is_wide && (operation == ADD || operation == SUB))
		*to = plus(*to, operation == ADD ? next->constant : -next->constant);
	else
		*to = (struct value){ 0 };
}

static void defer(struct explorer *explorer, const struct path *path)
{
	if (explorer->waiting.nr < MAX_PATHS)
		vec_push(&explorer->waiting, *path);
}

/* NOLINTBEGIN(misc-no-recursion): a callee is explored too, at most MAX_DEPTH deep. */
static bool explore(const struct explorer *outer, struct path path, struct derived_frame *frame);

static struct path path_from(uint64_t address)
{
	struct path path = { .address = address };

	for (uint8_t i = 0; i < (uint8_t)NR_REGISTERS; i++)
		path.registers[i] = (struct value){ SUM, i, 0 };
	return path;
}

/*
 * A call may never return, and then what follows it is another function. That one would return at
 * once from where the call was made, whereas a true return is an odd number of words away. But a
 * compiler need not align the stack for a function that it can see, so that is then looked into,
 * and so is every function that it calls in turn.
 */
static bool last_call_returns(const struct explorer *explorer, const struct path *path,
			      int32_t slack)
{
	struct value now = path->registers[RSP], then = path->last_call;
	struct derived_frame frame;

	if (!path->calls && !then.kind)
		return true;
	if (explorer->depth == 1 && (now.kind != SUM || then.kind != SUM || now.base != then.base ||
				     (now.offset + slack - then.offset) % ALIGNMENT == 0))
		return true;
	return path->last_callee && explorer->depth < MAX_DEPTH &&
	       explore(explorer, path_from(path->last_callee), &frame) &&
	       frame.cfa_register == X86_SP && frame.cfa_offset == WORD;
}

static enum outcome call(struct explorer *explorer, struct path *path, uint64_t callee)
{
	if (last_call_returns(explorer, path, 0)) {
		path->last_call = path->registers[RSP];
		path->last_callee = callee;
		path->calls++;
		defer(explorer, path);
	}
	return STOPS;
}

static enum outcome jump(struct explorer *explorer, struct path *path,
			 const struct x86_instruction *next)
{
	uint64_t onwards = path->address;

	path->address += (uint64_t)next->distance;
	if (next->opcode != 0xe9 && next->opcode != 0xeb) {
		defer(explorer, path);
		path->address = onwards;
	}
	return GOES_ON;
}

/* A jump through the global offset table is a tail call. Any other leads who knows where. */
static enum outcome go_indirectly(struct explorer *explorer, struct path *path,
				  const struct x86_instruction *next)
{
	switch (next->reg & 7) {
	case 0 ... 1:
		return GOES_ON;
	case 2:
		return call(explorer, path, 0);
	case 4: /* but it says nothing of whether a callee returns */
		return next->is_ip_relative && explorer->depth == 1 ? RETURNS : STOPS;
	case 6:
		return push(path, (struct value){ 0 });
	default:
		return STOPS;
	}
}

static enum outcome execute(struct explorer *explorer, struct path *path,
			    const struct x86_instruction *next)
{
	struct value *registers = path->registers;

	if (next->is_jump)
		return jump(explorer, path, next);
	if (next->opcode == 0x81 || next->opcode == 0x83 ||
	    (next->opcode < 0x40 && (next->opcode & 5) == 1))
		calculate(path, next);
	switch (next->opcode) {
	case 0x50 ... 0x57:
		return push(path, is_preserved(next->other) ? registers[next->other] :
							      (struct value){ 0 });
	case 0x68: /* these three push a constant or the flags */
	case 0x6a:
	case 0x9c:
		return push(path, (struct value){ 0 });
	case 0x58 ... 0x5f:
		registers[next->other] = pop(path);
		return GOES_ON;
	case 0x89:
	case 0x8b:
	case 0x8d:
		return move(path, next);
	case 0xc9: /* leave */
		registers[RSP] = registers[RBP];
		registers[RBP] = pop(path);
		return GOES_ON;
	case 0xc3:
		return RETURNS;
	case 0xe8:
		return call(explorer, path, path->address + (uint64_t)next->distance);
	case 0xff:
		return go_indirectly(explorer, path, next);
	case 0x87: /* xchg */
		return next->reg == RSP || (next->other_is_register && next->other == RSP) ?
			       STOPS :
			       GOES_ON;
	case 0x8f: /* the rarer pops, returns and traps */
	case 0x9d:
	case 0xc2:
	case 0xc8:
	case 0xca ... 0xcf:
	case 0xf4:
	case 0x0f0b:
		return STOPS;
	default:
		return GOES_ON;
	}
}

static struct x86_instruction instruction_at(struct explorer *explorer, uint64_t address)
{
	uint64_t into = address - explorer->window_start;

	if (into >= explorer->window_size ||
	    (explorer->window_size == WINDOW && into + LONGEST_INSTRUCTION > WINDOW)) {
		explorer->window_start = address;
		explorer->window_size =
			explorer->read(explorer->context, address, explorer->window, WINDOW);
		into = 0;
	}
	return x86_decode(explorer->window + into, explorer->window_size - into);
}

/* Returns whether the path has come to a return. */
static bool follow(struct explorer *explorer, struct path *path)
{
	enum outcome outcome = GOES_ON;

	while (outcome == GOES_ON) {
		uint64_t hash = hash_number(0, path->address);
		struct x86_instruction next;

		if (!*explorer->steps_left || set_find(&explorer->visited, hash, NULL, NULL))
			return false;
		--*explorer->steps_left;
		set_add(&explorer->visited, hash, explorer);
		next = instruction_at(explorer, path->address);
		path->address += next.size;
		outcome = next.size ? execute(explorer, path, &next) : STOPS;
	}
	return outcome == RETURNS && last_call_returns(explorer, path, WORD);
}

static bool describe(const struct path *path, struct derived_frame *frame)
{
	struct value top = path->registers[RSP];

	if (top.kind != SUM || (top.base != RSP && top.base != RBP) || top.offset < 0 ||
	    load(path, top).kind != STORED)
		return false;
	*frame = (struct derived_frame){ .cfa_register = dwarf_numbers[top.base],
					 .cfa_offset = top.offset + WORD,
					 .saved = 1U << X86_IP,
					 .offsets[X86_IP] = -WORD };
	for (uint8_t i = 0; i < (uint8_t)NR_REGISTERS; i++) {
		struct value value = path->registers[i];
		uint8_t number = dwarf_numbers[i];

		if (!is_preserved(i))
			continue;
		if (is_same(value, (struct value){ SUM, i, 0 }))
			frame->unchanged |= 1U << number;
		if (value.kind == STORED && value.base == top.base) {
			frame->saved |= 1U << number;
			frame->offsets[number] = value.offset - frame->cfa_offset;
		}
	}
	return true;
}

/* The way with the fewest calls is the least likely to pass one that never returns. */
static struct path take_best(struct explorer *explorer)
{
	struct path *best = explorer->waiting.items, taken;

	vec_for_each(path, &explorer->waiting)
		if (path->calls < best->calls)
			best = path;
	taken = *best;
	*best = explorer->waiting.items[--explorer->waiting.nr];
	return taken;
}

/* It takes the reader, the steps that are left and the depth from `outer`. */
static bool explore(const struct explorer *outer, struct path path, struct derived_frame *frame)
{
	AUTO_FREE struct explorer *explorer = must_alloc(1, sizeof(*explorer));
	bool found = false;

	explorer->read = outer->read;
	explorer->context = outer->context;
	explorer->steps_left = outer->steps_left;
	explorer->depth = outer->depth + 1;
	defer(explorer, &path);
	while (!found && explorer->waiting.nr) {
		path = take_best(explorer);
		found = follow(explorer, &path) && describe(&path, frame);
	}
	set_free(&explorer->visited, NULL);
	vec_free(&explorer->waiting);
	return found;
}
/* NOLINTEND(misc-no-recursion) */

bool x86_derive_frame(code_reader_fn *read, void *context, uint64_t address, bool after_call,
		      struct derived_frame *frame)
{
	struct path path = path_from(address);
	uint8_t code[DIRECT_CALL];
	size_t steps = MAX_STEPS;

	if (after_call) {
		struct x86_instruction last =
			x86_decode(code, read(context, address - sizeof(code), code, sizeof(code)));

		path.last_call = path.registers[RSP];
		path.last_callee = last.opcode == 0xe8 ? address + (uint64_t)last.distance : 0;
	}
	return explore(&(struct explorer){ read, context, .steps_left = &steps }, path, frame);
}

bool x86_follows_call(code_reader_fn *read, void *context, uint64_t address)
{
	uint8_t code[LONGEST_CALL];

	if (read(context, address - sizeof(code), code, sizeof(code)) != sizeof(code))
		return false;
	for (size_t size = 2; size <= sizeof(code); size++) {
		struct x86_instruction last = x86_decode(code + sizeof(code) - size, size);

		if (last.size == size &&
		    (last.opcode == 0xe8 || (last.opcode == 0xff && (last.reg & 7) == 2)))
			return true;
	}
	return false;
}

/* The ABI has the outermost frame clear the frame pointer. */
bool x86_starts_thread(code_reader_fn *read, void *context, uint64_t address)
{
	enum {
		MOST_STEPS = 6,
		IF_ZERO = 4
	};
	bool tested = false;

	for (int step = 0; step < MOST_STEPS; step++) {
		uint8_t code[LONGEST_INSTRUCTION];
		struct x86_instruction next =
			x86_decode(code, read(context, address, code, sizeof(code)));

		address += next.size;
		if (next.opcode == 0x31)
			return tested && next.other_is_register && next.reg == RBP &&
			       next.other == RBP;
		if (next.opcode == 0x85 && next.other_is_register && !next.reg && !next.other)
			tested = true;
		else if (!next.is_jump)
			return false;
		else if ((next.opcode & 15) == IF_ZERO)
			address += (uint64_t)next.distance;
	}
	return false;
}
