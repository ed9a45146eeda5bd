/* Who holds a user lock. Each function gives the address of a task, or 0 if that is not known. */
#ifndef BPF_LOCKS_USER_OWNERS_BPF_H
#define BPF_LOCKS_USER_OWNERS_BPF_H

#include "bpf/locks/owners.bpf.h"
#include "bpf/locks/queues.bpf.h"
#include "bpf/locks/user_calls.bpf.h"

#define FUTEX_TID_MASK	  0x3fffffffU
#define FUTEX_HAS_WAITERS 0x80000000U
#define GLIBC_CONTENDED	  2
#define SEMAPHORE_SETS	  32768 /* the rest of an id counts how often its place has been used */
#define FILES_TO_SEARCH	  4096

/* The start of glibc's pthread_mutex_t. */
struct mutex_words {
	__u32 futex;
	__u32 count;
	__u32 owner;
};

/* Returns 0 if the words do not look like a held mutex. lockstat checks that they are one. */
static __always_inline __u32 owner_in(const struct mutex_words *words, bool inherits_priority)
{
	__u32 in_futex = words->futex & FUTEX_TID_MASK;

	if (inherits_priority)
		return in_futex;
	/* A robust mutex has its owner in both places. */
	if (words->futex & FUTEX_HAS_WAITERS ? words->owner == in_futex :
					       words->futex == GLIBC_CONTENDED)
		return words->owner;
	return 0;
}

/* A mutex has a thread id of the program's own PID namespace. */
static __always_inline __u64 futex_owner(const struct user_call *call, struct task_struct *task,
					 bool other_task)
{
	__u32 command = call->flags & CALL_COMMAND;
	bool inherits = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct mutex_words words = { 0 };

	read_user(&words, inherits ? sizeof(words.futex) : sizeof(words), call->address, task,
		  other_task);
	return task_of_id(pid, BPF_CORE_READ(pid, level), owner_in(&words, inherits));
}

/* A semaphore keeps the process that changed it last, which for a lock is the one that holds it. */
static __always_inline __u64 semaphore_owner(const struct user_call *call)
{
	struct sem_array *set;

	if (!(call->flags & CALL_UNDOES) || !bpf_core_type_exists(struct sem_array))
		return 0;
	set = (void *)idr_entry(MEMBER_AT(call->inode, struct ipc_namespace, ids[0].ipcs_idr),
				call->address % SEMAPHORE_SETS);
	if (!set || (__u32)BPF_CORE_READ(set, sem_perm.id) != call->address ||
	    call->offset >= (__u32)BPF_CORE_READ(set, sem_nsems))
		return 0;
	return task_of_pid(word_at(MEMBER_AT((__u64)set, struct sem_array, sems) +
				   call->offset * bpf_core_type_size(struct sem) +
				   bpf_core_field_offset(struct sem, sempid)));
}

/* A request for a file lock has a wait queue of its own, with its one waiter in it. */
EXTRA_FUNCTION int find_request(struct cpu_state *cpu, __u64 task, __u64 sp, __u64 file)
{
	struct sleeper sleeper;
	__u64 entry, request;

	if (!cpu)
		return 0;
	entry = find_entry(&sleeper, read_sleeper(&sleeper, cpu, task, sp));
	request = word_at(MEMBER_AT(entry, struct wait_queue_entry, entry)) -
		  FILE_LOCK_OFFSET(wait.head);
	cpu->sleep.lock = entry && word_at(request + FILE_LOCK_OFFSET(file)) == file ? request : 0;
	return 0;
}

static __always_inline __u64 blocker_of(__u64 request)
{
	return request ? word_at(request + FILE_LOCK_OFFSET(blocker)) : 0;
}

/* A request that conflicts with another waiting one is queued behind that, and not on the lock. */
static long blocker_turn(__u32 turn __attribute__((unused)), struct turns *turns)
{
	__u64 blocker = blocker_of(turns->cpu->sleep.node);

	if (blocker)
		turns->cpu->sleep.node = blocker;
	return blocker ? LOOP_ON : LOOP_STOP;
}

struct file_search {
	struct cpu_state *cpu;
	__u64 task;
	__u64 file;
};

static long file_turn(__u32 fd, struct file_search *search)
{
	if (file_of_descriptor((struct task_struct *)search->task, fd) != search->file)
		return LOOP_ON;
	search->cpu->sleep.node = search->task;
	return LOOP_STOP;
}

/*
 * Leaves the owner in cpu->sleep.node. The lock has the id of the process that took it, but one
 * that belongs to an open file can outlive that process. So the process must still have the file.
 */
EXTRA_FUNCTION int find_file_owner(struct cpu_state *cpu, __u64 request, __u64 waiter_pid)
{
	struct turns turns = { .cpu = cpu };
	struct file_search search;
	struct task_struct *owner;
	__u64 lock;
	__u32 nr_files;

	if (!cpu)
		return 0;
	cpu->sleep.node = request;
	bpf_loop(QUEUE_LENGTH, blocker_turn, &turns, 0);
	lock = ONCE(cpu->sleep.node);
	cpu->sleep.node = 0;
	if (lock == request || blocker_of(lock))
		return 0;
	search = (struct file_search){
		cpu, task_of_id((struct pid *)waiter_pid, 0, int_at(lock + FILE_LOCK_OFFSET(pid))),
		word_at(lock + FILE_LOCK_OFFSET(file))
	};
	owner = (struct task_struct *)search.task;
	if (!owner || !search.file)
		return 0;
	nr_files = BPF_CORE_READ(owner, files, fdt, max_fds);
	if (word_at(lock + FILE_LOCK_OFFSET(owner)) == (__u64)BPF_CORE_READ(owner, files))
		cpu->sleep.node = search.task;
	else
		bpf_loop(nr_files < FILES_TO_SEARCH ? nr_files : FILES_TO_SEARCH, file_turn,
			 &search, 0);
	return 0;
}

static __always_inline __u64 user_owner(struct cpu_state *cpu, const struct user_call *call,
					struct task_struct *task, bool other_task, __u64 request)
{
	if (call->type == LOCK_FUTEX)
		return futex_owner(call, task, other_task);
	if (call->type == LOCK_SYSV)
		return semaphore_owner(call);
	if (call->type != LOCK_FILE)
		return 0;
	find_file_owner(cpu, request, (__u64)BPF_CORE_READ(task, thread_pid));
	return ONCE(cpu->sleep.node);
}

#endif
