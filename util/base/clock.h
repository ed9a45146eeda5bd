/* The clock that the probes also read. */
#ifndef UTIL_BASE_CLOCK_H
#define UTIL_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S  UINT64_C(1000000000)

static inline uint64_t clock_ns_of(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

/* With these arguments no call below can fail, though a signal cuts a sleep short. */
static inline uint64_t clock_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return clock_ns_of(now);
}

static inline uint64_t clock_time_of_day(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return clock_ns_of(now);
}

static inline struct timespec clock_span(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };
}

static inline void clock_sleep(uint64_t ns)
{
	struct timespec span = clock_span(ns);

	nanosleep(&span, NULL);
}

#endif
