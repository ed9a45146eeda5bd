#include "util/unwind/cfi_rule.h"

#include <dwarf.h>

#include "util/base/vec.h"

/* For one expression. A PLT's, which is the longest in common use, has nine. */
#define MAX_OPS 32
/* The dynamic linker starts a process with this much code at most, which has no unwind table. */
#define ENTRY_CODE_BYTES 96

struct draft {
	const struct arch *arch;
	bool is_derived, starts_thread;
	uint8_t return_register;
	uint64_t unchanged;
	struct cfi_source cfa;
	struct cfi_source saved[MAX_REGISTERS];
	size_t nr_saved;
	VEC(Dwarf_Op) ops;
};

static bool is_small(uint64_t offset)
{
	return (int64_t)offset >= INT32_MIN && (int64_t)offset <= INT32_MAX;
}

static bool keep_expression(struct draft *draft, struct cfi_source *source, const Dwarf_Op *ops,
			    size_t nr)
{
	if (!nr || nr > MAX_OPS)
		return false;
	source->first_op = (uint16_t)draft->ops.nr;
	source->nr_ops = (uint8_t)nr;
	for (size_t i = 0; i < nr; i++)
		vec_push(&draft->ops, ops[i]);
	return true;
}

static bool compile_cfa(struct draft *draft, Dwarf_Frame *frame)
{
	Dwarf_Op *ops;
	size_t nr;

	if (dwarf_frame_cfa(frame, &ops, &nr) != 0)
		return false;
	if (nr != 1 || ops[0].atom != DW_OP_bregx || ops[0].number >= MAX_REGISTERS ||
	    !is_small(ops[0].number2))
		return keep_expression(draft, &draft->cfa, ops, nr);
	draft->cfa.number = (uint8_t)ops[0].number;
	draft->cfa.offset = (int32_t)ops[0].number2;
	return true;
}

/* The register of that number gets its value by that column of the table. */
static bool compile_register(struct draft *draft, Dwarf_Frame *frame, int column, uint8_t number)
{
	struct cfi_source source = { .number = number };
	Dwarf_Op room[3], *ops;
	size_t nr;

	if (dwarf_frame_register(frame, column, room, &ops, &nr) != 0)
		return false;
	/* libdw takes an unmentioned rbx to be undefined, so the ABI decides instead. */
	if (!nr) {
		draft->unchanged |= REGISTER_BIT(number) & draft->arch->callee_saved;
		return true;
	}
	if (number == draft->arch->sp && nr == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
	    ops[1].atom == DW_OP_stack_value)
		return true; /* which is what applying a rule assumes */
	if (nr == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst &&
	    is_small(ops[1].number))
		source.offset = (int32_t)ops[1].number;
	else if (!keep_expression(draft, &source, ops, nr))
		return false;
	draft->saved[draft->nr_saved++] = source;
	return true;
}

static enum cfi_kind compile(struct draft *draft, Dwarf_Frame *frame)
{
	const struct arch *arch = draft->arch;
	Dwarf_Op room[3], *ops;
	bool is_signal;
	int returns = dwarf_frame_info(frame, NULL, NULL, &is_signal);
	size_t nr;

	if (returns < 0 || returns >= arch->nr_registers ||
	    dwarf_frame_register(frame, returns, room, &ops, &nr) != 0)
		return CFI_MISSING;
	/* Entry points leave the return address undefined. */
	if (!nr && ops)
		return CFI_OUTERMOST;
	/* "Same value" is for a link register. For the instruction pointer it would be a loop. */
	if ((!nr && returns == arch->ip) || !compile_cfa(draft, frame))
		return CFI_MISSING;
	if (!nr)
		draft->return_register = (uint8_t)returns;
	else if (!compile_register(draft, frame, returns, arch->ip))
		return CFI_MISSING;
	for (uint8_t number = 0; number < arch->nr_registers; number++)
		if (number != returns && number != arch->ip &&
		    !compile_register(draft, frame, number, number))
			return CFI_MISSING;
	return is_signal ? CFI_SIGNAL : CFI_CALL;
}

static void take_frame(struct draft *draft, const struct derived_frame *frame)
{
	draft->unchanged = frame->unchanged;
	draft->cfa =
		(struct cfi_source){ .offset = frame->cfa_offset, .number = frame->cfa_register };
	for (uint8_t number = 0; number < MAX_REGISTERS; number++)
		if (frame->saved & REGISTER_BIT(number))
			draft->saved[draft->nr_saved++] =
				(struct cfi_source){ .offset = frame->offsets[number],
						     .number = number };
	if (!(frame->saved & REGISTER_BIT(draft->arch->ip)))
		draft->return_register = draft->arch->link;
}

/*
 * A Go function preserves no register for its caller. It keeps a link register at the bottom of its
 * frame, if it has one. Elsewhere the return address is just above the frame.
 */
static enum cfi_kind compile_go(struct draft *draft, struct go_frame go)
{
	const struct arch *arch = draft->arch;
	uint64_t pushed = arch->link == NO_REGISTER ? sizeof(uint64_t) : 0;
	struct derived_frame frame = { .cfa_register = arch->sp };

	if (go.is_outermost)
		return CFI_OUTERMOST;
	if (!is_small(go.size + pushed))
		return CFI_MISSING;
	frame.cfa_offset = (int32_t)(go.size + pushed);
	frame.saved = frame.cfa_offset ? REGISTER_BIT(arch->ip) : 0;
	frame.offsets[arch->ip] = -(int32_t)(pushed ?: go.size);
	take_frame(draft, &frame);
	return CFI_CALL;
}

static size_t read_code(void *dso, uint64_t address, uint8_t *bytes, size_t size)
{
	struct code_segment code = dso_code_after(dso, address);

	if (!code.size || address < code.address)
		return 0;
	size = MIN(size, code.address + code.size - address);
	return dso_read(dso, address, bytes, size) ? size : 0;
}

static enum cfi_kind derive(struct draft *draft, struct dso *dso, uint64_t address,
			    enum arrival arrival)
{
	uint64_t next = address + (arrival != BY_INTERRUPTION);
	struct derived_frame frame;

	draft->is_derived = true;
	if (!draft->arch->derive_frame(read_code, dso, next, arrival == FROM_CALL, &frame))
		return dso_entry(dso) && address - dso_entry(dso) < ENTRY_CODE_BYTES ?
			       CFI_OUTERMOST :
			       CFI_MISSING;
	take_frame(draft, &frame);
	return CFI_CALL;
}

static enum cfi_kind find_rule(struct draft *draft, struct place place, enum arrival arrival)
{
	const struct arch *arch = draft->arch;
	AUTO_FREE Dwarf_Frame *frame = NULL;
	struct derived_frame signal;
	struct go_frame go;
	uint64_t address;

	if (!dso_address_of_offset(place.dso, place.at, &address) ||
	    dso_machine(place.dso) != arch->elf_machine)
		return CFI_MISSING;
	go = dso_go_frame_at(place.dso, address);
	if (go.is_known)
		return compile_go(draft, go);
	if (arrival == FROM_CALL && arch->signal_frame &&
	    arch->signal_frame(read_code, place.dso, address + 1, &signal)) {
		take_frame(draft, &signal);
		return CFI_SIGNAL;
	}
	draft->starts_thread = arrival == FROM_SYSTEM_CALL &&
			       arch->starts_thread(read_code, place.dso, address + 1);
	frame = dso_frame_at(place.dso, address);
	return frame ? compile(draft, frame) : derive(draft, place.dso, address, arrival);
}

bool cfi_rule_ends_call(struct cfi_rule *rule)
{
	uint64_t address;

	if (!rule->sought_call)
		rule->ends_call =
			dso_address_of_offset(rule->place.dso, rule->place.at, &address) &&
			rule->arch->follows_call(read_code, rule->place.dso, address + 1);
	rule->sought_call = true;
	return rule->ends_call;
}

struct cfi_rule *cfi_rule_new(const struct arch *arch, struct place place, enum arrival arrival)
{
	struct draft draft = { arch, .return_register = NO_REGISTER };
	enum cfi_kind kind = find_rule(&draft, place, arrival);
	struct cfi_rule *rule =
		must_alloc(1, sizeof(*rule) + draft.nr_saved * sizeof(*rule->saved));

	rule->place = place;
	rule->kind = kind;
	rule->arch = arch;
	rule->return_register = draft.return_register;
	rule->is_derived = draft.is_derived;
	rule->starts_thread = draft.starts_thread;
	rule->unchanged = draft.unchanged;
	rule->ops = draft.ops.items;
	rule->cfa = draft.cfa;
	rule->nr_saved = draft.nr_saved;
	memcpy(rule->saved, draft.saved, draft.nr_saved * sizeof(*rule->saved));
	return rule;
}

void cfi_rule_free(void *rule)
{
	if (rule)
		free(((struct cfi_rule *)rule)->ops);
	free(rule);
}

static bool find_cfa(const struct cfi_rule *rule, const struct cfi_machine *machine, uint64_t *cfa)
{
	const struct cfi_source *source = &rule->cfa;

	if (source->nr_ops)
		return cfi_evaluate(machine, rule->ops + source->first_op, source->nr_ops, NULL,
				    cfa);
	if (!cfi_register(machine, source->number, cfa))
		return false;
	*cfa += (uint64_t)source->offset;
	return true;
}

static bool find_saved(const struct cfi_rule *rule, const struct cfi_source *source,
		       const struct cfi_machine *machine, uint64_t cfa, uint64_t *value)
{
	const Dwarf_Op *ops;
	uint8_t last;

	if (!source->nr_ops)
		return cfi_read(machine, cfa + (uint64_t)source->offset, value);
	ops = rule->ops + source->first_op;
	if (!cfi_evaluate(machine, ops, source->nr_ops, &cfa, value))
		return false;
	/* These two give the value itself, and every other expression its address. */
	last = ops[source->nr_ops - 1].atom;
	return last == DW_OP_stack_value || last == DW_OP_regx || cfi_read(machine, *value, value);
}

bool cfi_rule_apply(const struct cfi_rule *rule, struct cfi_machine *machine)
{
	const uint8_t sp = rule->arch->sp, ip = rule->arch->ip;
	uint64_t known = (machine->known & rule->unchanged) | REGISTER_BIT(sp);
	uint64_t cfa, values[MAX_REGISTERS];
	const size_t nr = rule->nr_saved;

	if (!find_cfa(rule, machine, &cfa))
		return false;
	/* Every rule reads the callee's registers, so none changes until all are found. */
	for (size_t i = 0; i < nr; i++) {
		if (find_saved(rule, &rule->saved[i], machine, cfa, &values[i])) {
			known |= REGISTER_BIT(rule->saved[i].number);
		} else {
			known &= ~REGISTER_BIT(rule->saved[i].number);
			values[i] = 0;
		}
	}
	if (cfi_register(machine, rule->return_register, &machine->registers[ip]))
		known |= REGISTER_BIT(ip);
	machine->registers[sp] = cfa;
	for (size_t i = 0; i < nr; i++)
		machine->registers[rule->saved[i].number] = values[i];
	machine->known = known;
	return (known & REGISTER_BIT(ip)) && (known & REGISTER_BIT(sp));
}
