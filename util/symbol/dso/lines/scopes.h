/*
 * The nesting of functions, inlined calls, classes and namespaces in DWARF, where an entry does not
 * know its parent. Each unit is walked once, when first needed. `units` is a set that starts empty,
 * and owns what these functions return.
 */
#ifndef UTIL_SYMBOL_DSO_LINES_SCOPES_H
#define UTIL_SYMBOL_DSO_LINES_SCOPES_H

#include <elfutils/libdw.h>

#include "util/base/set.h"
#include "util/profile/stack.h"
#include "util/symbol/dso/lines/spans.h"

struct scope {
	Dwarf_Die die;
	struct scope *parent;
	char *name; /* scopes_name() sets these two */
	enum language language;
};

/*
 * The innermost function or inlined call at an address of that unit, or NULL. `base` is what a
 * split unit's lists of ranges count from, which only its skeleton knows; for any other it is 0.
 */
struct scope *scopes_find(struct set *units, Dwarf_Die *unit_die, uint64_t base, uint64_t address);
/* The qualified name of a function or of what a call inlines. Never NULL. */
const char *scopes_name(struct set *units, struct scope *scope);
void scopes_free(struct set *units);

/* Adds the addresses of an entry's code. */
void spans_add_die(struct spans *spans, Dwarf_Die *die, uint64_t base, size_t item);

#endif
