/* Which waits the user asked for, whatever their source. The struct owns its lists. */
#ifndef UTIL_PROFILE_FILTER_H
#define UTIL_PROFILE_FILTER_H

#include "util/profile/profile.h"

/* A wait passes if it matches any item of each list that has items. */
struct filters {
	uint32_t types; /* a set of lock types; 0 for any */
	struct strings type_names;
	struct strings locks;	  /* names and addresses */
	struct strings functions; /* parts of function names */
	uint64_t min_wait;
	struct strings skip_frames; /* globs of functions to treat as lock internals */
};

void filters_free(struct filters *filters);
bool filters_drop_waits(const struct filters *filters);
/* A stack that was lost passes: its wait may well have matched, and is reported as lost. */
bool filters_pass_stack(const struct filters *filters, const struct stack *stack);
/* Whether an item of `locks` is an address rather than a name. */
bool filter_lock_address(const char *item, uint64_t *address);
/* Records the filters in a profile's meta, beside any that are there already. */
void filters_describe(const struct filters *filters, struct profile *profile);

#endif
