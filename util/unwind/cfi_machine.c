#include "util/unwind/cfi_machine.h"

#include <dwarf.h>

#define MAX_OPERANDS 16

struct operands {
	uint64_t items[MAX_OPERANDS];
	size_t nr;
};

static bool push(struct operands *operands, uint64_t value)
{
	if (operands->nr == MAX_OPERANDS)
		return false;
	operands->items[operands->nr++] = value;
	return true;
}

static bool pop(struct operands *operands, uint64_t *value)
{
	if (!operands->nr)
		return false;
	*value = operands->items[--operands->nr];
	return true;
}

static bool run_binary(struct operands *operands, uint8_t atom)
{
	uint64_t a, b;

	if (!pop(operands, &b) || !pop(operands, &a))
		return false;
	switch (atom) {
	case DW_OP_plus:
		return push(operands, a + b);
	case DW_OP_minus:
		return push(operands, a - b);
	case DW_OP_mul:
		return push(operands, a * b);
	case DW_OP_and:
		return push(operands, a & b);
	case DW_OP_or:
		return push(operands, a | b);
	case DW_OP_xor:
		return push(operands, a ^ b);
	case DW_OP_shl:
		return push(operands, b < 64 ? a << b : 0);
	case DW_OP_shr:
		return push(operands, b < 64 ? a >> b : 0);
	case DW_OP_eq:
		return push(operands, a == b);
	case DW_OP_ne:
		return push(operands, a != b);
	case DW_OP_lt:
		return push(operands, (int64_t)a < (int64_t)b);
	case DW_OP_le:
		return push(operands, (int64_t)a <= (int64_t)b);
	case DW_OP_gt:
		return push(operands, (int64_t)a > (int64_t)b);
	case DW_OP_ge:
		return push(operands, (int64_t)a >= (int64_t)b);
	case DW_OP_swap:
		return push(operands, b) && push(operands, a);
	case DW_OP_over:
		return push(operands, a) && push(operands, b) && push(operands, a);
	default:
		return false;
	}
}

static bool run(const struct cfi_machine *machine, const Dwarf_Op *op, const uint64_t *cfa,
		struct operands *operands)
{
	uint64_t value;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(operands, (uint64_t)op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts: /* libdw has extended the sign */
		return push(operands, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return cfi_register(machine, (uint64_t)op->atom - DW_OP_breg0, &value) &&
		       push(operands, value + op->number);
	case DW_OP_bregx:
		return cfi_register(machine, op->number, &value) &&
		       push(operands, value + op->number2);
	case DW_OP_regx:
		return cfi_register(machine, op->number, &value) && push(operands, value);
	case DW_OP_call_frame_cfa:
		return cfa && push(operands, *cfa);
	case DW_OP_deref:
		return pop(operands, &value) && cfi_read(machine, value, &value) &&
		       push(operands, value);
	case DW_OP_plus_uconst:
		return pop(operands, &value) && push(operands, value + op->number);
	case DW_OP_neg:
		return pop(operands, &value) && push(operands, -value);
	case DW_OP_not:
		return pop(operands, &value) && push(operands, ~value);
	case DW_OP_dup:
		return operands->nr && push(operands, operands->items[operands->nr - 1]);
	case DW_OP_drop:
		return pop(operands, &value);
	case DW_OP_nop:
	case DW_OP_stack_value:
		return true;
	default:
		return run_binary(operands, op->atom);
	}
}

bool cfi_evaluate(const struct cfi_machine *machine, const Dwarf_Op *ops, size_t nr,
		  const uint64_t *cfa, uint64_t *value)
{
	struct operands operands = { 0 };

	for (size_t i = 0; i < nr; i++)
		if (!run(machine, &ops[i], cfa, &operands))
			return false;
	return pop(&operands, value);
}
