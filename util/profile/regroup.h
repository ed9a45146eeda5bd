/* Asking a saved profile another question. It only selects among the names already given. */
#ifndef UTIL_PROFILE_REGROUP_H
#define UTIL_PROFILE_REGROUP_H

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

#endif
