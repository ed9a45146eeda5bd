/* All that the probes know of x86-64. generic.bpf.h says what each name means. */
#ifndef BPF_ARCH_X86_64_BPF_H
#define BPF_ARCH_X86_64_BPF_H

#define KNOWS_ARCH     true
#define KEEPS_ORDER    true
#define USER_REGISTERS 17

struct pt_regs {
	unsigned long ax, bx, cx, dx, si, di, bp, sp, ip, orig_ax;
	unsigned long r8, r9, r10, r11, r12, r13, r14, r15;
	unsigned long cs;
};

struct thread_struct {
	unsigned long sp;
	unsigned long fsbase;
};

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

#define THREAD_POINTER	    thread.fsbase
#define SAVED_STACK_POINTER thread.sp

#define link_register(regs) 0ULL
/* A switch of tasks leaves it on the stack. */
#define saved_frame_pointer(task) 0ULL

#define USER_CODE_SEGMENT 0x33	       /* of a 64-bit program */
#define X32_CALL	  0x40000000UL /* in the number of a call with 32-bit pointers */
#define NO_RESULT_YET	  (-38)	       /* -ENOSYS */

/* The segment's width differs between kernels. */
#define is_64_bit(regs)                                                           \
	({                                                                        \
		__u16 segment_ = 0;                                               \
		bpf_core_read(&segment_, sizeof(segment_), &(regs)->cs);          \
		segment_ == USER_CODE_SEGMENT && (regs)->orig_ax / X32_CALL != 1; \
	})

#define copy_registers(to, regs)                                                                 \
	((to)[0] = (regs)->ax, (to)[1] = (regs)->dx, (to)[2] = (regs)->cx, (to)[3] = (regs)->bx, \
	 (to)[4] = (regs)->si, (to)[5] = (regs)->di, (to)[6] = (regs)->bp, (to)[7] = (regs)->sp, \
	 (to)[8] = (regs)->r8, (to)[9] = (regs)->r9, (to)[10] = (regs)->r10,                     \
	 (to)[11] = (regs)->r11, (to)[12] = (regs)->r12, (to)[13] = (regs)->r13,                 \
	 (to)[14] = (regs)->r14, (to)[15] = (regs)->r15, (to)[16] = (regs)->ip)

/* The syscall instruction leaves its own end in rcx. */
#define came_by_system_call(regs) ((regs)->cx == (regs)->ip && (__s64)(regs)->orig_ax >= 0)
#define call_has_returned(regs)	  ((__s64)(regs)->ax != NO_RESULT_YET)

#endif
