/* x86-64's registers, in DWARF's order: rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8 to r15, rip. */
#ifndef UTIL_ARCH_X86_REGISTERS_H
#define UTIL_ARCH_X86_REGISTERS_H

#define X86_RCX		 2
#define X86_FP		 6
#define X86_SP		 7
#define X86_IP		 16
#define X86_CALLEE_SAVED (1U << 3 | 1U << X86_FP | 0xfU << 12)

#endif
