/*
 * Waits for user locks: the system calls in which a thread sleeps on a futex.
 *
 * These handlers run at the edge of the kernel with no lock held, so unlike the lock handlers they
 * can keep their state in task storage. A stack is copied when the call returns, because most calls
 * in a storm return without having slept.
 */
#ifndef BPF_SOURCES_FUTEX_BPF_H
#define BPF_SOURCES_FUTEX_BPF_H

#include "bpf/feeds/mappings.bpf.h"
#include "bpf/locks/watch.bpf.h"
#include "bpf/sources/futex_call.bpf.h"

#define EINTR		      4
#define ETIMEDOUT	      110
#define ERESTARTSYS	      512
#define ERESTART_RESTARTBLOCK 516

#define TASK_INTERRUPTIBLE 1
#define VM_MAYSHARE	   0x80

/* In thread_state.unreported. */
#define NOT_WAITING 1

struct thread_state {
	__u64 start;	  /* 0 for a call that began before lockstat attached */
	__u64 unreported; /* start of the part not yet reported, which whoever swaps it reports */
	__u64 switches;
	__u32 restarting; /* a timed wait was interrupted, and goes on under another number */
	__u32 shared_device;
	__u64 shared_address; /* the last one looked up, for when the next look-up cannot be made */
	__u64 shared_inode;
	__u64 shared_offset;
	__u64 owner; /* as the mutex had it when the wait began */
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_state);
} ls_threads SEC(".maps");

static __always_inline bool wants_owners(void)
{
	return config.key_words & KEY_WORDS_OF(owner);
}

/* Returns NULL unless the task is in a futex wait, or the kernel has no memory for its state. */
static __always_inline struct thread_state *state_of(struct task_struct *task, __u64 number)
{
	struct thread_state *state;

	if (number == SYS_RESTART_SYSCALL) {
		state = bpf_task_storage_get(&ls_threads, task, NULL, 0);
		return state && state->restarting ? state : NULL;
	}
	state = bpf_task_storage_get(&ls_threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!state)
		__sync_fetch_and_add(&ring_control.untracked, 1);
	return state;
}

/* A call whose start is not noted began before the run, unless a start could not be noted. */
static __always_inline bool unseen_begin_in_scope(struct task_struct *task)
{
	return !ONCE(ring_control.untracked) && task_moment_in_scope(task, false);
}

static __always_inline void find_shared(struct futex_record *record, struct task_struct *task,
					struct thread_state *state)
{
	struct found_mapping found = { 0 };

	if (bpf_find_vma(task, record->address, note_mapping, &found, 0) == 0) {
		struct file *file = (struct file *)found.file;
		struct inode *inode = BPF_CORE_READ(file, f_inode);

		state->shared_address = record->address;
		state->shared_inode =
			found.flags & VM_MAYSHARE ? BPF_CORE_READ(inode, i_ino) + 1 : 0;
		state->shared_device = BPF_CORE_READ(inode, i_sb, s_dev);
		state->shared_offset = record->address - found.start + found.offset;
	}
	if (state->shared_address == record->address) {
		record->shared_inode = state->shared_inode;
		record->shared_device = state->shared_device;
		record->shared_offset = state->shared_offset;
	}
}

static __always_inline void describe_owners(struct futex_record *record, struct task_struct *task,
					    bool unfinished, __u32 first_owner, long result)
{
	if (unfinished) {
		record->asleep = task->__state != 0;
		describe_futex_owner(&record->last_owner, task, read_owner(task, true), false);
	}
	describe_futex_owner(&record->key.owner, task, first_owner, !unfinished && result >= 0);
}

static __always_inline void finish_record(struct futex_record *record, struct task_struct *task,
					  bool other_task, struct thread_state *state, long result,
					  int offset, __u32 size)
{
	if (!(describe_call(record, task, other_task, result) & FUTEX_PRIVATE))
		find_shared(record, task, state);
	copy_stack(&record->stack, task, other_task, offset, sizeof(*record), size);
}

/*
 * The iterator takes the wait only once it has described it: until then the task may return, and
 * leave other registers and another stack.
 */
static __always_inline __u16 take_open_wait(struct thread_state *state, __u64 unreported, __u64 cut)
{
	if (__sync_val_compare_and_swap(&state->unreported, unreported, cut ?: NOT_WAITING) !=
	    unreported)
		return FUTEX_VOID;
	return cut ? FUTEX_ONGOING : FUTEX_UNFINISHED;
}

static __always_inline void send_futex_wait(struct task_struct *task, bool other_task,
					    struct thread_state *state, __u64 unreported,
					    long result)
{
	__u64 since = ONCE(ring_control.since), start = ONCE(state->start);
	__u64 cut = other_task ? ONCE(ring_control.cut) : 0, now = cut ?: bpf_ktime_get_ns();
	__u64 from = unreported > since ? unreported : since;
	bool known_start = start >= since;
	struct futex_record *record;
	__u32 size;
	int offset;

	if (unreported == NOT_WAITING || !since || start > ONCE(ring_control.until) ||
	    (cut && from >= cut) || (!start && !unseen_begin_in_scope(task)))
		return;
	start = known_start ? start : since;
	now = now > from ? now : from;
	if (now - start < config.min_wait || !is_64_bit(user_registers(task)))
		return;

	size = stack_copy_size(task);
	record = ring_reserve_with_stack(sizeof(*record), &size, &offset);
	if (!record) {
		/* An interval that misses a part leaves it to the next. */
		if (!other_task || (!cut && take_open_wait(state, unreported, 0) != FUTEX_VOID))
			__sync_fetch_and_add(&ring_control.dropped_waits, 1);
		return;
	}
	record->start = start;
	record->duration = now - start;
	record->reported = from - start;
	describe_waiter(&record->key, task);
	if (wants_owners())
		describe_owners(record, task, other_task, known_start ? state->owner : 0, result);
	if (wants_owners() && !known_start)
		record->key.owner = record->last_owner;
	finish_record(record, task, other_task, state, result, offset, size);
	record->end = other_task ? take_open_wait(state, unreported, cut) :
		      result < 0 ? FUTEX_GAVE_UP :
				   FUTEX_WOKEN;
	ring_commit(&record->head, task, RECORD_FUTEX, sizeof(*record) + size);
}

/* At the call's start, so that it is in the ring before the end of any wait that it causes. */
static __always_inline void send_wake(struct task_struct *task, struct thread_state *state)
{
	__u32 size = mappings_matter(task) ? stack_copy_size(task) : 0;
	struct futex_record *record;
	int offset;

	if (!ONCE(ring_control.since) || !is_64_bit(user_registers(task)))
		return;
	record = ring_reserve_with_stack(sizeof(*record), &size, &offset);
	if (!record) {
		__sync_fetch_and_add(&ring_control.dropped_holds, 1);
		return;
	}
	record->start = bpf_ktime_get_ns();
	finish_record(record, task, false, state, 0, offset, size);
	ring_commit(&record->head, task, RECORD_WAKE, sizeof(*record) + size);
}

/* Whoever wakes a waiter matters, in scope or not. Waits from before the run were never noted. */
__noinline int note_wake(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pt_regs *regs = user_registers(task);
	struct thread_state *state;

	if ((!task_in_scope(task) || scope_has_moments()) &&
	    !is_watched(watch_key(task, regs, regs->CALL_NUMBER)))
		return 0;
	if (wants_owners())
		introduce_self();
	state = config.holders ? state_of(task, SYS_FUTEX) : NULL;
	if (state)
		send_wake(task, state);
	return 0;
}

static __always_inline __u64 context_switches(struct task_struct *task)
{
	return task->nvcsw + task->nivcsw;
}

/* Being woken proves a wait. A PI lock, a time-out and a signal can each come without one. */
static __always_inline bool has_slept(struct task_struct *task, const struct thread_state *state,
				      long result)
{
	struct pt_regs *regs = user_registers(task);
	__u32 command =
		regs->CALL_NUMBER == SYS_FUTEX ? regs->ARGUMENT_2 & FUTEX_COMMAND : FUTEX_WAIT;

	if (result >= 0 && command != FUTEX_LOCK_PI && command != FUTEX_LOCK_PI2)
		return true;
	return (result >= 0 || result == -EINTR || result == -ETIMEDOUT ||
		result <= -ERESTARTSYS) &&
	       context_switches(task) != state->switches;
}

SEC("tp_btf/sys_enter")
int ls_call_enter(__u64 *ctx)
{
	struct pt_regs *regs = (struct pt_regs *)ctx[0];
	struct thread_state *state;
	struct task_struct *task;

	if ((config.holders || wants_owners()) && may_wake(regs, ctx[1]))
		note_wake();
	if (!may_wait(regs, ctx[1]))
		return 0;
	task = bpf_get_current_task_btf();
	state = task_in_scope(task) ? state_of(task, ctx[1]) : NULL;
	if (!state)
		return 0;
	if (config.holders || wants_owners())
		watch(watch_key(task, regs, ctx[1]));
	if (wants_owners()) {
		introduce_self();
		state->owner = read_owner(task, false);
	}
	state->switches = context_switches(task);
	if (scope_has_moments() && !moment_in_scope()) {
		ONCE(state->unreported) = NOT_WAITING;
		return 0;
	}
	ONCE(state->start) = bpf_ktime_get_ns();
	ONCE(state->unreported) = state->start;
	return 0;
}

SEC("tp_btf/sys_exit")
int ls_call_exit(__u64 *ctx)
{
	struct pt_regs *regs = (struct pt_regs *)ctx[0];
	__u64 number = regs->CALL_NUMBER, unreported;
	long result = (long)ctx[1];
	struct thread_state *state;
	struct task_struct *task;

	if (number == SYS_MMAP || number == SYS_MUNMAP) {
		task = bpf_get_current_task_btf();
		if (!mappings_matter(task) || !is_64_bit(regs))
			return 0;
		if (number == SYS_MMAP)
			after_mmap(task, regs, result);
		else
			after_munmap(regs, result);
		return 0;
	}
	if (!uses_source(SOURCE_FUTEX) || !may_wait(regs, number))
		return 0;
	task = bpf_get_current_task_btf();
	state = task_in_scope(task) ? state_of(task, number) : NULL;
	if (!state)
		return 0;
	state->restarting = result == -ERESTART_RESTARTBLOCK;
	unreported = __sync_lock_test_and_set(&state->unreported, NOT_WAITING);
	if (unreported > state->start || has_slept(task, state, result))
		send_futex_wait(task, false, state, unreported, result);
	return 0;
}

/* Run at each end: reports the threads that are in a futex wait, however long they have been. */
SEC("iter.s/task")
int ls_open_waits(struct bpf_iter__task *ctx)
{
	struct task_struct *task = ctx->task;
	struct thread_state *state;
	struct pt_regs *regs;

	if (!task || task->flags & TASK_HAS_NO_USER_CODE || !task_in_scope(task))
		return 0;
	regs = user_registers(task);
	state = may_wait(regs, regs->CALL_NUMBER) ? state_of(task, regs->CALL_NUMBER) : NULL;
	/* The registers of a task that is running may be those of a call that has long returned. */
	if (!state ||
	    ((!state->start || ONCE(ring_control.cut)) && !(task->__state & TASK_INTERRUPTIBLE)))
		return 0;
	send_futex_wait(task, true, state, ONCE(state->unreported), 0);
	/* The iterator pauses when its output is read, which lets the ring be emptied. */
	bpf_seq_write(ctx->meta->seq, &state->restarting, 1);
	return 0;
}

#endif
