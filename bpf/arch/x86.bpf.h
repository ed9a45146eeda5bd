/*
 * All that the probes know of x86-64. On another architecture lockstat refuses user code and
 * holders, and clears probe_config.knows_arch. util/arch/arch.h has the checklist for a port.
 */
#ifndef BPF_ARCH_X86_BPF_H
#define BPF_ARCH_X86_BPF_H

#include "bpf/abi/records.h"
#include "bpf/core/maps.bpf.h"

#define SYS_MMAP	    9
#define SYS_MPROTECT	    10
#define SYS_MUNMAP	    11
#define SYS_SELECT	    23
#define SYS_MREMAP	    25
#define SYS_NANOSLEEP	    35
#define SYS_KILL	    62
#define SYS_SEMOP	    65
#define SYS_SEMCTL	    66
#define SYS_FCNTL	    72
#define SYS_FLOCK	    73
#define SYS_FUTEX	    202
#define SYS_RESTART_SYSCALL 219
#define SYS_SEMTIMEDOP	    220
#define SYS_CLOCK_NANOSLEEP 230
#define SYS_EPOLL_WAIT	    232
#define SYS_PSELECT6	    270
#define SYS_EPOLL_PWAIT	    281
#define SYS_PKEY_MPROTECT   329
#define SYS_FUTEX_WAITV	    449
#define SYS_FUTEX_WAKE	    454
#define SYS_FUTEX_WAIT	    455
#define SYS_FUTEX_REQUEUE   456

#define ENOSYS		  38
#define PAGE_BYTES	  4096
#define USER_CODE_SEGMENT 0x33	      /* of a 64-bit program */
#define REGISTER_BYTES	  (21 * 8ULL) /* a whole struct pt_regs */

/* Members of struct pt_regs, during a system call and after it. */
#define CALL_NUMBER	    orig_ax
#define ARGUMENT_1	    di
#define ARGUMENT_2	    si
#define ARGUMENT_3	    dx
#define ARGUMENT_4	    r10
#define ARGUMENT_5	    r8
#define ARGUMENT_6	    r9
#define STACK_POINTER	    sp
#define FRAME_POINTER	    bp
#define INSTRUCTION_POINTER ip

/* Members of struct task_struct. */
#define THREAD_POINTER	    thread.fsbase
#define SAVED_STACK_POINTER thread.sp /* in the kernel, while the task is off its CPU */

static __always_inline bool is_64_bit(struct pt_regs *regs)
{
	__u16 segment = 0;

	/* The field's width differs between kernels. */
	bpf_core_read(&segment, sizeof(segment), &regs->cs);
	return segment == USER_CODE_SEGMENT;
}

static __always_inline void copy_registers(struct stack_bytes *stack, struct pt_regs *regs)
{
	__u64 *to = stack->registers;

	to[0] = regs->ax, to[1] = regs->dx, to[2] = regs->cx, to[3] = regs->bx;
	to[4] = regs->si, to[5] = regs->di, to[6] = regs->bp, to[7] = regs->sp;
	to[8] = regs->r8, to[9] = regs->r9, to[10] = regs->r10, to[11] = regs->r11;
	to[12] = regs->r12, to[13] = regs->r13, to[14] = regs->r14, to[15] = regs->r15;
	to[16] = regs->ip;
}

/* The syscall instruction leaves its own end in rcx. */
static __always_inline bool came_by_system_call(struct pt_regs *regs)
{
	return regs->cx == regs->ip && (__s64)regs->orig_ax >= 0;
}

/* Whether the call has its result. The task is then on its way out, or handling a signal. */
static __always_inline bool call_has_returned(struct pt_regs *regs)
{
	return (__s64)regs->ax != -ENOSYS;
}

#endif
