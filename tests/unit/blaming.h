/* Telling the sinks a story of waits, releases and states, and asking who was blamed. Times are in
 * ms. */
#ifndef TESTS_UNIT_BLAMING_H
#define TESTS_UNIT_BLAMING_H

#include "tests/unit/support.h"
#include "util/wait/sinks.h"

#define LOCK 7
/* Code is known by a number from 1. */
#define NO_CODE	  0
#define ANY_CODE  UINT64_MAX
#define ANY_CAUSE NR_CAUSES

extern struct sinks sinks;

/* Fixtures. All detail is wanted, and the waits are for a mutex unless they say otherwise. */
void blaming_start(void);
void blaming_free(void);

struct story {
	uint32_t thread;
	uint64_t start, end;
	enum lock_type type;
	uint64_t lock; /* 0 for LOCK */
	uint64_t at;   /* the waiter's code */
	enum wait_end how;
	uint32_t owner;
	uint64_t woken; /* 0 if nobody woke it */
	uint32_t by;
	uint64_t by_code;
};

#define waited(...) tell_wait((struct story){ .thread = __VA_ARGS__ })
void tell_wait(struct story story);
/* These two are for kernel locks. The first is a release that wakes nobody, like an mmap_lock's. */
void released(uint64_t lock, uint64_t time, uint64_t code);
void seen(uint64_t lock, uint64_t time, uint32_t owner, uint64_t code);
void became(uint32_t thread, uint64_t time, enum state_event event, enum thread_state state,
	    uint32_t switches, uint64_t code);

/* It settles first. The holder is that at the root of each chain. */
struct figures charged(uint64_t holder, enum cause cause);
uint64_t charged_at(uint64_t place);
#define assert_charged(holder, cause, ms) \
	ck_assert_uint_eq(charged(holder, cause).total, (ms)*NS_PER_MS)

#endif
