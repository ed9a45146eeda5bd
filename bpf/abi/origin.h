/*
 * What a struct lock_origin means, and what the probe must know of the kernel's memory to fill one
 * in. lockstat works that out from BTF before it attaches, because some of these types come and go
 * between kernels, and with libbpf 1.1 a CO-RE access to a missing type needs CAP_SYS_ADMIN.
 */
#ifndef BPF_ABI_ORIGIN_H
#define BPF_ABI_ORIGIN_H

#include "bpf/abi/tables.h"

BEGIN_SHARED_STRUCTS

/* lock_origin.home is one of these, or else the address of a slab cache. */
enum home {
	HOME_UNKNOWN, /* only the lock's address can tell */
	HOME_TASK,    /* the waiter's own task_struct, and then what that points to */
	HOME_MM,
	HOME_FILES,
	HOME_SIGHAND,
	HOME_SIGNAL,
	HOME_FS,
	HOME_PAGE, /* a struct page, whose only lock is a page table's */
	HOME_TYPE, /* the type of the lock says what it is in; `stack` may hold a socket's ends */
	NR_HOMES,
};

/* lock_origin.offset is the lock's place in its object, with these above it for a slab cache. */
#define ORIGIN_OFFSET_MASK ((1U << 18) - 1)
#define ORIGIN_SHARED	   (1U << 18) /* the cache holds objects of several types */
#define ORIGIN_CHECK_MASK  (~0U << 19)

/* A cache can be destroyed, and another made at its address, before lockstat reads its name. */
static inline __u32 origin_check(__u64 name_address, __u64 name_start, __u32 size)
{
	__u64 mixed = (name_address * 0x9e3779b97f4a7c15ULL + name_start) * 0xd6e8feb86659fd93ULL;

	return (__u32)((mixed + size) * 0x9e3779b97f4a7c15ULL >> 32) & ORIGIN_CHECK_MASK;
}

#define RUN_QUEUE_CELLS 1024

SHARED_RULE __u32 run_queue_cell(__u64 lock)
{
	return (__u32)(lock * 0x9e3779b97f4a7c15ULL >> 54) % RUN_QUEUE_CELLS;
}

struct memory_layout {
	__u64 direct_start; /* the direct map, where slabs are */
	__u64 direct_size;  /* 0: slabs are not looked for */
	__u64 pages_start;  /* its array of struct page */
	__u64 pages_size;
	__u32 page_struct_size;
	__u32 slab_mask; /* a slab's first page has slab_value in these bits of page_kind */
	__u32 slab_value;
	__u32 home_sizes[HOME_TYPE];

	/* The offsets of members of struct page or struct slab, and of struct kmem_cache. */
	__u32 page_head;
	__u32 page_kind;
	__u32 slab_cache;
	__u32 slab_objects;
	__u32 cache_size;
	__u32 cache_left_pad;
	__u32 cache_refcount;
	__u32 cache_name;

	__u32 globals_need_callers; /* because they have no symbols */

	/* The commonest locks, which their addresses name. A missing one only costs more. */
	__u64 run_queues[RUN_QUEUE_CELLS];
};

/* A socket's addresses. They are kept in the stack table, as if they were frames. */
struct socket_ends {
	__u16 family;
	__u16 protocol;
	__u16 ports[2]; /* the local one first, and both in the machine's byte order */
	__u64 addresses[2][2];
};

/* What ls_locate tells lockstat. */
struct location {
	__u64 percpu;		   /* where one per-CPU variable is on the CPU asked about */
	struct lock_origin origin; /* of the address asked about, if it is in a slab */
};

END_SHARED_STRUCTS

#endif
