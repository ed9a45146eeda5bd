/* The registers and stack of one frame, and the DWARF expressions that read them. */
#ifndef UTIL_UNWIND_CFI_MACHINE_H
#define UTIL_UNWIND_CFI_MACHINE_H

#include <string.h>

#include "util/arch/arch.h"
#include "util/symbol/address_space.h"

struct cfi_machine {
	uint64_t registers[MAX_REGISTERS];
	uint64_t known; /* a bit for each register that has a value */
	/* The copy of the stack, which may hold anything, and the address that it came from. */
	const unsigned char *stack;
	size_t stack_size;
	uint64_t stack_start;
};

static inline bool cfi_register(const struct cfi_machine *machine, uint64_t number, uint64_t *value)
{
	if (number >= MAX_REGISTERS || !(machine->known & REGISTER_BIT(number)))
		return false;
	*value = machine->registers[number];
	return true;
}

static inline bool cfi_read(const struct cfi_machine *machine, uint64_t address, uint64_t *value)
{
	uint64_t at = address - machine->stack_start;

	if (at >= machine->stack_size || machine->stack_size - at < sizeof(*value))
		return false;
	memcpy(value, machine->stack + at, sizeof(*value));
	return true;
}

/*
 * The value of an expression. False if that needs an unknown register, memory outside the copy or
 * a branch, without which every expression ends. `cfa` is NULL while the CFA is being found.
 */
bool cfi_evaluate(const struct cfi_machine *machine, const Dwarf_Op *ops, size_t nr,
		  const uint64_t *cfa, uint64_t *value);

#endif
