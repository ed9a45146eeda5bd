/*
 * The records by which the probes tell lockstat about user code: user locks, copies of user
 * stacks, holders, and changes to what processes have mapped. They all go through one ring, so a
 * stack is always read against the mappings of its own moment.
 */
#ifndef BPF_ABI_RECORDS_H
#define BPF_ABI_RECORDS_H

#include "bpf/abi/recipes.h"
#include "bpf/abi/sleeps.h"

BEGIN_SHARED_STRUCTS

#define RING_BYTES	 (16U << 20)
#define STACK_COPY_BYTES (64U << 10)
#define PATH_BYTES	 4096
#define NAME_BYTES	 256
#define WATCH_BITS	 (1U << 20)
#define SPIN_WORDS	 (1U << 14)
/* A record is never split: one that starts near the end runs on into this. */
#define RING_SLACK (STACK_COPY_BYTES + 2 * PATH_BYTES)

enum record_kind {
	RECORD_USER_STACK = 1,
	RECORD_PATH,
	RECORD_WAIT,
	RECORD_MAP,   /* from here to RECORD_EXIT, they are about mappings */
	RECORD_COVER, /* a map_record with no inode, of a range that is anonymous memory now */
	RECORD_EXEC,
	RECORD_FORK,
	RECORD_EXIT,
	RECORD_HELD,
	RECORD_RELEASE,
	RECORD_STATE,
	NR_RECORD_KINDS,
};

/* A record is complete once its stamp is not zero. The reader zeroes what it has read. */
#define RECORD_STAMP(kind, size) ((__u64)(kind) << 32 | (size))
#define RECORD_KIND(stamp)	 ((stamp) >> 32)
#define RECORD_SIZE(stamp)	 ((__u32)(stamp))

struct record {
	__u64 stamp;
	__u32 process;	   /* in the initial PID namespace */
	__s32 pid;	   /* in lockstat's, or -1 */
	__u64 start_stack; /* changes with exec, so it tells if procfs shows the same program */
};

struct stack_bytes {
	struct stack_start start;
	__u32 size;   /* 0: the stack was recognised, or the ring had no room for it */
	__u32 number; /* that it was recognised as, or 0. With a copy too, it is to be checked. */
	__u8 bytes[]; /* the architecture's registers in DWARF's order, and then the stack */
};

/* What PostgreSQL says that a process is waiting for. All zeros for any other program. */
struct wait_event {
	__u32 announcer; /* an index into probe_control.announcers, plus one */
	__u32 number;
};

/*
 * What a system call waits for. For a file lock, `address` is the inode's number. For a System V
 * semaphore it is the set's id, `offset` is the semaphore's number, and `inode` its namespace.
 */
struct user_call {
	__u64 address;
	__u64 inode; /* with the next two, a place that processes share; 0 for private memory */
	__u64 offset;
	__u32 device;
	__u32 value; /* that a futex was expected to hold */
	__u32 flags; /* as user_key.call */
	__u16 type;  /* LOCK_FUTEX for any futex, and LOCK_UNKNOWN for no user lock */
	__u16 is_private;
	struct wait_event event;
};

/* The user side of a wait that has just begun in that slot. */
struct user_stack_record {
	struct record head;
	__u64 start;
	__u64 lock; /* as in the slot, for a user lock */
	__u32 slot;
	__u32 thread;
	struct user_call call;
	struct stack_bytes stack;
};

/* A wait that has ended in a slot, and needs more than a row can hold: a user stack, or holders. */
struct wait_record {
	struct record head;
	struct wait_key key;
	__u64 start;
	__u64 state;
	__u64 slot;
};

/* What is known of a release beside its stacks. */
struct release_facts {
	__u64 lock;
	__u64 wait_start; /* of the wait that it ends, as the next two are; for a spinlock, of the
			     hold */
	__u32 slot;
	__u32 woken;
	__u32 stack; /* as in a key */
	__u16 type;
	__u16 flags;
};

#define RELEASE_WAKES_ONE    1 /* its system call wakes nobody else */
#define RELEASE_IN_INTERRUPT 2 /* so the current thread is not the holder */

/*
 * A lock's holder. One that is releasing it has a `stack`, as a wait does. For one that is
 * asleep, a copy of its kernel stack follows that of its user stack.
 */
struct hold_record {
	struct record head;
	struct release_facts facts; /* of an owner, only the lock */
	__u64 time;
	__u64 kernel_sp, kernel_fp;
	struct task_ref holder;
	__u32 kernel_size;
	__u32 switches;	    /* as in a state_record */
	__u64 queue_offset; /* on PREEMPT_RT, of the rtmutex that an rwsem's writers queue on */
	struct stack_bytes user;
};

enum thread_state {
	STATE_UNKNOWN,
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_THROTTLED, /* runnable, in a cgroup that has used up its CPU time */
	STATE_IN_IO,
	STATE_ASLEEP,
};

enum state_event {
	STATE_SEEN, /* nothing has changed */
	STATE_SAMPLED,
	STATE_LEAVES_CPU,
	STATE_WOKEN,
	STATE_GETS_CPU,
	STATE_RELEASES, /* lockstat makes this one from a release, at which the thread was running
			 */
};

/* It is known only to a handler that runs in the thread itself. */
enum state_scope {
	SCOPE_AS_BEFORE,
	SCOPE_INSIDE,
	SCOPE_OUTSIDE,
};

/* What a thread is doing from that time on. */
struct state_record {
	struct record head;
	__u64 time;
	__u32 thread;
	__u32 switches; /* how often it has left a CPU, which shows when a record is missing */
	__u8 event;	/* enum state_event */
	__u8 state;	/* enum thread_state */
	__u8 nr_frames; /* of its kernel stack */
	__u8 scope;	/* enum state_scope */
	union {
		__u32 user_stack; /* the number that it was recognised as, or 0 */
		__u32 slot;	  /* with STATE_IN_SLOT, that of the wait that has its stack */
	};
};

#define STATE_IN_SLOT (1U << 31)

/* A RECORD_STATE that has more of the thread's stacks. The kernel's frames come last. */
struct place_record {
	struct state_record state;
	__u64 lock; /* a kernel lock that the thread owns and another has waited for, or 0 */
	struct stack_bytes user;
};

/* A thread's id chooses a word, which has a kernel lock that it was seen to own, and the type. */
#define OWNED_WORDS	       (1U << 14)
#define OWNED_WORD(lock, type) ((lock) << 8 | (type))
#define OWNED_LOCK(word)       ((__u64)((__s64)(word) >> 8))
#define OWNED_TYPE(word)       ((__u8)(word))

/*
 * With no inode, the range no longer holds a file's code, and the record ends there. A RECORD_PATH
 * has the file that is locked in the wait whose slot is `start`, and that began at `end`.
 */
struct map_record {
	struct record head;
	__u64 start;
	__u64 end;
	__u64 inode;
	__u64 offset;
	__u64 size;
	__u64 time;
	__u32 device;
	__u32 path_used;
	__u64 dentry; /* the probe's place on its way up the path; 0 once it is at the root */
	__u64 mount;
	char path[PATH_BYTES + NAME_BYTES]; /* the file's name, then each directory's, with NULs */
};

struct process_record {
	struct record head;
	__u64 vdso;   /* after an exec */
	__u32 parent; /* of a fork, whose head is the child's */
	__u32 parent_pad;
};

/* Those that are attached twice: see bpf/feeds/twins.bpf.h. */
enum feed {
	FEED_NEW_TASK,
	FEED_EXEC,
	FEED_MAPPING,
	NR_FEEDS,
};

struct ring_control {
	__u64 head; /* bytes ever reserved */
	__u64 pad[7];
	__u64 tail; /* bytes ever read */
	__u64 pad_of_tail[7];
	__u64 dropped_maps; /* after any, what lockstat knows of mappings may be wrong */
	__u64 dropped_holds;
	__u64 dropped_states;
	__u64 preempt_count; /* how far this CPU's is from its element of ls_percpu, or from the
				task */
	__u64 count_is_in_task;
	__u64 interrupt_bits; /* those of it that mean an interrupt, or 0 if it was not found */
	__u64 stand_ins[NR_FEEDS];
};

END_SHARED_STRUCTS

#endif
