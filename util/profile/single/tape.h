/*
 * A profile's single waits and holds, from which a timeline is drawn. A saved profile has none. All
 * that the waiters and holders point to is in the profile's pool.
 */
#ifndef UTIL_PROFILE_SINGLE_TAPE_H
#define UTIL_PROFILE_SINGLE_TAPE_H

#include "util/profile/cause.h"
#include "util/profile/single/spool.h"
#include "util/profile/stack.h"

/* A wait that has lasted as long as the run's trigger. With a length of 0 there is none. */
struct long_stall {
	uint64_t start, ns;
	uint32_t holder;
	bool is_open;
};

/* What is known of a waiter's waits, even if there was no room for their marks. */
struct tape_sums {
	uint64_t waits, ns;
	uint64_t nr_stalls; /* that reached the trigger in this interval */
	struct long_stall longest_stall;
};

struct tape_thread {
	uint64_t id;	     /* 0 if the thread is not known */
	const char *comm;    /* these two may be NULL */
	const char *process; /* the name of its first thread */
	int32_t tid, pid;
};

enum standing {
	STANDING_LEFT_OUT, /* idle, or filtered out */
	STANDING_UNSURE,
	STANDING_CONTENDED,
};

/* One thread, at one place, waiting for one lock. */
struct tape_waiter {
	enum standing standing; /* the rest is not filled in for one that is left out */
	struct tape_thread thread;
	uint64_t lock_id; /* 0 if the lock is not known */
	uint64_t addr;
	const char *lock; /* its name, or else its address */
	const char *type;
	const char *caller;
	const struct stack *stack;
	struct tape_sums sums;
};

struct tape_holder {
	struct tape_thread thread;
	const char *name;
	enum cause cause;
	const struct stack *stack;
	const struct stack *place; /* where it spent that time */
};

/* The marks' times are those of the clock that the waits were timed by. */
struct tape_clocks {
	uint64_t from, to;
	uint64_t epoch;	     /* the time of day at which that clock was 0, or 0 */
	uint64_t boot_ahead; /* how far CLOCK_BOOTTIME is ahead of it */
	bool is_monotonic;   /* it is this machine's CLOCK_MONOTONIC, and not a file's clock */
};

/* What a run is asked to keep. With no room, it keeps no tape. */
struct tape_settings {
	uint64_t room;	       /* for the marks of one interval, in bytes */
	const char *directory; /* for the marks, or NULL to keep them in memory */
	uint64_t trigger;      /* the length of a stall, or 0 */
};

struct tape {
	struct spool spool;
	VEC(struct tape_waiter) waiters;
	VEC(struct tape_holder) holders; /* the first stands for none */
	struct tape_clocks clocks;
	uint64_t full_at; /* the time of the first wait that there was no room for, or 0 */
};

void tape_free(struct tape *tape);

#endif
