/* Which waits the user asked for, whatever their source. The struct owns its lists. */
#ifndef UTIL_PROFILE_FILTER_H
#define UTIL_PROFILE_FILTER_H

#include "util/profile/profile.h"

/* A wait passes if it matches any item of each list that has items. */
struct filters {
	uint32_t types; /* a set of lock types. With no kinds either, any will do. */
	struct strings kinds;
	struct strings type_names; /* both of those, as they were typed */
	const char *space;	  /* of a saved profile's rows: "kernel", "user", or NULL for any */
	struct strings locks;	  /* names and addresses */
	struct strings functions; /* parts of function names */
	struct strings excluded;  /* the same for waits that are not wanted */
	uint64_t min_wait;
	struct strings skip_frames; /* globs of functions to treat as lock internals */
};

struct filtered_lock {
	uint64_t address;
	const char *name;  /* NULL if it has none */
	const char *cache; /* the slab cache that it is in, or NULL */
};

/* The types that may be wanted: without -Y, all but the idle ones. A kind may have any of those. */
static inline uint32_t filters_types(const struct filters *filters)
{
	return filters->types |
	       (filters->types && !filters->kinds.nr ? 0 : TYPES_ALL & ~TYPES_IDLE);
}

/* The types that -Y does not rule out: all of them, unless it names types alone. */
static inline uint32_t filters_possible_types(const struct filters *filters)
{
	return filters->types && !filters->kinds.nr ? filters->types : TYPES_ALL;
}

/* For messages, where filters_see_stacks() is true. */
static inline const char *filters_stack_option(const struct filters *filters)
{
	return filters->functions.nr ? "-S" : "--exclude";
}

void filters_free(struct filters *filters);
bool filters_drop_waits(const struct filters *filters);
bool filters_see_stacks(const struct filters *filters);
/* Whether a row of those types, and of that kind or NULL, passes -Y. */
bool filters_pass_type(const struct filters *filters, uint32_t types, const char *kind);
/* A stack that was lost passes: its wait may well have matched, and is reported as lost. */
bool filters_pass_stack(const struct filters *filters, const struct stack *stack);
/* Whether an item of `locks` is an address rather than a name. */
bool filter_lock_address(const char *item, uint64_t *address);
/* The name that one of perf's spellings stands for; any other item stands for itself. */
const char *filter_lock_name(const char *item);
/* The item without a final "+0x28", for the caller to free. *offset is 0 if it has none. */
char *filter_lock_base(const char *item, uint64_t *offset);
/* Whether an item may be a global kernel lock's name, and so needs the kernel's symbols. */
bool filter_lock_may_be_global(const char *item);
bool filter_is_lock(const char *item, const struct filtered_lock *lock);
/* Records the filters in a profile's meta, beside any that are there already. */
void filters_describe(const struct filters *filters, struct meta *meta);

#endif
