#include "util/symbol/kernel_stack.h"

#include <fnmatch.h>

#include "util/arch/ports.h"
#include "util/base/macros.h"

#define FRAMES_OF_WAKING 16

/* A call can be a function's last instruction, so the address after it may be in the next one. */
static const struct ksym *caller_of(const struct ksyms *ksyms, uint64_t return_address)
{
	return ksyms_function_at(ksyms, return_address - 1);
}

bool kernel_frame_is_tracer(const struct ksyms *ksyms, uint64_t return_address)
{
	return ksym_is_tracing_code(caller_of(ksyms, return_address));
}

bool kernel_frame_is_internal(const struct ksyms *ksyms, uint64_t return_address)
{
	return ksyms_is_lock_code(ksyms, return_address - 1) ||
	       kernel_frame_is_tracer(ksyms, return_address);
}

/* And yet in the same image, which a module is not. */
static bool is_far_above(uint64_t address, uint64_t other)
{
	return address - other - MIB <= 128 * MIB;
}

/*
 * Without symbols, the kernel's layout still tells: the tracing code is linked near the start of
 * its text, and all the lock functions in one short run at the very end, megabytes later. The
 * first frame may be the BPF program, twice over on arm64, and the next is the kernel's own. perf's
 * stacks start in the lock function, or with a second tracer in the tracepoint's iterator.
 */
static size_t skip_by_layout(const uint64_t *frames, size_t nr, bool starts_in_lock)
{
	size_t own = nr > 2 && frames[1] == frames[0] ? 2 : 1, first = starts_in_lock ? 0 : own,
	       next;

	while (first && first < nr && !is_far_above(frames[first], frames[own]))
		first++;
	if (starts_in_lock && nr > 1 && is_far_above(frames[1], frames[0]))
		first = 1;
	for (next = first; next < nr; next++)
		if (frames[next] - frames[first] + 64 * KIB > 128 * KIB)
			break;
	return MIN(next, nr);
}

size_t kernel_stack_skip_internal(const struct ksyms *ksyms, const uint64_t *frames, size_t nr,
				  bool starts_in_lock)
{
	size_t next = 0;

	if (ksyms_empty(ksyms))
		return skip_by_layout(frames, nr, starts_in_lock);
	/* The BPF program has no symbol here, and is known by what called it. */
	for (size_t i = 0; i < nr && !ksyms_is_lock_code(ksyms, frames[i] - 1); i++)
		if (ksym_is_tracing_code(caller_of(ksyms, frames[i])))
			next = i + 1;
	/* Whatever fired the tracepoint is a lock function, in whichever section it was put. */
	if ((next || starts_in_lock) && next < nr)
		next++;
	while (next < nr && kernel_frame_is_internal(ksyms, frames[next]))
		next++;
	return next;
}

static bool is_named(const struct ksyms *ksyms, uint64_t return_address, const char *pattern)
{
	const struct ksym *symbol = caller_of(ksyms, return_address);

	return symbol && !symbol->module && fnmatch(pattern, symbol->name, FNM_EXTMATCH) == 0;
}

size_t kernel_stack_skip_sleeping(const struct ksyms *ksyms, const uint64_t *frames, size_t nr,
				  size_t next, enum lock_type type)
{
	/* These are extended globs. */
	static const char *const waking =
		"@(try_to_wake_up|wake_up_@(state|process)|@(default|autoremove)_wake_function|__wake_up*|wake_@(page|bit)_function|rcuwait_wake_up)?(.*)";
	static const char *const helpers[NR_LOCK_TYPES] = {
		[LOCK_SOCKET] = "*(_)@(lock_sock?(_nested|_fast)|release_sock)?(.*)",
		[LOCK_FOLIO] =
			"*(_)@(folio_@(wait_bit|lock|put_wait_locked|wake_bit|unlock)*|?(un)lock_page*|@(migration|softleaf)_entry_wait*)",
		[LOCK_BIT] = "*(_)@(?(un)lock_buffer|wake_up_bit)?(.*)",
		[LOCK_VMA] =
			"*(_)vma_@(start_@(write|exclude_readers)*|enter_locked|refcount_put|end_read|mark_detached|exclude_readers_for_detach)?(.*)",
	};

	/* Inside its lock function, a writer waits for a grace period in code of many names. */
	for (size_t i = next; type == LOCK_PERCPU_WRITE && i < nr; i++)
		if (is_named(ksyms, frames[i], "percpu_down_write"))
			return i + 1;
	while (helpers[type] && next < nr &&
	       (is_named(ksyms, frames[next], helpers[type]) ||
		is_named(ksyms, frames[next], waking) ||
		kernel_frame_is_internal(ksyms, frames[next])))
		next++;
	return next;
}

size_t kernel_stack_skip_unlock(const struct ksyms *ksyms, const uint64_t *frames, size_t nr)
{
	static const char *const unlocks =
		"*(_)@(up|up_@(read|write)|downgrade_write|rwsem_?(downgrade_)wake|?(ww_|rt_)mutex_*unlock*|rt_@(spin|read|write)_unlock|rwbase_*unlock|percpu_up_*|rcuwait_wake_up|*spin_unlock*|queued_spin_release*|trace_contended_release)?(.*)";
	size_t end = 0;

	/* Before the first come only the tracer's frames and those that wake a thread. */
	for (size_t i = 0; i < MIN(nr, FRAMES_OF_WAKING); i++) {
		if (is_named(ksyms, frames[i], unlocks))
			end = i + 1;
		else if (end && !kernel_frame_is_internal(ksyms, frames[i]))
			break;
	}
	return end;
}

size_t kernel_stack_interrupt(const struct ksyms *ksyms, const uint64_t *frames, size_t nr)
{
	for (size_t i = nr; i--;) {
		const struct ksym *symbol = caller_of(ksyms, frames[i]);

		if (symbol && !symbol->module &&
		    arch_kernel_entry(symbol->name) == ENTRY_OF_INTERRUPT)
			return i;
	}
	return nr;
}

/* After the entry code of an interrupt or a fault comes the very instruction that it stopped at. */
static bool was_interrupted(const struct ksyms *ksyms, const uint64_t *frames, size_t index)
{
	const struct ksym *inner = index ? caller_of(ksyms, frames[index - 1]) : NULL;

	return inner && !inner->module && arch_kernel_entry(inner->name);
}

struct frame kernel_frame_at(const struct ksyms *ksyms, const uint64_t *frames, size_t index)
{
	uint64_t address = frames[index];
	const struct ksym *symbol = was_interrupted(ksyms, frames, index) ?
					    ksyms_function_at(ksyms, address) :
					    caller_of(ksyms, address);

	return (struct frame){
		.function = symbol ? symbol->name : NULL,
		.dso = symbol ? symbol->module : NULL,
		.offset = address - (symbol ? symbol->start : 0),
		.missing = symbol ? MISSING_NONE : MISSING_KERNEL_SYMBOL,
		.kernel = true,
	};
}
