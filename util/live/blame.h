/* Holders on the running kernel: from what the probes saw of them, to the waits that they caused.
 */
#ifndef UTIL_LIVE_BLAME_H
#define UTIL_LIVE_BLAME_H

#include "util/blame/holders.h"
#include "util/live/probe.h"
#include "util/symbol/ksyms.h"

struct drain;
struct blame;

/* For a run by holder. It keeps both arguments. */
struct blame *blame_new(struct drain *drain, const struct ksyms *ksyms);
void blame_free(struct blame *blame);
/* Forgets all that points into the last tally. */
void blame_restart(struct blame *blame);
/* Moves to the drain's new tally, for an interval that starts at that time. */
void blame_next_interval(struct blame *blame, uint64_t time);

/* `user` is the record's user stack, or NULL. */
void blame_read_hold(struct blame *blame, const struct hold_record *record,
		     const struct raw_user_stack *user);
void blame_read_wake(struct blame *blame, const struct futex_record *record,
		     const struct raw_user_stack *user);
/* What tells one futex from another, in struct held_wait. */
uint64_t blame_futex_id(const struct futex_record *record);
/* `waiter` is the thread id in the initial PID namespace. */
void blame_add_wait(struct blame *blame, const struct held_wait *wait, uint32_t waiter);
/* Adds to the tally the waits that ended by that time. The probe must have been drained since. */
void blame_settle(struct blame *blame, uint64_t time);

#endif
