/* A run of lockstat's own collector and reader on the fake kernel. There is one at a time. */
#ifndef TESTS_UNIT_FAKE_RUN_H
#define TESTS_UNIT_FAKE_RUN_H

#include "tests/unit/fake/kernel.h"
#include "tests/unit/support.h"
#include "util/live/collector.h"
#include "util/profile/types.h"

#define RUN_START	 1000
#define BEGIN_SPIN	 LOCK_F_SPIN
#define BEGIN_MUTEX_SPIN (LOCK_F_MUTEX | LOCK_F_SPIN)
#define AT(...)		 ((struct event_at){ .time = __VA_ARGS__ })

extern struct fake_run {
	struct request request;
	struct probe probe;
	struct ksyms *ksyms;
	struct collector *collector;
	uint64_t missed_ends; /* how many the kernel says that it has skipped */
} run;

/* Takes over the request, and starts at RUN_START. `slots` is a power of two, or 0 for the usual.
 */
void run_start(const char *keys, struct request request, uint32_t slots);
/* Each gives a sorted profile, which lasts until the next. One ends an interval, and one the run.
 */
const struct profile *run_cut(uint64_t time);
const struct profile *run_finish(uint64_t time);
/* Starts another after that. */
void run_again(uint64_t time);
/* A fixture. It also takes a run that has been freed. */
void run_free(void);

/* A profile's only row, or the first whose name by that key starts with the text. */
const struct entry *only_row(const struct profile *profile);
const struct entry *row_by(const struct profile *profile, enum key key, const char *start);

#define assert_waits(entry, count, ns)                              \
	do {                                                        \
		const struct figures *figures_ = &(entry)->figures; \
		ck_assert_uint_eq(figures_->contended, count);      \
		ck_assert_uint_eq(figures_->total, ns);             \
	} while (0)

#endif
