/* A real program that blocks in a chosen way, and what the probes would capture of it. */
#ifndef TESTS_UNIT_WAITER_H
#define TESTS_UNIT_WAITER_H

#include <linux/futex.h>

#include "tests/unit/support.h"
#include "util/arch/ports.h"
#include "util/runtime/futex_kind.h"

#define WAITER_RUNS_HERE (arch_native()->name != NULL)

#define WAITER_STACK  32768
#define WAITER_FRAMES 64

/* Each is optimised and has no frame pointers. */
enum waiter_build {
	WAITER_STOCK,
	WAITER_BARE_LIBC, /* on a copy of libc for which no debug file can be found */
	WAITER_STATIC,
	NR_WAITER_BUILDS,
};

struct waiter {
	int pid;
	struct dsos *dsos;
	struct address_space *space;
	struct unwinder unwinder;
	struct futex_call call;
	uint64_t registers[MAX_REGISTERS];
	unsigned char stack[WAITER_STACK];
	struct stack_copy copy;
	struct user_frame frames[WAITER_FRAMES];
	size_t nr;
	bool truncated;
};

/* The size of the generated code that "jit" runs, which ends with its call. */
extern const size_t waiter_generated_bytes;

/* These make ./waiter. The source is on one line, and the usual headers are included for it. */
void waiter_build(enum waiter_build build);
void waiter_compile(const char *compiler, const char *source);
#define SOURCE(...) #__VA_ARGS__

/* Runs ./waiter until its first thread sleeps in that futex command, then stops and unwinds it. */
struct waiter *waiter_start(const char *how, uint32_t command);
void waiter_unwind(struct waiter *waiter);
/* The functions outside the C library, with a space between them, for the caller to free. */
char *waiter_callers(const struct waiter *waiter);
void waiter_free(struct waiter *waiter);

#endif
