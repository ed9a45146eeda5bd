/*
 * Unwinding a copy of a sleeping x86 task's kernel stack, by the kernel's ORC tables or, if it has
 * none or there is no probe to read them with, by frame pointers. struct arch describes the
 * function.
 */
#ifndef UTIL_ARCH_X86_SLEEPER_H
#define UTIL_ARCH_X86_SLEEPER_H

#include "util/arch/arch.h"

size_t x86_unwind_sleeper(struct sleepers *sleepers, const struct sleeper_copy *copy,
			  uint64_t *frames, size_t room, bool *truncated);

#endif
