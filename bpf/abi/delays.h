/* What lockstat and the probe of -J share. */
#ifndef BPF_ABI_DELAYS_H
#define BPF_ABI_DELAYS_H

#include "bpf/abi/tables.h"

BEGIN_SHARED_STRUCTS

#define MAX_DELAYS    16
#define LONGEST_DELAY 10000000ULL

/* In place of an address: the mmap_lock of whichever process has waited. */
#define OWN_MMAP_LOCK 1ULL

struct delay {
	__u64 lock; /* 0 ends the list */
	__u64 ns;
	__u64 period, spent; /* the time that it has taken in the current period */
	__u64 made, skipped;
};

struct delay_table {
	struct delay delays[MAX_DELAYS];
};

END_SHARED_STRUCTS

#endif
