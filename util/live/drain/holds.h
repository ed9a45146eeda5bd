/* The probe's records of what the holders of locks were doing, for a run by holder. */
#ifndef UTIL_LIVE_DRAIN_HOLDS_H
#define UTIL_LIVE_DRAIN_HOLDS_H

#include "util/live/drain/drain.h"

struct holds;

/* It keeps the drain, listens to its ring, and sends each hold to its sinks. */
struct holds *holds_new(struct drain *drain);
void holds_free(struct holds *holds);

#endif
