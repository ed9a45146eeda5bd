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

/*
 * Each delay makes more tasks wait, and each of those is delayed in turn, perhaps while other CPUs
 * spin with interrupts off. So a lock is left alone for a tenth of each period of about a second,
 * in which its queue can empty long before any watchdog of the kernel's fires.
 */
#define PERIOD_BITS	 30
#define MOST_OF_A_PERIOD ((1ULL << PERIOD_BITS) / 10 * 9)

/*
 * Counts a delay as made or as skipped, and returns whether it is to be made. Readers of a lock can
 * race here, which may blur the start of a period and nothing else.
 */
static inline __attribute__((always_inline)) bool delay_take_turn(struct delay *delay, __u64 now)
{
	bool is_allowed;

	if (delay->period != now >> PERIOD_BITS) {
		delay->period = now >> PERIOD_BITS;
		delay->spent = 0;
	}
	is_allowed = delay->ns <= LONGEST_DELAY &&
		     __sync_add_and_fetch(&delay->spent, delay->ns) <= MOST_OF_A_PERIOD;
	__sync_fetch_and_add(is_allowed ? &delay->made : &delay->skipped, 1);
	return is_allowed;
}

#endif
