/*
 * What the probes need of an architecture, with the values for one that lockstat has no port for.
 * A port starts as a copy of this file: util/arch/arch.h has the checklist. bpf/core/vmlinux.h
 * includes it among the kernel's types, where no helper is declared yet, so its code is macros.
 */
#ifndef BPF_ARCH_GENERIC_BPF_H
#define BPF_ARCH_GENERIC_BPF_H

/* While this is false, the code that uses the registers below is never run. */
#define KNOWS_ARCH false
/* Whether only a load may pass an earlier store, and no other access may: see order.bpf.h. */
#define KEEPS_ORDER false
/* As `nr_registers` in the port's struct arch. */
#define USER_REGISTERS 1

/* Only the members in use are needed, in any order. */
struct pt_regs {
	unsigned long unknown;
};

struct thread_struct {
	unsigned long unknown;
};

/* Members of struct pt_regs. The number is negative if the kernel was not entered by a call. */
#define CALL_NUMBER	    unknown
#define ARGUMENT_1	    unknown
#define ARGUMENT_2	    unknown
#define ARGUMENT_3	    unknown
#define ARGUMENT_4	    unknown
#define ARGUMENT_5	    unknown
#define ARGUMENT_6	    unknown
#define STACK_POINTER	    unknown
#define FRAME_POINTER	    unknown
#define INSTRUCTION_POINTER unknown

/* Members of struct task_struct. The second is the kernel's, while the task is off its CPU. */
#define THREAD_POINTER	    thread.unknown
#define SAVED_STACK_POINTER thread.unknown

/* The register in which a call leaves its return address, or 0 if that goes on the stack. */
#define link_register(regs) 0ULL
/* The kernel's frame pointer of a task that is off its CPU, or 0 if that is on its stack. */
#define saved_frame_pointer(task) 0ULL

#define is_64_bit(regs) ((void)(regs), false)
/* Fills in USER_REGISTERS words, in DWARF's order. */
#define copy_registers(to, regs) ((to)[0] = 0)
/* Whether the instruction pointer is just after a system call. */
#define came_by_system_call(regs) ((void)(regs), false)
/* Whether the call has its result. The task is then on its way out, or handling a signal. */
#define call_has_returned(regs) ((void)(regs), true)

#endif
