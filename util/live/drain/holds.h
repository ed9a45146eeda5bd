/* The probe's records of who held locks, and of what threads were doing. */
#ifndef UTIL_LIVE_DRAIN_HOLDS_H
#define UTIL_LIVE_DRAIN_HOLDS_H

#include "util/live/drain/drain.h"

struct holds;

/* It keeps the drain, listens to its ring, and passes on each record to its sinks. */
struct holds *holds_new(struct drain *drain);
void holds_free(struct holds *holds);

#endif
