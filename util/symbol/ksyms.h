/*
 * The kernel's symbols, and which code belongs to the locks themselves. A table owns everything
 * that it returns. An empty table is valid, and knows no names.
 */
#ifndef UTIL_SYMBOL_KSYMS_H
#define UTIL_SYMBOL_KSYMS_H

#include <stdbool.h>
#include <stdint.h>

#include "util/base/vec.h"

struct ksym {
	uint64_t start;
	uint64_t end; /* where the source gives no size, ksyms_finish() works one out */
	const char *name;
	const char *module; /* in brackets, or NULL for the kernel itself */
	bool is_code;
	bool is_global;
	bool disputed; /* another module has had these addresses too */
};

struct text_section {
	uint64_t start;
	uint64_t end;
};

struct ksyms {
	VEC(struct ksym) symbols; /* by address, the best name first among aliases */
	struct strings storage;	  /* the memory that the names are in */
	char *spare;		  /* the unused end of the last of that */
	size_t spare_bytes;
	struct text_section lock_text[2];
	bool has_variables; /* all of them, so that what lies between two belongs to the first */
};

struct ksyms *ksyms_new(void);
void ksyms_free(struct ksyms *ksyms);
void ksyms_clear(struct ksyms *ksyms);

/* Copies the symbol's name and module. */
void ksyms_add(struct ksyms *ksyms, struct ksym symbol);

/* Moves the kernel's own symbols by `offset` and drops the modules', which move on their own. */
void ksyms_relocate(struct ksyms *ksyms, uint64_t offset);
/*
 * Readies the table for the look-ups by address below. Returns NULL, or the name of a section
 * marker that it lacks, without which callers cannot be told from lock functions.
 */
const char *ksyms_finish(struct ksyms *ksyms);

/*
 * Adds the symbols of a later reading, which it frees, to a finished table. Where the two disagree
 * about what is at an address, nothing tells which a wait saw, so the address loses its name.
 */
void ksyms_update_modules(struct ksyms *ksyms, struct ksyms *later);

const struct ksym *ksyms_function_at(const struct ksyms *ksyms, uint64_t address);
/* The variable that starts exactly there. */
const struct ksym *ksyms_variable_at(const struct ksyms *ksyms, uint64_t address);
/* The same, or the one that the address is inside, if the table has them all. */
const struct ksym *ksyms_variable_around(const struct ksyms *ksyms, uint64_t address);
/* Returns 0 if there is no such symbol in that module, or in the kernel itself for NULL. */
uint64_t ksyms_address_of(const struct ksyms *ksyms, const char *name, const char *module);

/* Whether the address is in a function that takes or waits for a lock. */
bool ksyms_is_lock_code(const struct ksyms *ksyms, uint64_t address);
/* Whether the function lies between a lock's tracepoint and a tracer. */
bool ksym_is_tracing_code(const struct ksym *symbol);

/* The kernel's own variables, and often its modules', are within 2 GiB of its code. */
static inline bool ksyms_is_near_image(const struct ksyms *ksyms, uint64_t address)
{
	return ksyms->lock_text[0].start &&
	       address - ksyms->lock_text[0].start + (1ULL << 31) <= 1ULL << 32;
}

static inline bool ksyms_empty(const struct ksyms *ksyms)
{
	return !ksyms->symbols.nr;
}

#endif
