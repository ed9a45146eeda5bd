/*
 * What a sleeping task's system call waits for: a futex, a file lock or a System V semaphore. A nap
 * is a wait too, since it may be between two tries at a lock. Only its stack tells.
 */
#ifndef BPF_LOCKS_USER_CALLS_BPF_H
#define BPF_LOCKS_USER_CALLS_BPF_H

#include "bpf/core/trees.bpf.h"
#include "bpf/stacks/user_stack.bpf.h"

#define FUTEX_WAIT	      0
#define FUTEX_WAKE	      1
#define FUTEX_LOCK_PI	      6
#define FUTEX_WAIT_BITSET     9
#define FUTEX_WAIT_REQUEUE_PI 11
#define FUTEX_LOCK_PI2	      13
#define FUTEX_PRIVATE	      128
#define FUTEX_COMMAND	      127

#define F_SETLKW     7
#define F_OFD_SETLKW 38
#define SEM_UNDO     0x1000

struct futex_waitv {
	__u64 value;
	__u64 address;
	__u32 flags;
	__u32 reserved;
};

struct sembuf {
	__u16 number;
	__s16 change;
	__s16 flags;
};

/* Only an iterator can read another task's memory. */
static __always_inline void read_user(void *to, __u32 size, __u64 address, struct task_struct *task,
				      bool other_task)
{
	if (other_task)
		bpf_copy_from_user_task(to, size, (void *)address, task, 0);
	else
		bpf_probe_read_user(to, size, (void *)address);
}

static __always_inline bool is_waiting_command(__u32 command)
{
	const __u32 waits = 1 << FUTEX_WAIT | 1 << FUTEX_LOCK_PI | 1 << FUTEX_WAIT_BITSET |
			    1 << FUTEX_WAIT_REQUEUE_PI | 1 << FUTEX_LOCK_PI2;

	return command <= FUTEX_LOCK_PI2 && waits >> command & 1;
}

/*
 * A timed call that was stopped goes on under another number, with its arguments as they were. What
 * the kernel keeps for poll() starts like a futex's, but has 0 or 1 in place of the flags.
 */
static __always_inline __u64 call_number(struct task_struct *task, struct pt_regs *regs)
{
	if (regs->CALL_NUMBER == SYS_RESTART_SYSCALL &&
	    (__u64)BPF_CORE_READ(task, restart_block.futex.uaddr) == regs->ARGUMENT_1 &&
	    BPF_CORE_READ(task, restart_block.futex.flags) > 1 &&
	    regs->ARGUMENT_1 >= SMALLEST_KERNEL_PAGE)
		return SYS_FUTEX;
	return regs->CALL_NUMBER;
}

static __always_inline struct wait_event announced_event(struct task_struct *task, bool other_task)
{
	struct wait_event event = { 0 };
	__u64 start, bytes, offset = 0, pointer = 0;

	if (!ONCE(control.announcers[0].code_bytes))
		return event;
	start = task->mm->start_code;
	bytes = task->mm->end_code - start;
	UNROLLED
	for (__u32 i = 0; i < MAX_ANNOUNCERS; i++) {
		if (ONCE(control.announcers[i].code_bytes) == bytes) {
			offset = ONCE(control.announcers[i].pointer);
			event.announcer = i + 1;
			break;
		}
	}
	/* The pointer of a build that has only just been listed may still read as 0, as if it came
	 * later. */
	if (offset) {
		read_user(&pointer, sizeof(pointer), start + offset, task, other_task);
		read_user(&event.number, sizeof(event.number), pointer, task, other_task);
	}
	return event;
}

static __always_inline bool is_epoll(__u64 number)
{
	return number == SYS_EPOLL_WAIT || number == SYS_EPOLL_PWAIT;
}

/* Servers sleep in epoll all the time, so that is a wait only if the program says so. */
static __always_inline bool may_sleep_for_lock(__u64 number, struct task_struct *task,
					       bool other_task)
{
	__u32 class;

	if (number == SYS_SELECT || number == SYS_PSELECT6)
		return !(__u32)user_registers(task)->ARGUMENT_1;
	if (!is_epoll(number))
		return number == SYS_NANOSLEEP || number == SYS_CLOCK_NANOSLEEP;
	class = EVENT_CLASS(announced_event(task, other_task).number);
	return class == EVENT_LOCK || class == EVENT_BUFFER_PIN;
}

/* The type that an interruptible sleep in that call is a wait for, or LOCK_UNKNOWN. */
static __always_inline __u32 type_of_call(__u64 number, struct task_struct *task, bool other_task)
{
	__u32 command = user_registers(task)->ARGUMENT_2;

	if (number == SYS_FUTEX)
		return is_waiting_command(command & FUTEX_COMMAND) ? LOCK_FUTEX : LOCK_UNKNOWN;
	if (number == SYS_FUTEX_WAIT || number == SYS_FUTEX_WAITV)
		return LOCK_FUTEX;
	if (number == SYS_SEMOP || number == SYS_SEMTIMEDOP)
		return LOCK_SYSV;
	if (number == SYS_FLOCK ||
	    (number == SYS_FCNTL && (command == F_SETLKW || command == F_OFD_SETLKW)))
		return LOCK_FILE;
	return may_sleep_for_lock(number, task, other_task) ? LOCK_USER_SLEEP : LOCK_UNKNOWN;
}

/* Of several futexes, it takes the first. */
static __always_inline void describe_futex(struct user_call *call, struct task_struct *task,
					   bool other_task)
{
	struct pt_regs *regs = user_registers(task);
	struct futex_waitv one = { regs->ARGUMENT_2, regs->ARGUMENT_1, regs->ARGUMENT_4, 0 };

	call->flags = FUTEX_WAIT_BITSET;
	if (regs->CALL_NUMBER == SYS_FUTEX_WAITV) {
		read_user(&one, sizeof(one), regs->ARGUMENT_1, task, other_task);
	} else if (regs->CALL_NUMBER != SYS_FUTEX_WAIT) {
		one = (struct futex_waitv){ regs->ARGUMENT_3, regs->ARGUMENT_1, regs->ARGUMENT_2,
					    0 };
		call->flags = regs->ARGUMENT_2 & FUTEX_COMMAND;
	}
	call->address = one.address;
	call->value = one.value;
	call->flags |= call->value ? CALL_HAS_VALUE : 0;
	call->is_private = !!(one.flags & FUTEX_PRIVATE);
}

EXTRA_FUNCTION int find_shared_futex(struct user_call *call, __u64 mm)
{
	struct area area = { 0 };
	struct inode *inode;

	if (!call || !find_area(&area, mm, call->address) || !(area.flags & VM_MAYSHARE))
		return 0;
	inode = (struct inode *)word_at(MEMBER_AT(area.file, struct file, f_inode));
	call->inode = BPF_CORE_READ(inode, i_ino) + 1;
	call->device = BPF_CORE_READ(inode, i_sb, s_dev);
	call->offset = call->address - area.start + area.first_page * PAGE_BYTES;
	return 0;
}

/* A lock may be two operations: one waits for zero, and the next takes the semaphore. */
static __always_inline void describe_semaphore(struct user_call *call, struct task_struct *task,
					       bool other_task)
{
	struct pt_regs *regs = user_registers(task);
	struct sembuf operations[2] = { 0 };

	read_user(&operations[0], sizeof(*operations), regs->ARGUMENT_2, task, other_task);
	if ((__u32)regs->ARGUMENT_3 > 1)
		read_user(&operations[1], sizeof(*operations),
			  regs->ARGUMENT_2 + sizeof(*operations), task, other_task);
	call->address = (__u32)regs->ARGUMENT_1;
	call->offset = operations[0].number;
	call->inode = (__u64)BPF_CORE_READ(task, nsproxy, ipc_ns);
	call->flags = (operations[0].flags | operations[1].flags) & SEM_UNDO ? CALL_UNDOES : 0;
}

static __always_inline __u64 locked_file(struct task_struct *task)
{
	return file_of_descriptor(task, user_registers(task)->ARGUMENT_1);
}

static __always_inline void describe_call(struct user_call *call, struct task_struct *task,
					  bool other_task, __u32 type)
{
	struct inode *inode;

	*call = (struct user_call){ .type = type };
	if (type == LOCK_SYSV) {
		describe_semaphore(call, task, other_task);
	} else if (type == LOCK_FILE) {
		inode = (struct inode *)word_at(MEMBER_AT(locked_file(task), struct file, f_inode));
		call->address = BPF_CORE_READ(inode, i_ino);
		call->inode = call->address + 1;
		call->device = BPF_CORE_READ(inode, i_sb, s_dev);
		call->offset = ~0ULL; /* so that it is not the futex at the file's start */
	} else if (type != LOCK_USER_SLEEP) {
		describe_futex(call, task, other_task);
		if (config.user_locks && !call->is_private)
			find_shared_futex(call, (__u64)BPF_CORE_READ(task, mm));
	}
	if (config.user_locks)
		call->event = announced_event(task, other_task);
}

/* Whether a task that wakes a waiter of that type does so by releasing its lock. */
static __always_inline bool call_releases(__u64 number, __u32 type)
{
	/* PostgreSQL wakes a process with a signal. */
	if (type == LOCK_USER_SLEEP)
		return number == SYS_KILL;
	return number == SYS_FUTEX || number == SYS_FUTEX_WAKE || number == SYS_FUTEX_REQUEUE ||
	       number == SYS_SEMOP || number == SYS_SEMTIMEDOP || number == SYS_SEMCTL;
}

static __always_inline bool call_wakes_one(struct pt_regs *regs)
{
	return regs->CALL_NUMBER == SYS_FUTEX && (regs->ARGUMENT_2 & FUTEX_COMMAND) == FUTEX_WAKE &&
	       (__u32)regs->ARGUMENT_3 == 1;
}

#endif
