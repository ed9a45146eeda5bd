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

/* How a thread came to be at a place. After a call or a system call, the place is its last byte. */
enum arrival {
	BY_INTERRUPTION,
	FROM_SYSTEM_CALL,
	FROM_CALL,
};

struct cfi_rule {
	struct place place; /* with a file offset; first, for place_matches() */
	enum cfi_kind kind;
	bool is_derived;	     /* from the code itself, so its result needs checking */
	bool starts_thread;	     /* if the system call there returns 0 */
	bool sought_call, ends_call; /* cfi_rule_ends_call() keeps its answer here */
	const struct arch *arch;
	uint8_t return_register; /* has the return address, or NO_REGISTER if that is among the
				    saved */
	uint64_t unchanged;	 /* a bit for each register that is still as the caller had it */
	Dwarf_Op *ops;
	struct cfi_source cfa;
	size_t nr_saved;
	struct cfi_source saved[];
};

/* Never NULL: a place without a rule, or in code of another architecture, has one of kind
 * CFI_MISSING. */
struct cfi_rule *cfi_rule_new(const struct arch *arch, struct place place, enum arrival arrival);
/* Whether the place is the last byte of a call. */
bool cfi_rule_ends_call(struct cfi_rule *rule);
void cfi_rule_free(void *rule);

/*
 * Turns the machine's registers into the caller's, by a rule of kind CFI_CALL or CFI_SIGNAL. False
 * if the caller's stack or instruction pointer cannot be had.
 */
bool cfi_rule_apply(const struct cfi_rule *rule, struct cfi_machine *machine);

#endif
