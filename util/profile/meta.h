/* Adding up what profiles say about how they were recorded. */
#ifndef UTIL_PROFILE_META_H
#define UTIL_PROFILE_META_H

#include <jansson.h>
#include <stdbool.h>

/* Whether a meta's `locks` has "kernel" or "user". Without any, they are the kernel's. */
bool meta_lists_locks(const json_t *locks, const char *space);

/*
 * The meta of two profiles together, for the caller to release. Counts are added, and what the two
 * disagree on is left unsaid, so neither order nor grouping changes the result. `a` may be NULL.
 */
json_t *meta_sum(json_t *a, json_t *b);

#endif
