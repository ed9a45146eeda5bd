/* Telling the caller of a lock from the frames of the tracer and of the lock itself. */
#ifndef UTIL_SYMBOL_KERNEL_STACK_H
#define UTIL_SYMBOL_KERNEL_STACK_H

#include "bpf/abi/types.h"
#include "util/profile/stack.h"
#include "util/symbol/ksyms.h"

/*
 * Returns the index of the first frame after the tracer's and the lock's, or nr if there is none.
 * perf's stacks start in the lock function, unless a second tracer was attached.
 */
size_t kernel_stack_skip_internal(const struct ksyms *ksyms, const uint64_t *frames, size_t nr,
				  bool starts_in_lock);
/*
 * Goes on from that index past the functions of a lock that has no tracepoint: those that wait for
 * it, and those that wake its waiters. For any other type, they are a caller like any other.
 */
size_t kernel_stack_skip_sleeping(const struct ksyms *ksyms, const uint64_t *frames, size_t nr,
				  size_t next, enum lock_type type);
/* The index of the function that has called an unlock, or 0 if the stack is not in one. */
size_t kernel_stack_skip_unlock(const struct ksyms *ksyms, const uint64_t *frames, size_t nr);
/* The index of the entry code of the outermost interrupt, or nr if there is none. */
size_t kernel_stack_interrupt(const struct ksyms *ksyms, const uint64_t *frames, size_t nr);
/* The first is true of the code between a tracepoint and the probe, the second of a lock's too. */
bool kernel_frame_is_tracer(const struct ksyms *ksyms, uint64_t return_address);
bool kernel_frame_is_internal(const struct ksyms *ksyms, uint64_t return_address);
/* The result points into the symbol table. */
struct frame kernel_frame_at(const struct ksyms *ksyms, const uint64_t *frames, size_t index);

#endif
