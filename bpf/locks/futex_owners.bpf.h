/*
 * Who holds a pthread mutex. The mutex has only a thread id, of the program's own PID namespace,
 * and Linux 6.1 gives BPF no way to look one up. But an owner that lets a waiter in calls futex to
 * do so, and leaves its name in a table here; one that does not is still in the process's list.
 */
#ifndef BPF_LOCKS_FUTEX_OWNERS_BPF_H
#define BPF_LOCKS_FUTEX_OWNERS_BPF_H

#include "bpf/abi/records.h"
#include "bpf/locks/owners.bpf.h"

#define FUTEX_TID_MASK	  0x3fffffffU
#define FUTEX_HAS_WAITERS 0x80000000U
#define GLIBC_CONTENDED	  2
/* A search holds its CPU, so it stays under a millisecond, and is not repeated for a while. */
#define THREADS_TO_SEARCH 4096
#define SEARCH_HOLDS_NS	  100000000

/* The start of glibc's pthread_mutex_t. */
struct mutex_words {
	__u32 futex;
	__u32 count;
	__u32 owner;
};

SHARED_ARRAY(ls_known, sizeof(struct known_thread));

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

/* A thread's id as it sees it, and that namespace. */
static __always_inline __u32 own_id(struct task_struct *task, __u64 *ns)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	__s32 nr = 0;

	*ns = 0;
	return read_upid(pid, BPF_CORE_READ(pid, level), &nr, ns) ? 0 : nr;
}

/* Entries are written without a lock, and this tells a torn one, or another thread's. */
static __always_inline __u64 seal(const struct task_ref *ref, __u64 ns, __u32 id)
{
	__u64 hash = hash_word(hash_word(ns, id), ref->start);

	hash = hash_word(hash, (__u64)ref->id << 32 | (__u32)ref->ns_id);
	return hash_word(hash_word(hash, ref->comm[0]), ref->comm[1]);
}

static __always_inline struct known_thread *known_thread(__u64 ns, __u32 id)
{
	return element(&ls_known, (id + (hash_word(0, ns) >> 32)) % KNOWN_THREADS);
}

__noinline int introduce_self(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct known_thread *known, self;
	__u64 ns;
	__u32 id = own_id(task, &ns);

	describe_task(&self.ref, task);
	self.seal = seal(&self.ref, ns, id);
	self.searched = 0;
	known = known_thread(ns, id);
	if (known && known->seal != self.seal)
		*known = self;
	return 0;
}

struct thread_search {
	__u64 head;
	__u64 next;
	__u64 found;
	__u32 id;
};

static long thread_turn(__u32 turn __attribute__((unused)), struct thread_search *search)
{
	__u64 node = word_at(search->next), ns;
	__u64 task = node - bpf_core_field_offset(struct task_struct, thread_node);

	if (!node || node == search->head)
		return LOOP_STOP;
	search->next = node;
	if (own_id((struct task_struct *)task, &ns) != search->id)
		return LOOP_ON;
	search->found = task;
	return LOOP_STOP;
}

/* Looks among the threads of the process whose signal_struct is at that address. */
__noinline int describe_sibling(struct task_ref *ref, __u64 signal, __u32 id)
{
	__u64 head = signal + bpf_core_field_offset(struct signal_struct, thread_head);
	struct thread_search search = { head, head, control.unknown_zero, id };

	if (!ref || !id)
		return 0;
	bpf_loop(THREADS_TO_SEARCH, thread_turn, &search, 0);
	return describe_owner(ref, ONCE(search.found));
}

/* The table may be out of date for an owner that has not released the mutex. */
static __always_inline void describe_futex_owner(struct task_ref *ref, struct task_struct *waiter,
						 __u32 id, bool released)
{
	struct known_thread *known, copy;
	__u64 ns, now;

	if (!id)
		return;
	own_id(waiter, &ns);
	known = known_thread(ns, id);
	if (!known)
		return;
	copy = *known;
	barrier();
	if (copy.seal != seal(&copy.ref, ns, id))
		copy = (struct known_thread){ 0 };
	now = released ? 0 : bpf_ktime_get_ns();
	if (now && now - copy.searched > SEARCH_HOLDS_NS) {
		describe_sibling(ref, (__u64)BPF_CORE_READ(waiter, signal), id);
		if (ref->id)
			copy.ref = *ref;
		copy.seal = seal(&copy.ref, ns, id);
		copy.searched = now;
		*known = copy;
	}
	*ref = copy.ref;
}

#endif
