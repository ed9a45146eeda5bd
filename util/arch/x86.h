/* x86-64's registers. */
#ifndef UTIL_ARCH_X86_H
#define UTIL_ARCH_X86_H

#include <stdbool.h>
#include <stdint.h>

#define ARCH_NAME "x86_64" /* as perf.data has it */

/* In DWARF's order: rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip. */
#define UNWIND_REGISTERS 17
#define DWARF_RESULT	 0 /* of a system call */
#define DWARF_FP	 6
#define DWARF_SP	 7
#define DWARF_IP	 16
#define CALLEE_SAVED	 (1U << 3 | 1U << DWARF_FP | 0xfU << 12)

/* The bits of perf's sample_regs_user that an unwinder needs, and DWARF's number for each. */
#define PERF_REGISTERS 0xff01ffULL
#define PERF_TO_DWARF  0, 3, 2, 1, 4, 5, 6, 7, 16, [16] = 8, 9, 10, 11, 12, 13, 14, 15

/* The syscall instruction leaves its return address in rcx. */
static inline bool arch_in_system_call(const uint64_t registers[UNWIND_REGISTERS])
{
	return registers[2] == registers[DWARF_IP];
}

#endif
