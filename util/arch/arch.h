/*
 * What lockstat needs of an architecture. Kernel locks work on any. To trace user code and holders,
 * a port:
 *
 *  1. writes bpf/arch/NAME.bpf.h and NAME_types.h like the x86 ones, and has the probes use them;
 *  2. writes NAME.h here with what x86.h has, and sets ARCH_TRACES_USER_CODE;
 *  3. finds a function's jumps, as x86_code.c does, so that the C library's tail calls are known;
 *  4. finds the frames of code that has no unwind table, as x86_frames.c does;
 *  5. unwinds a sleeping task's kernel stack, as x86_sleeper.c does.
 *
 * The x86 files compile anywhere, and also serve for perf.data that was recorded on x86.
 */
#ifndef UTIL_ARCH_ARCH_H
#define UTIL_ARCH_ARCH_H

#include "util/arch/x86.h"
#include "util/base/text.h"

#ifdef __x86_64__
#define ARCH_TRACES_USER_CODE true
#define ARCH_STORES_IN_ORDER  true /* other CPUs see one's stores in the order that it made them */
#else
#define ARCH_TRACES_USER_CODE false
#define ARCH_STORES_IN_ORDER  false
#endif

#define ARCH_LACKS_USER_CODE \
	"user locks, user stacks and holders are traced on x86-64 alone: leave out -u, --user-stacks, -a ucaller and -a holder"

/* Whether a kernel function is where an interrupt or a fault enters, on x86 or on arm64. */
static inline bool arch_is_entry_code(const char *function)
{
	return text_starts_with(function, "asm_") ||
	       (text_starts_with(function, "el1h_64_") && !text_ends_with(function, "_handler"));
}

/* The same for an interrupt alone, and not a fault. */
static inline bool arch_is_interrupt_entry(const char *function)
{
	return arch_is_entry_code(function) && !text_starts_with(function, "asm_exc_") &&
	       !text_ends_with(function, "_sync");
}

#endif
