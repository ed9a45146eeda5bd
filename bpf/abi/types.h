/*
 * The tables of sources and of lock types, and the rules that the probes and the rest of lockstat
 * must apply alike: which type a tracepoint's flags mean, and which bucket a wait falls in.
 */
#ifndef BPF_ABI_TYPES_H
#define BPF_ABI_TYPES_H

#ifdef __bpf__
#include "bpf/core/vmlinux.h"
/* Linux 6.1 refuses some of the ways that a compiler lays out a loop, so none is left to it. */
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#include <linux/types.h>
#include <stdbool.h>
#define UNROLLED
#endif

#if __SIZEOF_POINTER__ != 8 || __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "lockstat reads a kernel's memory as 64-bit little-endian words, and builds for no other"
#endif

/* The structs between these two have no holes, so both compilers lay them out alike. */
#define BEGIN_SHARED_STRUCTS \
	_Pragma("GCC diagnostic push") _Pragma("GCC diagnostic error \"-Wpadded\"")
#define END_SHARED_STRUCTS _Pragma("GCC diagnostic pop")

#define SHARED_RULE static inline __attribute__((always_inline))

/* The flags of lock:contention_begin. */
#define LOCK_F_SPIN	 1U
#define LOCK_F_READ	 2U
#define LOCK_F_WRITE	 4U
#define LOCK_F_RT	 8U
#define LOCK_F_PERCPU	 16U
#define LOCK_F_MUTEX	 32U
#define LOCK_FLAG_VALUES 64

/*
 * A source of waits has its handlers in bpf/sources/, and the struct wait_source named here in
 * util/live/sources/. It is used when one of its types is wanted. The last has no types of its own:
 * it finds the waits that began before the run.
 */
#define SOURCES(ROW)                              \
	ROW(SOURCE_CONTENTION, contention_source) \
	ROW(SOURCE_SLEEPS, sleeps_source)         \
	ROW(SOURCE_USER, user_source)             \
	ROW(SOURCE_BLOCKED, blocked_source)

enum type_trait {
	IS_USER = 1,	/* its space is "user", and not "kernel" */
	IS_IDLE = 2,	/* waiting for it is being idle rather than contending */
	HAS_OWNER = 4,	/* the kernel's struct says who holds it */
	ONLY_SPINS = 8, /* its slow path takes no other lock, so only an interrupt can */
	HAS_WAKER = 16, /* the code that wakes a waiter is the holder, releasing the lock */
	IS_LATER = 32,	/* a profile without meta.types saw little or none of its waiting */
	IS_UNSURE = 64, /* programs use it both for locks and to wait for work */
};

/*
 * A row has a type's name, its side of a reader-writer lock, and another name that perf takes; its
 * source and traits; and the kernel's struct, with how many bytes at its start are zero when nobody
 * holds or wants it. A lock's ":W" row follows its ":R" row. `arg` is only passed on.
 *
 * "sleep" has a row for each space. A program's is a nap, or a wait that PostgreSQL has announced.
 */
/* clang-format off */
#define LOCK_TYPES(ROW, arg) \
	ROW(LOCK_UNKNOWN, "unknown", "", "", SOURCE_CONTENTION, 0, NULL, 0, arg) \
	ROW(LOCK_MUTEX, "mutex", "", "", SOURCE_CONTENTION, HAS_OWNER, "mutex", 8, arg) \
	ROW(LOCK_SPINLOCK, "spinlock", "", "", SOURCE_CONTENTION, ONLY_SPINS, "qspinlock", 4, arg) \
	ROW(LOCK_RWSEM_READ, "rwsem", ":R", "", SOURCE_CONTENTION, HAS_OWNER, "rw_semaphore", 8, arg) \
	ROW(LOCK_RWSEM_WRITE, "rwsem", ":W", "", SOURCE_CONTENTION, HAS_OWNER, "rw_semaphore", 8, arg) \
	ROW(LOCK_RWLOCK_READ, "rwlock", ":R", "", SOURCE_CONTENTION, ONLY_SPINS, "qrwlock", 8, arg) \
	ROW(LOCK_RWLOCK_WRITE, "rwlock", ":W", "", SOURCE_CONTENTION, ONLY_SPINS, "qrwlock", 8, arg) \
	ROW(LOCK_SEMAPHORE, "semaphore", "", "", SOURCE_CONTENTION, 0, "semaphore", 0, arg) \
	ROW(LOCK_RT_MUTEX, "rt-mutex", "", "rtmutex", SOURCE_CONTENTION, HAS_OWNER, "rt_mutex_base", 0, arg) \
	ROW(LOCK_RT_READ, "rwlock-rt", ":R", "", SOURCE_CONTENTION, HAS_OWNER, "rwbase_rt", 0, arg) \
	ROW(LOCK_RT_WRITE, "rwlock-rt", ":W", "", SOURCE_CONTENTION, HAS_OWNER, "rwbase_rt", 0, arg) \
	ROW(LOCK_PERCPU_READ, "pcpu-sem", ":R", "percpu-rwsem", SOURCE_CONTENTION, 0, "percpu_rw_semaphore", 0, arg) \
	ROW(LOCK_PERCPU_WRITE, "pcpu-sem", ":W", "percpu-rwsem", SOURCE_CONTENTION, IS_LATER, "percpu_rw_semaphore", 0, arg) \
	ROW(LOCK_PTHREAD_MUTEX, "pthread-mutex", "", "", SOURCE_USER, IS_USER, NULL, 0, arg) \
	ROW(LOCK_PTHREAD_READ, "pthread-rwlock", ":R", "", SOURCE_USER, IS_USER, NULL, 0, arg) \
	ROW(LOCK_PTHREAD_WRITE, "pthread-rwlock", ":W", "", SOURCE_USER, IS_USER, NULL, 0, arg) \
	ROW(LOCK_LIBC, "libc-lock", "", "", SOURCE_USER, IS_USER, NULL, 0, arg) \
	ROW(LOCK_FUTEX, "futex", "", "", SOURCE_USER, IS_USER, NULL, 0, arg) \
	ROW(LOCK_CONDVAR, "condvar", "", "", SOURCE_USER, IS_USER | IS_UNSURE | IS_LATER, NULL, 0, arg) \
	ROW(LOCK_USER_SEMAPHORE, "sem", "", "", SOURCE_USER, IS_USER | IS_UNSURE | IS_LATER, NULL, 0, arg) \
	ROW(LOCK_BARRIER, "barrier", "", "", SOURCE_USER, IS_USER | IS_IDLE, NULL, 0, arg) \
	ROW(LOCK_JOIN, "join", "", "", SOURCE_USER, IS_USER | IS_IDLE, NULL, 0, arg) \
	ROW(LOCK_FILE, "file-lock", "", "", SOURCE_USER, IS_USER | IS_LATER, NULL, 0, arg) \
	ROW(LOCK_SYSV, "sysv-sem", "", "", SOURCE_USER, IS_USER | IS_LATER, NULL, 0, arg) \
	ROW(LOCK_SOCKET, "socket-lock", "", "", SOURCE_SLEEPS, HAS_WAKER | IS_LATER, NULL, 0, arg) \
	ROW(LOCK_FOLIO, "folio-lock", "", "", SOURCE_SLEEPS, HAS_WAKER | IS_LATER, NULL, 0, arg) \
	ROW(LOCK_BIT, "bit-lock", "", "", SOURCE_SLEEPS, HAS_WAKER | IS_LATER, NULL, 0, arg) \
	ROW(LOCK_VMA, "vma-lock", "", "", SOURCE_SLEEPS, HAS_WAKER | IS_LATER, NULL, 0, arg) \
	ROW(LOCK_SLEEP, "sleep", "", "", SOURCE_SLEEPS, IS_UNSURE | IS_LATER, NULL, 0, arg) \
	ROW(LOCK_USER_SLEEP, "sleep", "", "", SOURCE_USER, IS_USER | IS_LATER, NULL, 0, arg)
/* clang-format on */

#define ROW_ID(id, ...) id,

enum source_id {
	SOURCES(ROW_ID) NR_SOURCES
};

enum lock_type {
	LOCK_TYPES(ROW_ID, 0) NR_LOCK_TYPES
};

#define BIT_IF_TRAIT(id, name, side, alias, source, traits, type, zeros, trait) \
	| (!!((traits) & (trait)) << (id))

enum {
	USER_BITS = 0 LOCK_TYPES(BIT_IF_TRAIT, IS_USER),
	IDLE_BITS = 0 LOCK_TYPES(BIT_IF_TRAIT, IS_IDLE),
	OWNED_BITS = 0 LOCK_TYPES(BIT_IF_TRAIT, HAS_OWNER),
	SPINNING_BITS = 0 LOCK_TYPES(BIT_IF_TRAIT, ONLY_SPINS),
	WOKEN_BITS = 0 LOCK_TYPES(BIT_IF_TRAIT, HAS_WAKER | IS_USER),
	UNSURE_BITS = 0 LOCK_TYPES(BIT_IF_TRAIT, IS_UNSURE),
	LATER_BITS = 0 LOCK_TYPES(BIT_IF_TRAIT, IS_LATER),
};

/* A set of types has a bit for each, and the last bit for mutex waits that never slept. */
#define TYPE_BIT(type)	(1U << (type))
#define TYPE_MUTEX_SPIN (1U << 31)
#define TYPES_ALL	(TYPE_BIT(NR_LOCK_TYPES) - 1)
#define TYPES_USER	((__u32)USER_BITS)
#define TYPES_KERNEL	(TYPES_ALL & ~TYPES_USER)
#define TYPES_IDLE	((__u32)IDLE_BITS)
#define TYPES_OWNED	((__u32)OWNED_BITS)
#define TYPES_SPINNING	((__u32)SPINNING_BITS)
#define TYPES_WOKEN	((__u32)WOKEN_BITS)
#define TYPES_UNSURE	((__u32)UNSURE_BITS)
#define TYPES_LATER	((__u32)LATER_BITS)
#define TYPES_FUTEX \
	(TYPES_USER & ~(TYPE_BIT(LOCK_FILE) | TYPE_BIT(LOCK_SYSV) | TYPE_BIT(LOCK_USER_SLEEP)))
/* Those whose waiters sleep inside a wait that the tracepoints time. */
#define TYPES_QUEUED                                                           \
	(TYPES_OWNED | TYPE_BIT(LOCK_SEMAPHORE) | TYPE_BIT(LOCK_PERCPU_READ) | \
	 TYPE_BIT(LOCK_PERCPU_WRITE))
/* Those whose waits can be split among their holders on any kernel. */
#define TYPES_HELD (TYPES_QUEUED | TYPES_WOKEN)

_Static_assert(NR_LOCK_TYPES <= 31, "a set of types has no room for another");

static inline enum lock_type lock_type_of_flags(__u32 flags)
{
	switch (flags) {
	case 0:
		return LOCK_SEMAPHORE;
	case LOCK_F_SPIN:
		return LOCK_SPINLOCK;
	case LOCK_F_SPIN | LOCK_F_READ:
		return LOCK_RWLOCK_READ;
	case LOCK_F_SPIN | LOCK_F_WRITE:
		return LOCK_RWLOCK_WRITE;
	case LOCK_F_READ:
		return LOCK_RWSEM_READ;
	case LOCK_F_WRITE:
		return LOCK_RWSEM_WRITE;
	case LOCK_F_RT:
		return LOCK_RT_MUTEX;
	case LOCK_F_RT | LOCK_F_READ:
		return LOCK_RT_READ;
	case LOCK_F_RT | LOCK_F_WRITE:
		return LOCK_RT_WRITE;
	case LOCK_F_PERCPU | LOCK_F_READ:
		return LOCK_PERCPU_READ;
	case LOCK_F_PERCPU | LOCK_F_WRITE:
		return LOCK_PERCPU_WRITE;
	case LOCK_F_MUTEX:
	case LOCK_F_MUTEX | LOCK_F_SPIN:
		return LOCK_MUTEX;
	default:
		return LOCK_UNKNOWN;
	}
}

/* Eight buckets to each doubling. Waits under 16 ns get a bucket each. */
#define HISTOGRAM_BUCKETS 496

static inline __u32 histogram_bucket(__u64 ns)
{
	__u32 shift = 0;

	/* Halve the search each turn: BPF has no instruction that counts leading zeros. */
	for (__u32 bits = 32; bits >= 16; bits /= 2) {
		if (ns >> bits > 7) {
			ns >>= bits;
			shift += bits;
		}
	}
	/* No CPU predicts the rest, so the top bit of a difference stands in for the branch. */
	for (__u32 bits = 8; bits; bits /= 2) {
		__u64 move = 7 - (ns >> bits);

		__asm__("" : "+r"(move)); /* or the compiler brings the branch back */
		move = (move >> 63) * bits;
		ns >>= move;
		shift += (__u32)move;
	}
	return shift * 8 + (__u32)ns;
}

#endif
