/* Where every source sends its single waits. Holds go straight to `holders`. */
#ifndef UTIL_WAIT_SINKS_H
#define UTIL_WAIT_SINKS_H

#include "util/wait/holders.h"

/* All zeros is closed. */
struct sinks {
	struct tally *tally;
	struct holders *holders; /* NULL unless rows are by holder */
};

void sinks_open(struct sinks *sinks, size_t limit, bool by_holder);
void sinks_close(struct sinks *sinks);

/* The one place where a wait is reported, whether it has ended or is open at a cut. */
void sinks_add_wait(struct sinks *sinks, struct wait *wait);
/* Says that all has been sent up to that time. After UINT64_MAX the tally is complete. */
void sinks_settle(struct sinks *sinks, uint64_t time);
/* Empties the tally. The waits yet to come are ongoing ones, or began after that time. */
void sinks_next_interval(struct sinks *sinks, uint64_t time);

#endif
