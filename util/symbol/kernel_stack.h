/* Telling the caller of a lock from the frames of the tracer and of the lock itself. */
#ifndef UTIL_SYMBOL_KERNEL_STACK_H
#define UTIL_SYMBOL_KERNEL_STACK_H

#include "util/profile/stack.h"
#include "util/symbol/ksyms.h"

/*
 * Returns the index of the first frame after the tracer's and the lock's, or nr if there is none.
 * perf's stacks start in the lock function, unless a second tracer was attached.
 */
size_t kernel_stack_skip_internal(const struct ksyms *ksyms, const uint64_t *frames, size_t nr,
				  bool starts_in_lock);
bool kernel_frame_is_internal(const struct ksyms *ksyms, uint64_t return_address);
/* The result points into the symbol table. */
struct frame kernel_frame_at(const struct ksyms *ksyms, const uint64_t *frames, size_t index);

#endif
