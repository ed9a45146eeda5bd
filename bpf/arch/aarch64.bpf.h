/* All that the probes know of arm64. generic.bpf.h says what each name means. */
#ifndef BPF_ARCH_AARCH64_BPF_H
#define BPF_ARCH_AARCH64_BPF_H

#define KNOWS_ARCH     true
#define KEEPS_ORDER    false
#define USER_REGISTERS 33

struct pt_regs {
	__u64 regs[31], sp, pc, pstate, orig_x0;
	__s32 syscallno;
};

struct thread_struct {
	struct {
		unsigned long fp, sp;
	} cpu_context;
	struct {
		unsigned long tp_value;
	} uw;
};

#define CALL_NUMBER	    syscallno
#define ARGUMENT_1	    orig_x0 /* the result overwrites x0 itself */
#define ARGUMENT_2	    regs[1]
#define ARGUMENT_3	    regs[2]
#define ARGUMENT_4	    regs[3]
#define ARGUMENT_5	    regs[4]
#define ARGUMENT_6	    regs[5]
#define STACK_POINTER	    sp
#define FRAME_POINTER	    regs[29]
#define INSTRUCTION_POINTER pc

/* The kernel updates the thread pointer at each switch of tasks, and clone() sets a new thread's.
 */
#define THREAD_POINTER	    thread.uw.tp_value
#define SAVED_STACK_POINTER thread.cpu_context.sp

#define link_register(saved)	  ((saved)->regs[30])
#define saved_frame_pointer(task) BPF_CORE_READ(task, thread.cpu_context.fp)

#define IN_32_BIT_MODE	 0x10
#define is_64_bit(saved) (!((saved)->pstate & IN_32_BIT_MODE))

/* x0 to x30, sp and pc lie in DWARF's order already. */
#define copy_registers(to, saved) \
	UNROLLED for (int i_ = 0; i_ < USER_REGISTERS; i_++)(to)[i_] = ((const __u64 *)(saved))[i_]

#define came_by_system_call(saved) ((saved)->syscallno >= 0)
/* A result that equals the first argument goes unnoticed. Of the calls that matter, only mmap has
 * one. */
#define call_has_returned(saved) ((saved)->regs[0] != (saved)->orig_x0)

#endif
