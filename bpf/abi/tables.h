/*
 * The memory that the probes and the rest of lockstat share. Every table is a preallocated array
 * that both sides map, so no handler takes a lock or allocates.
 * tools/Documentation/architecture.md follows a wait through these structures.
 */
#ifndef BPF_ABI_TABLES_H
#define BPF_ABI_TABLES_H

#include "bpf/abi/scope.h"

BEGIN_SHARED_STRUCTS

#define CACHE_LINE 64
#define PID_LIMIT  (1U << 22) /* the kernel's PID_MAX_LIMIT */
#define MAX_FRAMES 128	      /* the unwinder stops at 127 by default */

#define MAX_CGROUP_FILTERS 16
#define MAX_LOCK_FILTERS   64

/* A thread or a process, as it was when a wait began. */
struct task_ref {
	__u64 start; /* its start time; the CPU for an idle task, which all have id 0 */
	__u32 id;    /* in the initial PID namespace */
	__s32 ns_id; /* in lockstat's PID namespace, or -1 outside it */
	__u64 comm[COMM_LEN / 8];
};

/* What the probe could tell of the memory that a lock is in, from which the lock is named. */
struct lock_origin {
	__u64 home; /* these two: see origin.h */
	__u32 offset;
	__u32 stack; /* as in a key, where memory alone does not tell */
};

/* In the `start` of an owner whose id is 0, which is otherwise one that is not known. */
#define HELD_BY_READERS 1

/* The parts of a key that go to the reader as they are. */
struct key_numbers {
	__u64 cgroup;
};

/* What is known in the kernel of a wait's user code. */
struct user_key {
	__u32 stack; /* a number from recipes.h or 0, with these flags */
	__u32 call;  /* of a user lock: what tells its type, beside the stack */
};

#define STACK_NUMBER	((1U << 28) - 1)
#define USER_STACK_SENT (1U << 29) /* through the ring: see records.h */
#define USER_STACK_LOST (1U << 30)

#define CALL_COMMAND   0xffU	 /* a futex's, without its flags */
#define CALL_HAS_VALUE (1U << 8) /* it expected the futex to hold something other than 0 */
#define CALL_UNDOES    (1U << 9) /* a System V semaphore is given back if the process dies */
/* The evidence that ranks unsure waits: see bpf/locks/evidence.bpf.h. */
#define CALL_WOKEN	 (1U << 10) /* another thread ended it */
#define CALL_REPEATED	 (1U << 11) /* the thread had waited there before */
#define CALL_HANDED_OVER (1U << 12) /* and so had the thread that woke it */
/* The program has said that its LOCK_USER_SLEEP is for a lock. */
#define CALL_ANNOUNCED (1U << 13)
/* By holder, for any sleep: its waking was seen, so that did not come before it had begun. */
#define CALL_SAW_WAKING (1U << 14)
/* From this bit on, a LOCK_USER_SLEEP has its enum sleep_kind. */
#define CALL_KIND_SHIFT 16

/*
 * What a wait is added up under. Parts that the run does not need stay zero, and
 * probe_config.key_words says which of the 64-bit words are in use.
 */
struct wait_key {
	__u16 type;  /* enum lock_type */
	__u16 band;  /* which part of the histogram the row holds */
	__u32 stack; /* index into the stack table plus one, or 0 */
	struct user_key user;
	__u64 lock;
	struct lock_origin origin;
	struct key_numbers numbers;
	struct task_ref process;
	struct task_ref thread;
	struct task_ref owner;
};

#define KEY_WORDS (sizeof(struct wait_key) / 8)
/* Ends a struct of a key and so many other words on a cache line. */
#define FILL_LINE_AFTER_KEY(words) __u64 pad[-(KEY_WORDS + (words)) % (CACHE_LINE / 8)]
/* The bits of key_words that cover one member. */
#define KEY_WORDS_OF(member)                                            \
	(((1U << (sizeof(((struct wait_key *)0)->member) + 7) / 8) - 1) \
	 << __builtin_offsetof(struct wait_key, member) / 8)

#define LOCK_WORDS   (KEY_WORDS_OF(lock) | KEY_WORDS_OF(origin))
#define WAITER_WORDS (KEY_WORDS_OF(numbers) | KEY_WORDS_OF(process) | KEY_WORDS_OF(thread))

/*
 * A whole histogram is 4 KB and nearly all zeros. So each row stores one band of 16 buckets, a
 * factor of four in wait time, and a key whose waits range more widely uses several rows.
 */
#define BAND_BUCKETS 16
#define BANDS	     (HISTOGRAM_BUCKETS / BAND_BUCKETS)

/* In the table, a row ends with the cache line that has the last word of its key that is in use. */
struct row {
	__u64 buckets[BAND_BUCKETS];
	__u64 seen; /* when a recent wait began, to tell a task's latest name; 0 if unused */
	__u64 total;
	__u64 max;
	__u64 inverted_min; /* ~min, so that zeroed memory is an empty row */
	__u64 aborted;
	struct wait_key key;
	FILL_LINE_AFTER_KEY(BAND_BUCKETS + 5);
};

/*
 * The row table has two generations: the probe fills one while the reader drains the other. Each
 * is laid out as the overflow rows, then the caches of rows, then the shared rows.
 */
#define GENERATIONS   2
#define OVERFLOW_ROWS ((__u32)(NR_LOCK_TYPES * BANDS))

/*
 * One wait in progress, or one that has ended and is not yet in a row. Whoever moves the state to
 * SLOT_BUSY by compare-and-swap owns the rest of the slot.
 */
struct slot {
	__u64 state;
	__u64 lock;
	__u64 start;
	union {
		__u64 frame;   /* the handler's context, which tells the stack and the depth */
		__u64 request; /* of a file lock: the kernel's struct file_lock, or 0 */
		__u64 kind;    /* of a sleep in the kernel: its enum sleep_kind, or 0 */
	};
	union {
		__u32 epoch;  /* cpu_state.epoch at the start */
		__u32 waking; /* of a sleep: its enum waking */
	};
	__u32 reach; /* bit N: a waiter whose home is this slot has used its Nth alternative */
	struct wait_key key;
	__u64 origin_tag; /* a hash of the waiter, lock, type and time that key.origin is for */
	FILL_LINE_AFTER_KEY(6);
};

/* Even a small -M must not drop waits, and one without a slot is dropped. */
#define MIN_SLOTS 16384

/* What a sleep's waker shows about it. */
enum waking {
	WOKEN_BY_RELEASE,
	WOKEN_IN_VAIN, /* by a time-out or a signal */
	WOKEN_BY_DISK, /* a buffer was locked for I/O, which is not contention */
};

/* Shorter waits and holds of a spinlock are never looked at one by one, so that a storm is cheap.
 */
#define SHORTEST_SINGLE_SPIN 20000

/* In `reach`: the wait in this slot is for lockstat to take, and only lockstat frees the slot. */
#define SLOT_CARRIED (1U << 31)

#define SLOT_PHASE 3ULL
#define SLOT_FREE  0ULL
#define SLOT_BUSY  1ULL
#define SLOT_OPEN  2ULL
#define SLOT_DONE  3ULL

/* An open slot's state holds its waiter and these flags. */
#define SLOT_WAITER_SHIFT 32
#define SLOT_INNER	  (1ULL << 2) /* waiting for an inner lock that has the same address */
#define SLOT_IGNORED	  (1ULL << 3) /* filtered out, and held only to be paired */
#define SLOT_SPINNING	  (1ULL << 4) /* a mutex whose latest begin had SPIN set */

/* A done slot's state holds the length of the wait and this flag. */
#define SLOT_DURATION_SHIFT 3
#define SLOT_ABORTED	    (1ULL << 2)

/* A waiter is whose wait a slot holds: a thread id or a CPU, and how many interrupts deep. */
#define WAITER_ID_MASK	 (PID_LIMIT - 1)
#define WAITER_IDLE	 (PID_LIMIT << 0) /* that CPU's idle task */
#define WAITER_INTERRUPT (PID_LIMIT << 1) /* that CPU's interrupt stacks */
#define WAITER_LEVEL	 (PID_LIMIT << 2)
#define WAITER_LEVELS	 3		  /* softirq, hardirq, NMI */
#define WAITER_ASLEEP	 (PID_LIMIT << 4) /* the scheduler's view of a thread: see sleeps.h */

/* An element of the stack table, with room for probe_config.stack_depth frames. */
struct stack_record {
	__u32 nr;
	__u32 wanted; /* passes the stack filter */
	__u64 frames[];
};

/* Two instructions. Code addresses differ only in their low bits, which this carries upwards. */
SHARED_RULE __u64 hash_frame(__u64 hash, __u64 address)
{
	return (hash ^ address) * 0x5851f42dU;
}

/* A half-open range of addresses. */
struct code_range {
	__u64 start;
	__u64 end;
};

/*
 * The step table gives, for a return address on the stack, the way to the next one. A cell is the
 * address shifted left by STEP_BITS, with the step below it; the bits shifted out are the same for
 * all kernel code.
 */
#define STEP_CELLS  (1U << 16)
#define STEP_PROBES 4
#define STEP_BITS   16
#define STEP_MASK   ((1ULL << STEP_BITS) - 1)

struct step_table {
	__u64 cells[STEP_CELLS];
};

/*
 * The next return address is `words` above this one or, with STEP_BY_POINTER, above where the frame
 * pointer points. The function keeps its caller's frame pointer `saved` words under that, or for 0
 * leaves it in the register.
 */
#define STEP(words, saved) ((words) | (saved) << 10)
#define STEP_WORDS(step)   ((step)&0x3ff)
#define STEP_SAVED(step)   ((step) >> 10 & 7)
#define STEP_BY_POINTER	   0x8000
/* For a lock's caller, where nothing beyond it is wanted. This step leads out of any window. */
#define STEP_LAST (0x4000 | STEP(0x3ff, 0))

#define USER_WINDOW_WORDS 1024
#define WINDOW_WORDS	  256
#define WINDOW_BELOW	  7 /* words under the first return address, for a saved frame pointer */

static inline __u32 step_cell(__u64 address, __u32 probe)
{
	return (((__u32)address * 0x9e3779b1U >> 16) + probe) & (STEP_CELLS - 1);
}

/* Raw stack words next to the unwinder's result for them, from which the shortcut is calibrated. */
#define SAMPLE_WORDS  256
#define SAMPLE_BELOW  32 /* of them are under the handler's context */
#define SAMPLE_FRAMES 16
#define SAMPLE_NONE   0ULL
#define SAMPLE_WANTED 1ULL
#define SAMPLE_TAKING 2ULL
#define SAMPLE_READY  3ULL

struct stack_sample {
	__u64 state;
	__u32 nr_words;
	__u32 nr_frames;
	__u64 frames[SAMPLE_FRAMES];
	__u64 base; /* the address of the first word */
	__u64 words[SAMPLE_WORDS];
};

/*
 * probe_control.shortcut: 0 while off, else where the walk starts. The handler's own return address
 * is `anchor` words under its context, with the frame pointer that it was called with under that.
 * Nothing above the context is at a fixed distance: compilers realign some frames at run time.
 */
#define SHORTCUT(lead, anchor) ((__u32)(lead) << 16 | (__u32)(anchor))
#define SHORTCUT_ANCHOR(word)  ((word)&0xffff)
/* The unwinder gives this many frames before that one: the handler's own, so always the same. */
#define SHORTCUT_LEAD(word) ((word) >> 16)
#define MAX_LEAD	    3

struct probe_counters {
	__u64 no_slot;	  /* waits dropped because every slot in reach was taken */
	__u64 reentered;  /* events that a handler was too busy for, or never got */
	__u64 unwinds;	  /* stacks that came from the kernel's unwinder */
	__u64 shortcuts;  /* stacks that came from the shortcut */
	__u64 checked;	  /* shortcuts that were also unwound */
	__u64 wrong;	  /* of those, the ones that differed */
	__u64 recognised; /* user stacks that needed no copy */
	__u64 untimed;	  /* sleeps that are no waits, and that there was no room to time */
};

/* What a sleep is for, while a handler works that out. */
struct sleep_reason {
	__u64 lock;
	__u64 entry; /* the sleeper's place in a wait queue, on its own stack, or 0 */
	__u64 node;  /* how far a walk of that queue has come */
	__u32 type;  /* LOCK_UNKNOWN if it is no wait */
	__u32 home;  /* HOME_TYPE, or HOME_UNKNOWN if the lock's memory must be looked up */
};

/* Handlers that can cut in on each other have a struct cpu_state each, on every CPU. */
enum handlers {
	HANDLERS_OF_LOCKS,
	HANDLERS_OF_SCHEDULER,
	HANDLERS_OF_RELEASES, /* from here on they never add to a row, and only holders need them */
	HANDLERS_OF_SPIN_RELEASES,
	HANDLERS_OF_TIMERS,
	NR_HANDLERS,
};

/* Work that each CPU does only so often, because it costs far more than the event that it is for.
 */
enum ration {
	RATION_OF_SLEEPS, /* copies of user stacks that were not recognised */
	RATION_OF_PREEMPTIONS,
	RATION_OF_KERNEL_STACKS,
	RATION_OF_SAMPLES,
	NR_RATIONS,
};

/*
 * A CPU's own memory, for one enum handlers. Loop state lives here and
 * not on the BPF stack because verifiers before Linux 6.7 follow a bpf_loop() callback only once,
 * and would drop branches that depend on what an earlier turn stored.
 */
struct cpu_state {
	__u64 sequence; /* a seqcount: odd while a handler may open a wait */
	__u64 epoch;	/* counts begins in task context; each proves no interrupt is waiting */
	struct probe_counters counters;

	__u64 begin_context;
	__u64 displaced; /* the state of a slot before it was claimed */
	__u64 stack_top;
	__u64 cursor; /* where the walk's next return address is */
	__u64 frame_pointer;
	__u64 hash;
	__u32 found; /* the result of a table search: an index plus one */
	__u32 created;
	__u8 generation;
	__u8 stack_generation;
	__u16 last_step;
	__u16 nr_frames;
	__u8 was_walked; /* `frames` is the shortcut's work, and complete */
	__u8 is_wanted;
	__u32 last_stack;    /* the latest walk's result */
	__u32 stack_repeats; /* and whether that of the one before was the same */
	__u32 first_row;     /* of its cache; lockstat sets this */
	__u32 twin_done;     /* see bpf/feeds/twins.bpf.h */
	struct sleep_reason sleep;
	__u64 scratch;
	__u64 rationed_until[NR_RATIONS];
	__u64 pad[CACHE_LINE / 8 - NR_RATIONS - 1];

	__u64 frames[MAX_FRAMES];
	union {
		__u64 window[WINDOW_WORDS]; /* a copy of the part of a stack that is being walked */
		__u64 user_window[USER_WINDOW_WORDS]; /* or that recipes are being tried on */
	};
};

/* How tasks are put in scope by the task bitmap. */
enum task_scope {
	SCOPE_ALL_TASKS,
	SCOPE_THREADS,
	SCOPE_PROCESSES,
	SCOPE_DESCENDANTS,
};

/* Which waits are sent one by one for a timeline, though no holder is to be found for them. */
enum singles {
	SINGLES_NONE,
	SINGLES_LONG, /* from SHORTEST_SINGLE_SPIN up */
	SINGLES_ALL,
};

/* Fixed before loading, so that the verifier removes the code for whatever is off. */
struct probe_config {
	__u32 nr_cpus;
	__u32 slot_mask; /* the sleep table has as many lines as there are slots */
	__u32 index_mask;
	__u32 max_entries; /* shared rows in a generation, and stacks */
	__u32 key_words;   /* what rows are told apart by */
	__u32 slot_words;  /* those, and what else lockstat wants to know of single waits */
	__u16 holders;
	__u16 intervals;      /* the stack table then has two generations too */
	__u32 stack_depth;    /* 0: no stacks */
	__u16 reads_in_place; /* the kernel lets the probe read its memory without a helper */
	__u16 page_shift;
	__u16 row_stacks;     /* every wait takes one, and not only those whose origin needs it */
	__u16 lock_instances; /* locks that have an origin are told apart by address too */
	__u32 audit_mask;     /* a shortcut is checked when its number has none of these bits */
	__u32 task_scope;     /* enum task_scope */
	__u32 nr_cgroups;
	__u32 nr_locks;
	__u32 nr_ranges;
	__u32 types;	    /* a bit for each enum lock_type that is wanted, and TYPE_MUTEX_SPIN */
	__u32 sources;	    /* a bit for each enum source_id that is in use */
	__u16 user_stacks;  /* for kernel lock waits */
	__u16 user_locks;   /* lockstat needs each user wait's lock, so none is summed in a row */
	__u16 carries;	    /* some waits are left in their slots: see SLOT_CARRIED */
	__u16 singles;	    /* enum singles; only with `holders` */
	__u16 cache_mask;   /* one less than the number of rows in a cache */
	__u16 short_stacks; /* the shortcut may stop at the lock's caller: see STEP_LAST */
	__u16 causes;	    /* the states of threads are followed */
	__u16 places;	    /* with their stacks */
	__u16 spares_spinners; /* `user_stacks` is not for the locks that only spin */
	__u16 hand_offs;       /* user locks whose waiters each have a futex are to be found */
	__u32 held_types;      /* those whose waits are split among their holders */
	__u32 sample_period;   /* in nanoseconds, on each CPU */
	__u64 min_wait;
	__u8 type_of_flags[LOCK_FLAG_VALUES];
	__u64 locks[MAX_LOCK_FILTERS];
	struct scope_test scope;
	struct comm comms[MAX_COMM_FILTERS];
};

#define USES_SOURCE(config, id) ((config).sources >> (id)&1)

/* The first struct cpu_state is the iterator's. All but those for releases have a cache of rows. */
#define CPU_STATE(config, handlers, cpu) (1 + (handlers) * (config).nr_cpus + (cpu))
#define NR_CACHES(config)		 CPU_STATE(config, HANDLERS_OF_RELEASES, 0)

/* In one generation: where the shared rows start, and then how many rows there are in all. */
#define FIRST_SHARED_ROW(config) (OVERFLOW_ROWS + NR_CACHES(config) * ((config).cache_mask + 1))
#define GENERATION_ROWS(config)	 (FIRST_SHARED_ROW(config) + (config).max_entries)

/* The kernel's functions that a sleeper's stack is searched for. */
enum landmark {
	WAKES_AND_REMOVES, /* these three are the wake functions of wait queue entries */
	WAKES_FOLIO_WAITER,
	WAKES_BIT_WAITER,
	SLEEPS_FOR_MUTEX, /* and these two call the scheduler */
	SLEEPS_FOR_SEMAPHORE,
	NR_LANDMARKS,
};

#define PLAIN_RANGES   3
#define DISK_ENDS      64
#define MAX_ANNOUNCERS 8

/* A build of PostgreSQL, which announces what it waits for: see util/runtime/postgres.h. */
struct announcer {
	__u64 code_bytes; /* by which its processes are known; 0 ends the list */
	__u64 pointer;	  /* from the start of its code to the pointer to its wait event */
};

/* The top byte of a wait event. */
#define EVENT_CLASS(event) ((event) >> 24)
#define EVENT_LWLOCK	   1
#define EVENT_LOCK	   3
#define EVENT_BUFFER_PIN   4

/* What changes during a run. The first cache line is read on every wait and seldom written. */
struct probe_control {
	__u32 enabled;
	__u32 generation;
	__u32 shortcut;
	__u32 exec_pid; /* this process comes into scope when it calls exec */
	__u32 ns_level; /* lockstat's PID namespace */
	__u32 stack_size;
	__u64 ns;
	__u64 lead[MAX_LEAD];
	__u32 stack_generation;
	__u32 pad;

	__u64 rows_used[GENERATIONS]; /* these may overshoot max_entries */
	__u64 stacks_used[GENERATIONS];
	__u64 pad2[4];

	struct stack_sample sample;
	__u64 cgroups[MAX_CGROUP_FILTERS]; /* the ids of those in ls_cgroups */
	__u64 peeked;
	__u64 known_function;
	__u64 own_task, own_stack;		      /* lockstat's, in the kernel */
	struct code_range plain_memory[PLAIN_RANGES]; /* see is_plain_memory() */
	struct task_ref found_owner;
	__u64 unknown_zero; /* starts a value that the verifier must not take as constant */
	__u64 landmarks[NR_LANDMARKS]; /* their addresses, or 0 */
	char symbol[32];	       /* for ls_find_symbol */
	__u64 clock_offset;	       /* of lockstat's time namespace */
	__u64 boot_ahead;	       /* CLOCK_BOOTTIME less the handlers' clock */
	__u64 disk_ends[DISK_ENDS];    /* see waited_for_disk() */
	struct announcer announcers[MAX_ANNOUNCERS];
	__u64 since; /* when the run began, or 0 to have the iterator find owners */
};

_Static_assert(KEY_WORDS <= 32, "key_words has a bit for each");
_Static_assert(sizeof(struct row) % CACHE_LINE == 0, "rows share no cache line");
_Static_assert(sizeof(struct slot) % CACHE_LINE == 0, "slots share no cache line");
_Static_assert(sizeof(struct cpu_state) % CACHE_LINE == 0, "CPUs share no cache line");
_Static_assert(__builtin_offsetof(struct probe_control, rows_used) == CACHE_LINE,
	       "the counters start a cache line");

END_SHARED_STRUCTS

#endif
