/*
 * A row's waits run by run. Few rows are looked at this way, and those seldom, so the figures are
 * packed: a tenth of the memory that they would otherwise take. All zeros is an empty log.
 */
#ifndef UTIL_PROFILE_RUN_LOG_H
#define UTIL_PROFILE_RUN_LOG_H

#include "util/profile/figures.h"

struct run_log {
	VEC_MEMBERS(uint8_t);
};

struct run_part {
	size_t run;
	struct figures figures;
};

struct run_parts {
	VEC_MEMBERS(struct run_part);
};

/* Runs may come in any order, and more than once. Empty figures take no room. */
void run_log_add(struct run_log *log, size_t run, const struct figures *figures);
/* Adds all of another log, and leaves that empty. */
void run_log_move(struct run_log *log, struct run_log *other);
/* Adds another log, whose run 0 is this one's run `first`. */
void run_log_add_log(struct run_log *log, size_t first, const struct run_log *other);
/* Adds the figures of each run to runs[run]. */
void run_log_add_to(const struct run_log *log, struct figures *runs);
/* One part for each run that has waits, in order, for the caller to release. */
struct run_parts run_log_parts(const struct run_log *log);
void run_parts_free(struct run_parts *parts);

#endif
