/* The part of core/vmlinux.h that is x86-64's. The code that uses it is never loaded elsewhere. */
#ifndef BPF_ARCH_X86_TYPES_H
#define BPF_ARCH_X86_TYPES_H

struct pt_regs {
	unsigned long ax, bx, cx, dx, si, di, bp, sp, ip, orig_ax;
	unsigned long r8, r9, r10, r11, r12, r13, r14, r15;
	unsigned long cs;
};

struct thread_struct {
	unsigned long sp;
	unsigned long fsbase;
};

#endif
