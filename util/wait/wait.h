/* A single wait, and what is seen of its holders: what the sources make and the sinks take. */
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
	uint32_t sleep_kind;	       /* of a LOCK_USER_SLEEP */
	const struct raw_task *owner;  /* NULL: readers, or not known */
	const struct raw_blame *blame; /* NULL: not wanted, or nothing is known */
};

/* The part of a key by which the reader judges and filters it. */
static inline struct raw_key raw_key_for_verdict(const struct raw_key *key, bool with_lock)
{
	return (struct raw_key){ .kernel_stack = key->kernel_stack,
				 .user_stack = key->user_stack,
				 .user_lock = with_lock ? key->user_lock : NULL,
				 .origin = with_lock ? key->origin : NULL,
				 .lock = with_lock ? key->lock : 0,
				 .type = key->type,
				 .verdict = key->verdict,
				 .overflow = key->overflow };
}

struct time_span {
	uint64_t from, to;
};

struct wait {
	struct raw_key key;
	uint64_t lock; /* any number that is the same in all of one lock's waits and holds */
	uint64_t start;
	uint64_t ns;	   /* so far, if it is still open */
	uint64_t reported; /* the part of that which earlier intervals have had */
	uint32_t waiter;   /* its thread in the initial PID namespace, or 0 */
	uint32_t owner;	   /* and the one that held a kernel lock at the start */
	enum wait_end end;
	/* Of an open wait in a run by owner: its thread, lock and owner now. Or NULL. */
	const struct raw_key *blocked;
	/* Its key with its thread and its lock, if sinks_want_whole() it. Or NULL. */
	const struct raw_key *whole;
	bool woken_early;	  /* as it was falling asleep, so it only ever waited for a CPU */
	bool is_long;		  /* the sinks' own note that it may be among the longest */
	bool asleep;		  /* nobody was seen to be on the way to ending it */
	struct raw_waiter *taped; /* the sinks' own, in a run that has a timeline */
	struct figures *row;	  /* NULL, or the key's figures as an earlier call left them here */
};

/* A thread has let go of a lock that was waited for. */
struct release {
	uint64_t time;
	uint64_t lock;
	uint64_t queue; /* another number that waits for the same lock have, or 0 */
	struct stacks stacks;
	const struct wait *woken; /* as far as that is known yet, or NULL if it wakes nobody */
	uint32_t thread;	  /* 0 for an interrupt */
	bool is_sure; /* all of that lock's are seen, so it has held it since the last */
	bool wakes_one;
};

enum sighting_kind {
	SEEN_ASLEEP,
	SEEN_RUNNING,
	SEEN_TAKING,  /* at the end of its own wait */
	SEEN_READING, /* likewise, but others may hold the lock too */
};

/* Who owned a kernel lock at one moment, and where that thread was. */
struct sighting {
	uint64_t time;
	struct stacks stacks;
	uint32_t thread; /* or 0 */
	enum sighting_kind kind;
};

#endif
