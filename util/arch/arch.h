/*
 * What lockstat knows of an architecture. Every port is compiled into every build, so that a
 * perf.data file or a binary from another machine can be read. Without a port, lockstat traces the
 * kernel's locks, and `doctor` lists what is missing.
 *
 * A port is two files, named as the first word of `cc -dumpmachine` is. The build finds them by
 * that.
 *
 *  1. Copy bpf/arch/generic.bpf.h to bpf/arch/NAME.bpf.h, and fill it in. Leave KEEPS_ORDER false
 *     unless the architecture promises the order that x86 does.
 *  2. Write util/arch/NAME.c, with a `const struct arch arch_NAME` that has every member which is
 *     not marked as optional.
 *  3. Check that the kernel's preempt count is where feature_interrupts() looks, and that a page
 *     has at most 64 KiB, which util/live/kernel/slabs.c assumes.
 *  4. Give tests/vm/run a machine and tests/vm/fetch-kernel a kernel, and run all the live tests
 *     there. They need a few lines of machine code: in tests/unit/waiter.c, and in machine.h and
 *     narrow.c of tests/workloads/user/.
 */
#ifndef UTIL_ARCH_ARCH_H
#define UTIL_ARCH_ARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/abi/tables.h"

/* The most that any port has. Registers have DWARF's numbers. */
#define MAX_REGISTERS	     33
#define NO_REGISTER	     UINT8_MAX
#define REGISTER_BIT(number) (UINT64_C(1) << (number))

struct instruction {
	size_t size;	  /* 0 if it is cut short or cannot be decoded */
	bool is_jump;	  /* a direct one, conditional or not */
	bool is_call;	  /* a direct one */
	int64_t distance; /* from its own start to the target of either */
};

/* Copies up to `size` bytes of code, and returns how many. */
typedef size_t code_reader_fn(void *context, uint64_t address, uint8_t *code, size_t size);

/* Where a frame keeps its caller's registers. The CFA is the stack pointer after the return. */
struct derived_frame {
	uint8_t cfa_register;
	int32_t cfa_offset;
	uint64_t unchanged; /* a bit for each register that is still as the caller had it */
	uint64_t saved;	    /* and for each that is on the stack, at its offset from the CFA */
	int32_t offsets[MAX_REGISTERS];
	/* Unless the instruction pointer is saved, the return address is in the link register. */
};

/* A sleeping task's kernel stack. */
struct sleeper_copy {
	const uint64_t *words; /* from its saved stack pointer upwards */
	size_t nr;
	uint64_t sp, fp;
};

/* For unwinding such stacks. The caller sets the first two members. The probe may be NULL. */
struct sleepers {
	struct probe *probe;
	const struct ksyms *ksyms;
	void *notes; /* what a port has learnt so far */
	void (*free_notes)(void *notes);
};

static inline void sleepers_free(struct sleepers *sleepers)
{
	if (sleepers->notes)
		sleepers->free_notes(sleepers->notes);
}

/* Some addresses in the running kernel. */
struct kernel_places {
	uint64_t task, stack; /* a task_struct, and a task's stack */
	uint64_t function;    /* one of the kernel's own */
	uint64_t image_end;   /* of the kernel's own variables, or 0 if that is not known */
};

enum kernel_entry {
	NOT_AN_ENTRY,
	ENTRY_OF_FAULT,
	ENTRY_OF_INTERRUPT,
};

struct arch {
	const char *name;  /* as `uname -m` and perf.data have it; NULL for the generic one */
	const char *title; /* as people write it */
	uint16_t elf_machine;

	uint8_t nr_registers;
	uint8_t result, fp, sp, ip; /* the first is a system call's */
	uint8_t link;		    /* where a call leaves its return address, or NO_REGISTER */
	uint64_t callee_saved;
	bool signs_returns; /* a return address may have a signature in its upper bits */

	/* The bits of perf's sample_regs_user that unwinding needs, and their DWARF numbers. */
	uint64_t perf_registers;
	uint8_t perf_to_dwarf[MAX_REGISTERS];
	/* Optional. Whether the registers alone show that the thread is in a system call. */
	bool (*in_system_call)(const uint64_t *registers);

	size_t code_alignment;
	struct instruction (*decode)(const uint8_t *code, size_t size);
	/*
	 * For code that has no unwind table, and is about to run that address. It follows the code
	 * to a return, and is false if none can be reached for certain.
	 */
	bool (*derive_frame)(code_reader_fn *read, void *context, uint64_t address, bool after_call,
			     struct derived_frame *frame);
	/* Optional. The same if a signal's handler returns to the address, and no table says so. */
	bool (*signal_frame)(code_reader_fn *read, void *context, uint64_t address,
			     struct derived_frame *frame);
	/* Whether a call ends just before the address, as one does before any return address. */
	bool (*follows_call)(code_reader_fn *read, void *context, uint64_t address);
	/* Whether a system call that returns 0 to the address starts a thread, with no caller. */
	bool (*starts_thread)(code_reader_fn *read, void *context, uint64_t address);

	/* What enters the kernel at that function. The next frame is the instruction it stopped. */
	enum kernel_entry (*kernel_entry)(const char *function);
	/*
	 * Fills in up to `room` return addresses, and returns how many. The first is the
	 * scheduler's or, for a task that an interrupt preempted, that interrupt's. BPF can ask the
	 * kernel to unwind another task only from Linux 6.2 on.
	 */
	size_t (*unwind_sleeper)(struct sleepers *sleepers, const struct sleeper_copy *copy,
				 uint64_t *frames, size_t room, bool *truncated);
	/* Ranges that hold the kernel's variables and its slabs, and never a device's registers. */
	void (*find_plain_memory)(const struct kernel_places *places,
				  struct code_range ranges[PLAIN_RANGES]);
	/* These two are optional, for a kernel whose spinlocks are not the generic ones. */
	const char *spinlock_advice; /* the end of doctor's warning */
	const char *traced_unlock;   /* the function that fires lock:contended_release for them */
	bool has_orc; /* its kernels may have the unwind tables that the stack shortcut reads */
};

#endif
