/*
 * Finding the frame of x86-64 code that has no unwind table, such as musl's, or the C library's
 * around clone(). It follows the code onwards to a return, and adds up what that does to the stack.
 */
#ifndef UTIL_ARCH_X86_FRAMES_H
#define UTIL_ARCH_X86_FRAMES_H

#include <stddef.h>

#include "util/arch/x86.h"

/* Copies up to `size` bytes of code, and returns how many. */
typedef size_t code_reader_fn(void *context, uint64_t address, uint8_t *code, size_t size);

/* Registers have DWARF's numbers, and the CFA is the stack pointer after the return. */
struct derived_frame {
	uint8_t cfa_register;
	int32_t cfa_offset;
	uint32_t unchanged; /* a bit for each register that is still as the caller had it */
	uint32_t saved;	    /* and for each that is on the stack, at its offset from the CFA */
	int32_t offsets[UNWIND_REGISTERS];
};

/* For code that is about to run that address. False if no return can be reached for certain. */
bool x86_derive_frame(code_reader_fn *read, void *context, uint64_t address, bool after_call,
		      struct derived_frame *frame);
/* Whether a call ends just before the address, as one does before any return address. */
bool x86_follows_call(code_reader_fn *read, void *context, uint64_t address);
/* Whether a system call that returns 0 to the address goes on as a new thread with no caller. */
bool x86_starts_thread(code_reader_fn *read, void *context, uint64_t address);

#endif
