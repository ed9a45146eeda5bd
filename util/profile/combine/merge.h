/* Adding up profiles, so that neither their order nor their grouping shows in the result. */
#ifndef UTIL_PROFILE_COMBINE_MERGE_H
#define UTIL_PROFILE_COMBINE_MERGE_H

#include "util/profile/profile.h"

struct merge_input {
	char *name; /* for messages */
	struct profile *profile;
};

/*
 * Makes a new profile, for the caller to free, by the keys that all the inputs have. There must be
 * at least one. If they are not all of one boot, their rows are marked with theirs.
 */
enum status profiles_merge(const struct merge_input *inputs, size_t nr, struct profile **result);

#endif
