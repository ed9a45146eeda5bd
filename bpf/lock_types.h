/*
 * The rules that the probes and the rest of lockstat must apply alike: which type of lock a
 * tracepoint's flags mean, and which histogram bucket a wait falls in.
 */
#ifndef BPF_LOCK_TYPES_H
#define BPF_LOCK_TYPES_H

#ifndef __bpf__
#include <linux/types.h>
#endif

/* The flags of lock:contention_begin. */
#define LOCK_F_SPIN	 1U
#define LOCK_F_READ	 2U
#define LOCK_F_WRITE	 4U
#define LOCK_F_RT	 8U
#define LOCK_F_PERCPU	 16U
#define LOCK_F_MUTEX	 32U
#define LOCK_FLAG_VALUES 64

enum lock_type {
	LOCK_UNKNOWN,
	LOCK_SEMAPHORE,
	LOCK_SPINLOCK,
	LOCK_RWLOCK_READ,
	LOCK_RWLOCK_WRITE,
	LOCK_RWSEM_READ,
	LOCK_RWSEM_WRITE,
	LOCK_RT_MUTEX,
	LOCK_RT_READ,
	LOCK_RT_WRITE,
	LOCK_PERCPU_READ,
	LOCK_PERCPU_WRITE,
	LOCK_MUTEX,
	NR_KERNEL_LOCK_TYPES,

	LOCK_FUTEX = NR_KERNEL_LOCK_TYPES, /* a user lock that is none of those below */
	LOCK_PTHREAD_MUTEX,
	LOCK_PTHREAD_READ,
	LOCK_PTHREAD_WRITE,
	LOCK_LIBC,

	LOCK_CONDVAR, /* from here on, waiting is being idle rather than contending */
	LOCK_USER_SEMAPHORE,
	LOCK_BARRIER,
	LOCK_JOIN,
	NR_LOCK_TYPES,
};

/* A set of types has a bit for each, and this one for mutex waits that never slept. */
#define TYPE_BIT(type)	(1U << (type))
#define TYPE_MUTEX_SPIN (1U << 31)
#define TYPES_KERNEL	(TYPE_BIT(NR_KERNEL_LOCK_TYPES) - 1)
#define TYPES_USER	(TYPE_BIT(NR_LOCK_TYPES) - TYPE_BIT(LOCK_FUTEX))
/* The kernel's locks that say who holds them. */
#define TYPES_OWNED                                                                      \
	(TYPE_BIT(LOCK_MUTEX) | TYPE_BIT(LOCK_RWSEM_READ) | TYPE_BIT(LOCK_RWSEM_WRITE) | \
	 TYPE_BIT(LOCK_RT_MUTEX) | TYPE_BIT(LOCK_RT_READ) | TYPE_BIT(LOCK_RT_WRITE))
#define TYPES_IDLE (TYPE_BIT(NR_LOCK_TYPES) - TYPE_BIT(LOCK_CONDVAR))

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
