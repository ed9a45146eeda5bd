/* How to get from one place in the code to its caller, in a form that needs libdw no more. */
#ifndef UTIL_UNWIND_CFI_RULE_H
#define UTIL_UNWIND_CFI_RULE_H

#include "util/unwind/cfi_machine.h"

enum cfi_kind {
	CFI_MISSING, /* or unusable */
	CFI_OUTERMOST,
	CFI_CALL,
	CFI_SIGNAL, /* the "caller" is the code that a signal interrupted */
};

/* Where one value is. Nearly all are a plain offset, and have no expression. */
struct cfi_source {
	int32_t offset; /* for the CFA, from `number`; for a register's slot, from the CFA */
	uint16_t first_op;
	uint8_t nr_ops;
	uint8_t number; /* of a register */
};

struct cfi_rule {
	struct place place; /* with a file offset; first, for place_matches() */
	enum cfi_kind kind;
	uint32_t unchanged; /* a bit for each register that is still as the caller had it */
	Dwarf_Op *ops;
	struct cfi_source cfa;
	size_t nr_saved;
	struct cfi_source saved[];
};

/* Never NULL: a place without a rule has one of kind CFI_MISSING. */
struct cfi_rule *cfi_rule_new(struct place place);
void cfi_rule_free(void *rule);

/*
 * Turns the machine's registers into the caller's, by a rule of kind CFI_CALL or CFI_SIGNAL. False
 * if the caller's stack or instruction pointer cannot be had.
 */
bool cfi_rule_apply(const struct cfi_rule *rule, struct cfi_machine *machine);

#endif
