/*
 * Which kernel lock a sleep is for, where the lock has no tracepoint. Function names would tell the
 * kind, but they depend on inlining and do not give the address. The sleeper's stack has both: its
 * entry in a wait queue is there, or a pointer to a lock that names the task as its waiter.
 */
#ifndef BPF_LOCKS_QUEUES_BPF_H
#define BPF_LOCKS_QUEUES_BPF_H

#include "bpf/abi/origin.h"
#include "bpf/abi/sleeps.h"
#include "bpf/core/features.bpf.h"
#include "bpf/stacks/stacks.bpf.h"

/* The frames that are searched lie in this many words above the scheduler's. */
#define SEARCH_WORDS	   128
#define QUEUE_LENGTH	   4096
#define WQ_FLAG_EXCLUSIVE  1
#define BUFFER_LOCK_BIT	   2
#define BUFFER_UP_TO_DATE  0x001
#define BUFFER_IN_FLIGHT   0x0c0 /* BH_Async_Read and BH_Async_Write */
#define GRACE_PERIOD_ENTER 1
#define VMA_HAS_WRITER	   (1U << 30)
#define CODE_REACH	   (1ULL << 31) /* modules are this close to the kernel */
#define AF_INET		   2
#define AF_INET6	   10

struct sleeper {
	struct cpu_state *cpu;
	__u64 task;
	__u64 from; /* where the words in cpu->window came from */
};

static __always_inline __u64 word_seen(const struct sleeper *sleeper, __u32 index)
{
	return sleeper->cpu->window[index % WINDOW_WORDS];
}

/* Returns how many words of a stack, from `sp` up, are now in cpu->window. */
static __always_inline __u32 read_sleeper(struct sleeper *sleeper, struct cpu_state *cpu,
					  __u64 task, __u64 sp)
{
	__u64 stack = word_at(MEMBER_AT(task, struct task_struct, stack));
	__u64 bytes = stack + control.stack_size - sp;

	*sleeper = (struct sleeper){ cpu, task, sp };
	if (bytes > control.stack_size)
		return 0;
	barrier_var(bytes);
	if (bytes > SEARCH_WORDS * 8ULL)
		bytes = SEARCH_WORDS * 8ULL;
	return bpf_probe_read_kernel(cpu->window, bytes, (void *)sp) ? 0 : bytes / 8;
}

/*
 * An entry's task is followed by its wake function and its two links. Entries of earlier sleeps lie
 * about the stack too, but those link to themselves.
 */
static long entry_turn(__u32 index, struct sleeper *sleeper)
{
	__u64 function, next, link = sleeper->from + (index + 2) * 8ULL;

	if (word_seen(sleeper, index) != sleeper->task)
		return LOOP_ON;
	function = word_seen(sleeper, index + 1);
	next = word_seen(sleeper, index + 2);
	if (!function || (function != control.landmarks[WAKES_AND_REMOVES] &&
			  function != control.landmarks[WAKES_FOLIO_WAITER] &&
			  function != control.landmarks[WAKES_BIT_WAITER]))
		return LOOP_ON;
	if (next == link || (__s64)(next & word_seen(sleeper, index + 3)) >= 0 ||
	    word_at(MEMBER_AT(next, struct list_head, prev)) != link)
		return LOOP_ON;
	sleeper->cpu->sleep.entry = STRUCT_OF(link, struct wait_queue_entry, entry);
	return LOOP_STOP;
}

static __always_inline __u64 find_entry(struct sleeper *sleeper, __u32 words)
{
	sleeper->cpu->sleep.entry = 0;
	bpf_loop(words > 3 ? words - 3 : 0, entry_turn, sleeper, 0);
	return ONCE(sleeper->cpu->sleep.entry);
}

static __always_inline __u64 wake_function(__u64 entry)
{
	return word_at(MEMBER_AT(entry, struct wait_queue_entry, func));
}

static long head_turn(__u32 turn __attribute__((unused)), struct turns *turns)
{
	__u64 node = word_at(turns->cpu->sleep.node);

	turns->cpu->sleep.node = node;
	return node && wake_function(STRUCT_OF(node, struct wait_queue_entry, entry)) ==
				       control.landmarks[WAKES_AND_REMOVES] ?
		       LOOP_ON :
		       LOOP_STOP;
}

static __always_inline bool is_code(__u64 address)
{
	return address - control.known_function + CODE_REACH < 2 * CODE_REACH && (__s64)address < 0;
}

/* A new entry is the last in its queue, so the head is seldom more than a step away. */
static __always_inline void find_socket(struct cpu_state *cpu, __u64 entry)
{
	struct turns turns = { .cpu = cpu };
	struct sock *socket;

	cpu->sleep.node = MEMBER_AT(entry, struct wait_queue_entry, entry);
	bpf_loop(QUEUE_LENGTH, head_turn, &turns, 0);
	socket = (struct sock *)STRUCT_OF(ONCE(cpu->sleep.node), struct sock, sk_lock.wq.head);
	if (is_code((__u64)BPF_CORE_READ(socket, sk_state_change)) &&
	    is_code((__u64)BPF_CORE_READ(socket, sk_data_ready)) &&
	    is_code((__u64)BPF_CORE_READ(socket, sk_write_space)) &&
	    is_code((__u64)BPF_CORE_READ(socket, sk_error_report)) &&
	    (__s64)BPF_CORE_READ(socket, sk_prot_creator) < 0)
		cpu->sleep = (struct sleep_reason){ .lock = MEMBER_AT((__u64)socket, struct sock,
								      sk_lock),
						    .type = LOCK_SOCKET,
						    .home = HOME_TYPE };
}

/* A folio that is not up to date is locked until a read has filled it. */
static __always_inline void find_folio(struct cpu_state *cpu, __u64 entry)
{
	struct wait_page_queue *wait = (void *)STRUCT_OF(entry, struct wait_page_queue, wait);
	__u64 folio = (__u64)BPF_CORE_READ(wait, folio);

	if (BPF_CORE_READ(wait, bit_nr) == PG_locked &&
	    word_at(folio) >> bpf_core_enum_value(enum pageflags, PG_uptodate) & 1)
		cpu->sleep = (struct sleep_reason){ .lock = folio,
						    .type = LOCK_FOLIO,
						    .home = HOME_TYPE };
}

/* A buffer's lock is also held for its I/O. Not all of that shows here, but its waker's does. */
static __always_inline void find_bit(struct cpu_state *cpu, __u64 entry, bool in_iowait)
{
	struct wait_bit_queue_entry *wait =
		(void *)STRUCT_OF(entry, struct wait_bit_queue_entry, wq_entry);
	__u64 word = (__u64)BPF_CORE_READ(wait, key.flags), size = 0;
	bool is_buffer;

	if (has_buffers() && in_iowait && BPF_CORE_READ(wait, key.bit_nr) == BUFFER_LOCK_BIT)
		size = word_at(MEMBER_AT(word, struct buffer_head, b_size));
	is_buffer = size >= 512 && size <= 1U << 21 && !(size & (size - 1));
	if (!is_buffer ||
	    (word_at(word) & (BUFFER_UP_TO_DATE | BUFFER_IN_FLIGHT)) == BUFFER_UP_TO_DATE)
		cpu->sleep = (struct sleep_reason){ .lock = word,
						    .type = LOCK_BIT,
						    .home = is_buffer ? HOME_TYPE : HOME_UNKNOWN };
}

static __always_inline bool is_empty_list(__u64 head)
{
	return word_at(head) == head;
}

/* An empty list points at itself, and any other at the stack of a task that waits there. */
static __always_inline bool may_be_queue(__u64 head)
{
	__u64 next = word_at(head), prev = word_at(MEMBER_AT(head, struct list_head, prev));

	return (__s64)(next & prev) < 0 && (next == head) == (prev == head);
}

/* A writer waits for a grace period first, and then for the readers to leave. */
static __always_inline bool is_writing_percpu(__u64 lock, __u64 task)
{
	struct percpu_rw_semaphore *sem = (struct percpu_rw_semaphore *)lock;
	__u64 entering = MEMBER_AT(lock, struct percpu_rw_semaphore, rss.gp_wait.head);
	__u64 waiters = MEMBER_AT(lock, struct percpu_rw_semaphore, waiters.head);
	__u32 state = BPF_CORE_READ(sem, rss.gp_state);

	if (state - GRACE_PERIOD_ENTER > 3 || BPF_CORE_READ(sem, rss.gp_count) - 1U >= PID_LIMIT)
		return false;
	if (state == GRACE_PERIOD_ENTER)
		return !BPF_CORE_READ(sem, writer.task) && may_be_queue(entering) &&
		       is_empty_list(waiters);
	return (__u64)BPF_CORE_READ(sem, writer.task) == task &&
	       BPF_CORE_READ(sem, block.counter) == 1 && may_be_queue(waiters);
}

static long percpu_turn(__u32 index, struct sleeper *sleeper)
{
	__u64 word = word_seen(sleeper, index);

	if (word % 8 || !is_plain_memory(control.plain_memory, word) ||
	    !is_writing_percpu(word, sleeper->task))
		return LOOP_ON;
	sleeper->cpu->sleep = (struct sleep_reason){ .lock = word, .type = LOCK_PERCPU_WRITE };
	return LOOP_STOP;
}

static long vma_turn(__u32 index, struct sleeper *sleeper)
{
	struct vm_area_struct *area = (struct vm_area_struct *)word_seen(sleeper, index);
	struct task_struct *task = (struct task_struct *)sleeper->task;

	if (!vma_has_count() || !is_plain_memory(control.plain_memory, (__u64)area) ||
	    BPF_CORE_READ(area, vm_mm) != BPF_CORE_READ(task, mm) ||
	    BPF_CORE_READ(area, vm_refcnt.refs.counter) / VMA_HAS_WRITER != 1 ||
	    BPF_CORE_READ(area, vm_start) % PAGE_BYTES)
		return LOOP_ON;
	sleeper->cpu->sleep.lock = MEMBER_AT((__u64)area, struct vm_area_struct, vm_refcnt);
	return LOOP_STOP;
}

static __always_inline bool is_writing_vma(__u64 task)
{
	struct mm_struct *mm = BPF_CORE_READ((struct task_struct *)task, mm);

	return vma_has_count() && mm && (__u64)BPF_CORE_READ(mm, vma_writer_wait.task) == task;
}

/* Fills in cpu->sleep for an uninterruptible sleeper, whose stack is in use from `sp` up. */
__noinline int explain_sleep(struct cpu_state *cpu, __u64 task, __u64 sp, __u32 in_iowait)
{
	struct sleeper sleeper;
	__u64 entry, function;
	__u32 words;
	bool exclusive;

	if (!cpu)
		return 0;
	words = read_sleeper(&sleeper, cpu, task, sp);
	entry = find_entry(&sleeper, words);
	cpu->sleep = (struct sleep_reason){ .type = in_iowait ? LOCK_UNKNOWN : LOCK_SLEEP };
	if (entry) {
		function = wake_function(entry);
		exclusive = int_at(MEMBER_AT(entry, struct wait_queue_entry, flags)) &
			    WQ_FLAG_EXCLUSIVE;
		if (function == control.landmarks[WAKES_FOLIO_WAITER])
			find_folio(cpu, entry);
		else if (exclusive && function == control.landmarks[WAKES_BIT_WAITER])
			find_bit(cpu, entry, in_iowait);
		else if (exclusive && has_sockets())
			find_socket(cpu, entry);
	}
	if (ONCE(cpu->sleep.type) != LOCK_SLEEP || !KNOWS_ARCH)
		return 0;
	if (is_writing_vma(task)) {
		cpu->sleep = (struct sleep_reason){ .type = LOCK_VMA, .home = HOME_TYPE };
		bpf_loop(words, vma_turn, &sleeper, 0);
	} else {
		bpf_loop(words, percpu_turn, &sleeper, 0);
	}
	return 0;
}

/* Returns the number of the socket's ends in the stack table, which they may only half fill. */
__noinline int record_socket(struct cpu_state *cpu, __u64 lock)
{
	struct sock *socket = (struct sock *)STRUCT_OF(lock, struct sock, sk_lock);
	struct socket_ends ends = { 0 };

	if (!has_sockets() || !cpu || !config.stack_depth ||
	    ONCE(control.stacks_used[ONCE(control.stack_generation) & 1]) > config.max_entries / 2)
		return 0;
	ends.family = BPF_CORE_READ(socket, __sk_common.skc_family);
	ends.protocol = BPF_CORE_READ(socket, sk_protocol);
	if (ends.family == AF_INET || ends.family == AF_INET6) {
		ends.ports[0] = BPF_CORE_READ(socket, __sk_common.skc_num);
		ends.ports[1] = bpf_ntohs(BPF_CORE_READ(socket, __sk_common.skc_dport));
	}
	if (ends.family == AF_INET) {
		bpf_core_read(ends.addresses[0], 4, &socket->__sk_common.skc_rcv_saddr);
		bpf_core_read(ends.addresses[1], 4, &socket->__sk_common.skc_daddr);
	} else if (ends.family == AF_INET6 &&
		   bpf_core_field_exists(struct sock, __sk_common.skc_v6_daddr)) {
		bpf_core_read(ends.addresses[0], 16, &socket->__sk_common.skc_v6_rcv_saddr);
		bpf_core_read(ends.addresses[1], 16, &socket->__sk_common.skc_v6_daddr);
	}
	__builtin_memcpy(cpu->frames, &ends, sizeof(ends));
	cpu->nr_frames = sizeof(ends) / 8;
	cpu->was_walked = false;
	return record_stack(cpu);
}

#endif
