/* What the workloads and the unit tests need of each architecture that has a port. */
#ifndef TESTS_WORKLOADS_USER_MACHINE_H
#define TESTS_WORKLOADS_USER_MACHINE_H

/* Each piece of code sets up a frame, calls one of its arguments, and returns. */
#ifdef __aarch64__
/* stp x29, x30, [sp, -16]!; mov x29, sp; blr xN; ldp x29, x30, [sp], 16; ret */
#define CALLS_FIRST_ARGUMENT \
	"\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x00\x00\x3f\xd6\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6"
#define CALLS_SECOND_ARGUMENT \
	"\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x20\x00\x3f\xd6\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6"
#define LARGEST_PAGE		65536
#define INTERRUPTED_AT(context) ((context)->uc_mcontext.pc)
#else
/* push %rbp; mov %rsp,%rbp; call *%rdi or *%rsi; pop %rbp; ret */
#define CALLS_FIRST_ARGUMENT	"\x55\x48\x89\xe5\xff\xd7\x5d\xc3"
#define CALLS_SECOND_ARGUMENT	"\x55\x48\x89\xe5\xff\xd6\x5d\xc3"
#define LARGEST_PAGE		4096
#define INTERRUPTED_AT(context) ((context)->uc_mcontext.gregs[REG_RIP])
#endif

#endif
