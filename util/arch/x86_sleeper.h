/*
 * Unwinding a copy of a sleeping x86 task's kernel stack, by the kernel's ORC tables or, if
 * it has none, by frame pointers. BPF can ask the kernel to do that only from Linux 6.2 on.
 */
#ifndef UTIL_ARCH_X86_SLEEPER_H
#define UTIL_ARCH_X86_SLEEPER_H

#include "util/arch/x86_orc.h"

struct sleeper_copy {
	const uint64_t *words; /* from the task's saved stack pointer upwards */
	size_t nr;
	uint64_t sp;
};

struct sleepers;

/* It keeps both arguments. With no probe, it goes by frame pointers. */
struct sleepers *sleepers_new(struct probe *probe, const struct ksyms *ksyms);
void sleepers_free(struct sleepers *sleepers);

/*
 * Fills in up to `room` return addresses, and returns how many. The first is the scheduler's or,
 * for a task that an interrupt preempted, that interrupt's.
 */
size_t sleepers_unwind(struct sleepers *sleepers, const struct sleeper_copy *copy, uint64_t *frames,
		       size_t room, bool *truncated);

#endif
