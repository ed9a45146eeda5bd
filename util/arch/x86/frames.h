/*
 * Finding the frame of x86-64 code that has no unwind table, such as musl's, or the C library's
 * around clone(). It follows the code onwards to a return, and adds up what that does to the stack.
 * struct arch describes these functions.
 */
#ifndef UTIL_ARCH_X86_FRAMES_H
#define UTIL_ARCH_X86_FRAMES_H

#include "util/arch/arch.h"

bool x86_derive_frame(code_reader_fn *read, void *context, uint64_t address, bool after_call,
		      struct derived_frame *frame);
bool x86_follows_call(code_reader_fn *read, void *context, uint64_t address);
bool x86_starts_thread(code_reader_fn *read, void *context, uint64_t address);

#endif
