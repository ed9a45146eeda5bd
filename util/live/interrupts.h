/* Telling the probe how to know an interrupt's wait, which no user code led to. */
#ifndef UTIL_LIVE_INTERRUPTS_H
#define UTIL_LIVE_INTERRUPTS_H

#include "util/live/probe.h"

/* For a probe that is loaded and not yet attached. Warns if this kernel does not allow it. */
enum status interrupts_calibrate(struct probe *probe);

#endif
