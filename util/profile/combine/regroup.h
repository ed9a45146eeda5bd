/* Asking a saved profile another question. It only selects among the names already given. */
#ifndef UTIL_PROFILE_COMBINE_REGROUP_H
#define UTIL_PROFILE_COMBINE_REGROUP_H

#include "util/profile/filter.h"

/*
 * Makes a new profile, for the caller to free, by fewer keys or with more filters. A key or filter
 * that the source cannot answer is an error that mentions it by `source_name`.
 */
enum status profile_regroup(const struct profile *source, const char *source_name,
			    const struct keys *keys, const struct filters *filters,
			    struct profile **result);

/*
 * Adds the source's rows that pass the filters to a profile that has no key the source lacks. If
 * that has runs, its last ones are taken to be the source's.
 */
void profile_add_rows(struct profile *profile, const struct profile *source,
		      const struct filters *filters);
/* That includes this: adding the longest waits, as many as the profile's meta asks for. */
void profile_add_longest(struct profile *profile, const struct profile *source,
			 const struct filters *filters);
/* The same for one of them. */
void profile_add_entry(struct profile *profile, const struct profile *source,
		       const struct entry *entry, const struct filters *filters);
/* Only that much of it, for a caller that then adds its waits to that row. */
void profile_add_runs_and_parts(const struct profile *profile, struct entry *row,
				const struct profile *source, const struct entry *entry);

/* Fails as profile_regroup() would for those keys. */
enum status profile_check_keys(const struct profile *source, const char *name,
			       const struct keys *keys);
/* Whether a row holds waits whose own row is not known. */
bool entry_is_overflow(const struct entry *entry);

/* The meta of the source as it would be by those keys. It only borrows from the source's. */
struct meta profile_meta_by(const struct profile *source, const struct keys *keys);

/* The caller frees what these return. The first has the source's meta and losses, and no rows. */
struct profile *profile_new_like(const struct profile *source, const struct keys *keys);
struct profile *profile_copy(const struct profile *source);
/* The entries that make up the row with that profile_row_id() when regrouped by `keys`. */
struct profile *profile_select_row(const struct profile *source, const struct keys *keys,
				   uint64_t id);

#endif
