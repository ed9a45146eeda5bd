/* Facts about the machine that lockstat is running on. */
#ifndef UTIL_LIVE_MACHINE_H
#define UTIL_LIVE_MACHINE_H

#include <time.h>

#include "util/profile/profile.h"

/* Records in a profile's meta that it was made here, and when. */
void machine_describe(struct profile *profile, uint64_t start, uint64_t duration_ns);

#endif
