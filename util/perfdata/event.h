/* What lockstat keeps of a record while it is put in time order. */
#ifndef UTIL_PERFDATA_EVENT_H
#define UTIL_PERFDATA_EVENT_H

#include "util/symbol/build_id.h"
#include "util/wait/tally.h"

enum event_kind {
	EVENT_BEGIN,
	EVENT_END,
	EVENT_LOSS,
	EVENT_NAME,
	EVENT_FORK,
	EVENT_EXIT,
	EVENT_MAP,
	EVENT_USER_CHAIN, /* a struct begin_event with only user frames; `lock` is a cookie */
};

/* Every kind starts with this. */
struct event {
	uint8_t kind;
	uint8_t level; /* 0 in a task, then softirq, hardirq and NMI */
	uint16_t cpu;  /* MAX_CPUS if it was not recorded */
	int32_t pid;   /* as in struct origin */
	int32_t tid;
	uint32_t task; /* of a begin or an end: the thread's id in the initial PID namespace */
};

struct end_event {
	struct event head;
	uint64_t lock;
	bool aborted;
};

enum user_part {
	USER_NONE,
	USER_CHAIN,	/* `user` is return addresses */
	USER_CHAIN_CUT, /* and perf may have had no room for more */
	USER_COPY,	/* `user` is MAX_REGISTERS registers, then the stack's bytes */
	USER_DEFERRED,	/* `user` is the cookie of an EVENT_USER_CHAIN that is to come */
};

struct begin_event {
	struct event head;
	uint64_t lock;
	uint64_t cgroup;
	const struct raw_stack *stack;
	uint32_t flags;
	uint16_t user_part;
	uint16_t user_words;
	uint64_t user[];
};

/* Records of this CPU are missing from the event's own time on. */
struct loss_event {
	struct event head;
	uint64_t until;
};

struct name_event {
	struct event head;
	bool by_exec;
	char name[TASK_NAME_SIZE];
};

/* For an exit too. */
struct fork_event {
	struct event head;
	int32_t parent_tid;
	bool predates; /* perf made the record up, for a task that was there already */
};

struct map_event {
	struct event head;
	uint64_t start;
	uint64_t size;
	uint64_t offset;
	uint64_t device;
	uint64_t inode;
	struct build_id build_id;
	char path[];
};

#endif
