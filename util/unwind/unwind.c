#include "util/unwind/unwind.h"

#include "util/base/alloc.h"
#include "util/base/set.h"
#include "util/unwind/cfi_rule.h"

/* About 40 MB. The cache then starts afresh, so that a long run does not grow without end. */
#define MAX_RULES 262144

void unwinder_free(struct unwinder *unwinder)
{
	set_free(&unwinder->rules, cfi_rule_free);
}

/* The rule lasts until the next call. */
static struct cfi_rule *rule_for(struct unwinder *unwinder, const struct arch *arch,
				 struct place place, enum arrival arrival)
{
	uint64_t hash = place_hash(place) + arrival;
	struct cfi_rule *rule = set_find(&unwinder->rules, hash, place_matches, &place);

	if (rule)
		return rule;
	if (unwinder->rules.nr == MAX_RULES)
		set_free(&unwinder->rules, cfi_rule_free);
	rule = cfi_rule_new(arch, place, arrival);
	set_add(&unwinder->rules, hash, rule);
	unwinder->counts.parsed++;
	return rule;
}

/* Where each register's value has come from: an offset in the copy, or one of these. */
#define NOT_TRACED (IN_LINK_REGISTER - 1)

struct trail {
	const struct arch *arch;
	uint64_t address_bits;
	struct clues *clues;
	uint32_t sources[MAX_REGISTERS];
};

/*
 * A signature takes the bits above those that the kernel gives to addresses, and kernels differ in
 * how many that is. No return address is higher than both the stack and the highest code.
 */
static uint64_t address_bits_of(const struct address_space *space, const struct stack_copy *copy)
{
	uint64_t highest = copy->registers[copy->arch->sp] | address_space_end(space) | 1;

	return copy->arch->signs_returns ? UINT64_MAX >> __builtin_clzll(highest) : UINT64_MAX;
}

static struct trail start_trail(const struct arch *arch, uint64_t address_bits, struct clues *clues)
{
	struct trail trail = { arch, address_bits, .clues = clues };

	for (size_t i = 0; i < MAX_REGISTERS; i++)
		trail.sources[i] = i == arch->fp   ? IN_FRAME_POINTER :
				   i == arch->link ? IN_LINK_REGISTER :
						     NOT_TRACED;
	if (clues) {
		clues->nr = 0;
		clues->address_bits = address_bits;
		clues->complete = true;
	}
	return trail;
}

/* Notes that the result depends on a register's value. */
static void rely_on(struct trail *trail, const struct cfi_machine *machine, size_t number)
{
	struct clues *clues = trail->clues;
	bool is_pointer = number != trail->arch->ip;

	if (!clues || number == trail->arch->sp || !(machine->known & REGISTER_BIT(number)))
		return;
	if (trail->sources[number] == NOT_TRACED || clues->nr == MAX_CLUES)
		clues->complete = false;
	else
		clues->items[clues->nr++] =
			(struct clue){ trail->sources[number], is_pointer,
				       machine->registers[number] -
					       (is_pointer ? machine->stack_start : 0) };
}

/* For a caller's instruction pointer that has just been found. */
static void note_return(struct trail *trail, struct cfi_machine *machine)
{
	machine->registers[trail->arch->ip] &= trail->address_bits;
	rely_on(trail, machine, trail->arch->ip);
}

static void note_source(struct trail *trail, const struct cfi_machine *machine, size_t number,
			uint64_t address)
{
	uint64_t offset = address - machine->stack_start;

	trail->sources[number] = offset < machine->stack_size ? (uint32_t)offset : NOT_TRACED;
}

/* An expression can read anything, so one for the CFA or the stack pointer ends the trail. */
static bool apply_rule(struct cfi_machine *machine, const struct cfi_rule *rule,
		       struct trail *trail)
{
	const struct arch *arch = trail->arch;
	bool applied;

	rely_on(trail, machine, rule->cfa.number);
	applied = cfi_rule_apply(rule, machine);
	if (trail->clues) {
		trail->clues->complete &= !rule->cfa.nr_ops;
		if (rule->return_register != NO_REGISTER)
			trail->sources[arch->ip] = trail->sources[rule->return_register];
		for (const struct cfi_source *saved = rule->saved;
		     saved < rule->saved + rule->nr_saved; saved++) {
			note_source(trail, machine, saved->number,
				    machine->registers[arch->sp] + (uint64_t)saved->offset);
			if (saved->nr_ops)
				trail->sources[saved->number] = NOT_TRACED;
			trail->clues->complete &= saved->number != arch->sp &&
						  !(saved->nr_ops && saved->number == arch->ip);
		}
	}
	if (applied)
		note_return(trail, machine);
	return applied;
}

/* JIT code has no CFI. If it keeps no frame pointer either, that register is unlikely to pass these
 * tests. */
static bool follow_frame_pointer(struct cfi_machine *machine, struct address_space *space,
				 struct trail *trail)
{
	const uint8_t fp = trail->arch->fp, sp = trail->arch->sp, ip = trail->arch->ip;
	uint64_t *registers = machine->registers, frame;

	rely_on(trail, machine, fp);
	if (!cfi_register(machine, fp, &frame) || frame < registers[sp] || frame % sizeof(frame) ||
	    !cfi_read(machine, frame, &registers[fp]) ||
	    !cfi_read(machine, frame + sizeof(frame), &registers[ip]))
		return false;
	registers[sp] = frame + 2 * sizeof(frame);
	machine->known = REGISTER_BIT(fp) | REGISTER_BIT(sp) | REGISTER_BIT(ip);
	note_source(trail, machine, fp, frame);
	note_source(trail, machine, ip, frame + sizeof(frame));
	note_return(trail, machine);
	return address_space_code(space, registers[ip] - 1).dso;
}

/* Steps to the caller, which must be further up the stack, so that a corrupt one cannot loop. */
static bool follow_rule(struct cfi_machine *machine, const struct cfi_rule *rule, bool made_call,
			struct trail *trail)
{
	uint64_t before = machine->registers[trail->arch->sp], after;

	if (rule->kind == CFI_MISSING || !apply_rule(machine, rule, trail))
		return false;
	after = machine->registers[trail->arch->sp];
	/* The handler had a stack of its own, and the copy has nothing of the interrupted one. */
	if (rule->kind == CFI_SIGNAL && after < machine->stack_start) {
		machine->stack_size = 0;
		return true;
	}
	/* Code that has made no call may have its return address in a register, as vfork does. */
	return after > before || (after == before && !made_call && rule->kind == CFI_CALL);
}

struct user_frame unwind_nowhere(const struct address_space *space)
{
	return (struct user_frame){ .dead_end = address_space_excuse(space) };
}

struct walk {
	struct unwinder *unwinder;
	struct address_space *space;
	struct cfi_machine machine;
	struct trail trail;
	enum arrival arrival;
	bool reached_outermost;
};

/* A rule that was derived from code has to lead to a return address, or it is not believed. */
static bool is_at_return_address(struct walk *walk)
{
	struct place place =
		address_space_code(walk->space, walk->machine.registers[walk->trail.arch->ip] - 1);
	struct cfi_rule *rule;

	/* It may yet turn out to be a JIT's. */
	if (!place.dso && walk->trail.clues)
		walk->trail.clues->complete = false;
	if (!place.dso || dso_is_jit_map(place.dso))
		return place.dso;
	rule = rule_for(walk->unwinder, walk->trail.arch, place, FROM_CALL);
	return rule->kind == CFI_SIGNAL || cfi_rule_ends_call(rule);
}

/* Goes from a frame in a file to its caller. Returns whether there is one to go on with. */
static bool step(struct walk *walk, struct place place, struct user_frame *frame)
{
	const struct cfi_rule *rule =
		rule_for(walk->unwinder, walk->trail.arch, place, walk->arrival);
	bool made_call = walk->arrival == FROM_CALL, is_derived = rule->is_derived;
	/* Its stack is a new one, so it is not where the parent's rule would look. */
	bool is_new_thread =
		rule->starts_thread && !walk->machine.registers[walk->trail.arch->result];

	if (is_new_thread && walk->trail.clues)
		walk->trail.clues->complete = false;
	walk->reached_outermost = rule->kind == CFI_OUTERMOST || is_new_thread;
	if (walk->reached_outermost)
		return false;
	if (rule->kind == CFI_MISSING)
		frame->dead_end = dso_problem(place.dso) ?: MISSING_UNWIND_TABLE;
	/* A handler returns to the first byte of the trampoline, which never called it. */
	if (rule->kind == CFI_SIGNAL && made_call)
		frame->is_return = false;
	walk->arrival = rule->kind == CFI_SIGNAL ? BY_INTERRUPTION : FROM_CALL;
	if (!follow_rule(&walk->machine, rule, made_call, &walk->trail))
		return false;
	/* A program starts with 0 in its link register, an instruction before its table says so. */
	if (rule->return_register != NO_REGISTER &&
	    !walk->machine.registers[walk->trail.arch->ip]) {
		if (walk->trail.clues)
			walk->trail.clues->complete = false;
		walk->reached_outermost = true;
		return false;
	}
	/* A page that the probe could not read is all zeros in the copy. */
	if (!is_derived && !walk->machine.registers[walk->trail.arch->ip] &&
	    walk->arrival == FROM_CALL)
		frame->dead_end = MISSING_STACK_PAGE;
	if (is_derived && !is_at_return_address(walk))
		frame->dead_end = MISSING_UNWIND_TABLE;
	return !frame->dead_end;
}

size_t unwind(struct unwinder *unwinder, struct address_space *space, const struct stack_copy *copy,
	      struct user_frame *frames, size_t room, bool *truncated, struct clues *clues)
{
	struct walk walk = {
		unwinder,
		space,
		{ .known = REGISTER_BIT(copy->arch->nr_registers) - 1,
		  .stack = copy->bytes,
		  .stack_size = copy->size,
		  .stack_start = copy->registers[copy->arch->sp] },
		start_trail(copy->arch, address_bits_of(space, copy), clues),
		.arrival = copy->in_system_call ? FROM_SYSTEM_CALL : BY_INTERRUPTION,
	};
	bool stepped = true;
	size_t nr = 0;

	memcpy(walk.machine.registers, copy->registers,
	       copy->arch->nr_registers * sizeof(*copy->registers));
	while (stepped && nr < room) {
		bool is_return = walk.arrival != BY_INTERRUPTION;
		struct place place = address_space_code(
			space, walk.machine.registers[copy->arch->ip] - is_return);
		struct user_frame *frame = &frames[nr++];

		if (!place.dso) {
			*frame = unwind_nowhere(space);
			break;
		}
		*frame = (struct user_frame){ place.dso, place.at + is_return, is_return,
					      MISSING_NONE };
		unwinder->counts.steps++;
		if (dso_is_jit_map(place.dso)) {
			stepped = follow_frame_pointer(&walk.machine, space, &walk.trail);
			walk.arrival = FROM_CALL;
		} else {
			stepped = step(&walk, place, frame);
		}
	}
	*truncated = !walk.reached_outermost;
	return nr;
}
