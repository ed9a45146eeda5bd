/* A single wait and a single hold, which are what every source makes and every sink takes. */
#ifndef UTIL_WAIT_WAIT_H
#define UTIL_WAIT_WAIT_H

#include "bpf/abi/tables.h"
#include "util/profile/figures.h"
#include "util/wait/store.h"

/*
 * What a sleep that was timed counts as. A source goes by its type, and the reader then applies the
 * rules to its stack. So a source leaves out of the tally only the last two.
 */
enum sleep_verdict {
	SLEPT_FOR_LOCK,
	SLEPT_UNSURE,	 /* it may be contention, or it may be idleness */
	SLEPT_OTHERWISE, /* it goes to meta.sleeps */
	SLEPT_IDLE,
	SLEPT_UNWANTED,
};

/* What is not aggregated by stays zero. Keys are compared as bytes, so this has no holes. */
struct raw_key {
	const struct raw_task *thread;
	const struct raw_task *process;
	const struct raw_stack *kernel_stack;
	const struct raw_user_stack *user_stack; /* NULL: not wanted, or there is no user code */
	const struct raw_lock *user_lock;
	const struct raw_origin *origin; /* of a kernel lock, or NULL */
	uint64_t lock; /* its address; may be 0 if it has an origin, and rows are not by address */
	struct key_numbers numbers;
	uint16_t type; /* enum lock_type */
	uint16_t held_by_readers;
	uint16_t verdict;  /* enum sleep_verdict */
	uint16_t overflow; /* there was no room for these waits' own key: only the type is known */
	uint32_t evidence; /* enum evidence, for a type that is unsure */
	uint32_t sleep_kind;	      /* of a LOCK_USER_SLEEP */
	const struct raw_task *owner; /* NULL: readers, or not known */
	struct stacks holder;
};

struct wait {
	struct raw_key key;
	uint64_t lock; /* any number that is the same in all of one lock's waits and holds */
	uint64_t start;
	uint64_t ns;	   /* so far, if it is still open */
	uint64_t reported; /* the part of that which earlier intervals have had */
	uint32_t waiter;   /* for a kernel lock, its thread in the initial PID namespace, or 0 */
	uint32_t owner;	   /* and the one that held the lock at the start */
	enum wait_end end;
	/* Of an open wait in a run by owner: its thread, lock and owner now. Or NULL. */
	const struct raw_key *blocked;
	bool asleep;	     /* nobody was seen to be on the way to ending it */
	struct figures *row; /* NULL, or the key's figures as an earlier call left them here */
};

/* What was seen of a lock's holder at one moment. */
struct hold {
	uint64_t time;
	struct stacks holder;
	uint32_t owner; /* its thread, or 0 */
	bool released;	/* so it had held the lock since the last release, and not from then on */
};

#endif
