/* What a system call's registers say about a futex. */
#ifndef BPF_SOURCES_FUTEX_CALL_BPF_H
#define BPF_SOURCES_FUTEX_CALL_BPF_H

#include "bpf/locks/futex_owners.bpf.h"
#include "bpf/stacks/user_stack.bpf.h"

#define FUTEX_WAIT	      0
#define FUTEX_LOCK_PI	      6
#define FUTEX_WAIT_BITSET     9
#define FUTEX_WAIT_REQUEUE_PI 11
#define FUTEX_LOCK_PI2	      13
/* WAKE, REQUEUE, CMP_REQUEUE, WAKE_OP, UNLOCK_PI, WAKE_BITSET and CMP_REQUEUE_PI. */
#define FUTEX_WAKERS  (1 << 1 | 1 << 3 | 1 << 4 | 1 << 5 | 1 << 7 | 1 << 10 | 1 << 12)
#define FUTEX_PRIVATE 128
#define FUTEX_COMMAND 127

struct futex_waitv {
	__u64 value;
	__u64 address;
	__u32 flags;
	__u32 reserved;
};

static __always_inline bool may_wait(struct pt_regs *regs, __u64 number)
{
	const __u32 waits = 1 << FUTEX_WAIT | 1 << FUTEX_LOCK_PI | 1 << FUTEX_WAIT_BITSET |
			    1 << FUTEX_WAIT_REQUEUE_PI | 1 << FUTEX_LOCK_PI2;
	__u32 command;

	if (number != SYS_FUTEX && number != SYS_RESTART_SYSCALL)
		return number == SYS_FUTEX_WAITV || number == SYS_FUTEX_WAIT;
	command = regs->ARGUMENT_2 & FUTEX_COMMAND;
	return command <= FUTEX_LOCK_PI2 && waits >> command & 1;
}

static __always_inline bool may_wake(struct pt_regs *regs, __u64 number)
{
	__u32 command = regs->ARGUMENT_2 & FUTEX_COMMAND;

	if (number != SYS_FUTEX)
		return number == SYS_FUTEX_WAKE;
	return command <= FUTEX_LOCK_PI2 && FUTEX_WAKERS >> command & 1;
}

/* What a waiter and its waker agree on without looking the mapping up. */
static __always_inline __u64 watch_key(struct task_struct *task, struct pt_regs *regs, __u64 number)
{
	__u64 flags = number == SYS_FUTEX_WAIT || number == SYS_FUTEX_WAKE ? regs->ARGUMENT_4 :
									     regs->ARGUMENT_2;

	return flags & FUTEX_PRIVATE ? hash_word(task->tgid, regs->ARGUMENT_1) :
				       regs->ARGUMENT_1 % PAGE_BYTES;
}

static __always_inline __u32 read_owner(struct task_struct *task, bool other_task)
{
	struct pt_regs *regs = user_registers(task);
	__u32 command =
		regs->CALL_NUMBER == SYS_FUTEX ? regs->ARGUMENT_2 & FUTEX_COMMAND : FUTEX_WAIT;
	bool inherits = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
	struct mutex_words words = { 0 };
	__u32 size = inherits ? sizeof(words.futex) : sizeof(words);

	if (other_task)
		bpf_copy_from_user_task(&words, size, (void *)regs->ARGUMENT_1, task, 0);
	else
		bpf_probe_read_user(&words, size, (void *)regs->ARGUMENT_1);
	return owner_in(&words, inherits);
}

/* Returns the call's flags. Of several futexes, it takes the one that woke it, or the first. */
static __always_inline __u32 describe_call(struct futex_record *record, struct task_struct *task,
					   bool other_task, long result)
{
	struct pt_regs *regs = user_registers(task);
	struct futex_waitv one = { regs->ARGUMENT_2, regs->ARGUMENT_1, regs->ARGUMENT_4, 0 };
	const void *item = (void *)(regs->ARGUMENT_1 + (result > 0 ? result : 0) * sizeof(one));

	record->command = FUTEX_WAIT_BITSET;
	if (regs->CALL_NUMBER == SYS_FUTEX_WAITV && other_task) {
		bpf_copy_from_user_task(&one, sizeof(one), item, task, 0);
	} else if (regs->CALL_NUMBER == SYS_FUTEX_WAITV) {
		bpf_probe_read_user(&one, sizeof(one), item);
	} else if (regs->CALL_NUMBER != SYS_FUTEX_WAIT && regs->CALL_NUMBER != SYS_FUTEX_WAKE) {
		one = (struct futex_waitv){ regs->ARGUMENT_3, regs->ARGUMENT_1, regs->ARGUMENT_2,
					    0 };
		record->command = regs->ARGUMENT_2 & FUTEX_COMMAND;
	}
	record->address = one.address;
	record->value = one.value;
	return one.flags;
}

#endif
