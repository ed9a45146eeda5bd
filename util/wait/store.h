/*
 * One copy of each task, stack and lock that a wait refers to, so that keys compare as pointers.
 * The store owns all that it returns. At the end of an interval it evicts all but the pinned
 * stacks.
 */
#ifndef UTIL_WAIT_STORE_H
#define UTIL_WAIT_STORE_H

#include "util/profile/cause.h"
#include "util/unwind/unwind.h"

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

/* Opaque, because the id in the initial namespace is not lockstat's to show. */
static inline uint64_t raw_task_id(const struct raw_task *task)
{
	return hash_number(task->start, task->id);
}

/* Return addresses from the innermost outwards, the tracer's and the lock's own included. */
struct raw_stack {
	uint32_t nr;
	uint32_t truncated;
	uint64_t pins;
	uint64_t id; /* a hash of the frames, and so the same in any store */
	uint64_t frames[];
};

/* The same for user code. With no frames, it was lost. */
struct raw_user_stack {
	uint32_t nr;
	uint32_t truncated;
	uint64_t pins;
	uint64_t id; /* a hash of the frames, and so the same in any store */
	struct user_frame frames[];
};

struct raw_lock {
	uint64_t id;	    /* a hash of the memory that it is in, and where */
	uint64_t address;   /* the lowest, if processes share it at several */
	struct place place; /* of a global variable */
	bool shared;
	bool has_own_futexes; /* one for each waiter, and `address` is the lowest of those */
	bool object_is_name;  /* so without an object, it has none */
	size_t object_size;
	char object[]; /* a locked file's path, which semaphore it is, or a wait event */
};

/* Where a thread was. All zeros is not known. */
struct stacks {
	const struct raw_stack *kernel_stack;
	const struct raw_user_stack *user_stack;
};

static inline bool stacks_are_known(struct stacks stacks)
{
	return stacks.kernel_stack || stacks.user_stack;
}

static inline uint64_t stacks_id(struct stacks stacks)
{
	return (stacks.kernel_stack ? stacks.kernel_stack->id : 0) ^
	       (stacks.user_stack ? stacks.user_stack->id : 0);
}

/* What a part of a wait is put down to. */
struct raw_blame {
	const struct raw_blame *outer; /* the holder whose own wait this one held up, or NULL */
	const struct raw_task *task;
	struct stacks holder;
	struct stacks place; /* where the holder was meanwhile */
	uint8_t cause;	     /* enum cause */
	/* With CAUSE_LOCK, `place` is that of a wait with these, which the reader has yet to judge.
	 */
	uint8_t type, verdict;
	uint64_t group; /* the store sets this to a hash of the holder and the cause */
};

/* A struct lock_origin, with its stack interned. */
struct raw_origin {
	uint64_t home;
	uint64_t offset;
	const struct raw_stack *stack;
};

/* All zeros, but for the limit, is an empty one. */
struct store {
	size_t limit; /* on each of these, so that memory is bounded */
	struct set tasks, stacks, user_stacks, user_locks, origins, blames;
};

/* Interns a task, keeping the latest of its names. Returns NULL if the store is full. */
const struct raw_task *store_task(struct store *store, const struct raw_task *task);
/* Returns NULL if the store is full. */
const struct raw_stack *store_stack(struct store *store, const uint64_t *frames, uint32_t nr,
				    bool truncated);
/* Gives a lost stack if the store is full. The DSOs must outlive the store. */
const struct raw_user_stack *store_user_stack(struct store *store, const struct user_frame *frames,
					      size_t nr, bool truncated);
/* Returns NULL if the store is full. */
const struct raw_lock *store_lock(struct store *store, const struct raw_lock *lock);
/* Returns NULL if the store is full. */
const struct raw_origin *store_origin(struct store *store, const struct raw_origin *origin);
/*
 * Its task and stacks may be from anywhere, and are copied. The place is left out if room is short.
 * Returns NULL if the store is full.
 */
const struct raw_blame *store_blame(struct store *store, const struct raw_blame *blame);

/* Whoever needs stacks in a later interval pins them, and unpins them as often. NULL is allowed. */
void stacks_pin(struct stacks stacks);
void stacks_unpin(struct stacks stacks);
void store_evict(struct store *store);
void store_free(struct store *store);

#endif
