/*
 * Raw entries: waits added up under addresses and ids, before anything has a name. Every source
 * fills a tally, and the reader turns it into a profile. A tally owns all that it returns.
 */
#ifndef UTIL_TALLY_H
#define UTIL_TALLY_H

#include "util/profile/profile.h"
#include "util/symbol/unwind.h"

#define TASK_NAME_SIZE 17

/* A thread; a process is its first thread. The start time tells apart those that shared an id. */
struct raw_task {
	uint64_t start; /* the CPU for an idle task */
	uint32_t id;	/* in the initial PID namespace */
	int32_t tid;	/* in lockstat's, or NO_ID */
	int32_t pid;
	uint64_t seen; /* when it had this name */
	char name[TASK_NAME_SIZE];
};

/* Return addresses from the innermost outwards, the tracer's and the lock's own included. */
struct raw_stack {
	uint32_t nr;
	uint32_t truncated;
	uint64_t frames[];
};

/* The same for user code. With no frames, it was lost. */
struct raw_user_stack {
	uint32_t nr;
	uint32_t truncated;
	struct user_frame frames[];
};

struct raw_lock {
	uint64_t id;	    /* a hash of the memory that it is in, and where */
	uint64_t address;   /* the lowest, if processes share it at several */
	struct place place; /* of a global variable */
	bool shared;
};

/* The code that held a lock. All zeros is not known. */
struct raw_holder {
	const struct raw_stack *kernel_stack;
	const struct raw_user_stack *user_stack;
};

/* A struct lock_origin, with its stack interned. */
struct raw_origin {
	uint64_t home;
	uint64_t offset;
	const struct raw_stack *stack;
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
	uint64_t cgroup;
	uint16_t type; /* enum lock_type */
	uint16_t held_by_readers;
	uint32_t overflow; /* there was no room for these waits' own key: only the type is known */
	const struct raw_task *owner; /* NULL: readers, or not known */
	struct raw_holder holder;
};

struct raw_entry {
	struct raw_key key;
	struct figures figures;
};

/* A wait that is still open. Its key has the thread, the lock and the owner as they are now. */
struct raw_blocked {
	struct raw_key key;
	uint64_t ns;
	bool asleep; /* nobody was seen to be on the way to ending it */
	unsigned int deadlock;
};

struct tally {
	size_t limit; /* on each of these, so that memory is bounded */
	struct set entries;
	VEC(struct raw_entry *) in_order; /* as made, which is far quicker to go through */
	struct set tasks;
	struct set stacks;
	struct set user_stacks;
	struct set user_locks;
	struct set origins;
	VEC(struct raw_blocked) blocked;
	uint64_t lost[NR_LOSSES]; /* waits that are in no entry */
};

struct tally *tally_new(size_t limit);
void tally_free(struct tally *tally);

/* Interns a task, keeping the latest of its names. Returns NULL if the tally is full. */
const struct raw_task *tally_task(struct tally *tally, const struct raw_task *task);
/* Returns NULL if the tally is full. */
const struct raw_stack *tally_stack(struct tally *tally, const uint64_t *frames, uint32_t nr,
				    bool truncated);
/* Gives a lost stack if the tally is full. The DSOs must outlive the tally. */
const struct raw_user_stack *tally_user_stack(struct tally *tally, const struct user_frame *frames,
					      size_t nr, bool truncated);
/* Returns NULL if the tally is full. */
const struct raw_lock *tally_lock(struct tally *tally, const struct raw_lock *lock);
/* These two take a stack from another tally, or NULL. */
const struct raw_stack *tally_adopt_stack(struct tally *tally, const struct raw_stack *stack);
const struct raw_user_stack *tally_adopt_user_stack(struct tally *tally,
						    const struct raw_user_stack *stack);
/* Returns NULL if the tally is full. */
const struct raw_origin *tally_origin(struct tally *tally, const struct raw_origin *origin);
/* The figures to add a key's waits to: those of an overflow entry if the tally is full. */
struct figures *tally_figures(struct tally *tally, const struct raw_key *key);

#endif
