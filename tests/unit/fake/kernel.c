#include "tests/unit/fake/kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/fake/helpers.h"

/* The probes are written for their own compiler's warnings, which `make lint` also applies. */
#pragma GCC diagnostic ignored "-Wconversion"
#pragma GCC diagnostic ignored "-Wsign-conversion"
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#pragma GCC diagnostic ignored "-Wpointer-arith"
#pragma GCC diagnostic ignored "-Wshadow"

#define config (*fake_config)
#include "bpf/full.bpf.c" /* NOLINT(bugprone-suspicious-include) */

#define STACK_WORDS 2048
#define CALL_WORDS  32
#define USER_WORDS  8

/* What makes a task's registers those of a 64-bit program in a call that has not returned. */
#ifdef BPF_ARCH_X86_64_BPF_H
#define BE_IN_CALL(saved) ((saved)->ax = NO_RESULT_YET)
#define BE_64_BIT(saved)  ((saved)->cs = USER_CODE_SEGMENT)
#elif defined(BPF_ARCH_AARCH64_BPF_H)
#define BE_IN_CALL(saved) ((saved)->regs[0] = (saved)->orig_x0)
#define BE_64_BIT(saved)  ((saved)->pstate = 0)
#else
#define BE_IN_CALL(saved) ((void)0)
#define BE_64_BIT(saved)  ((void)0)
#endif

static struct fake_task {
	struct task_struct task;
	__u64 stack[STACK_WORDS];
	struct pt_regs registers;
	__u64 user_stack[USER_WORDS];
} tasks[FAKE_TASKS + 1];

static struct rq run_queue;
static struct cfs_rq fair_queue = { .rq = &run_queue };
static struct mm_struct memory = { .end_code = 1 };
static struct mutex mutexes[4];
static __u64 interrupt_stacks[FAKE_CPUS][STACK_WORDS];
static __u64 kernel_stack[3];
static struct event_at now;
static int iterator_output;

#define MAP(name)                                                                    \
	{                                                                            \
#name, &(name), sizeof(*(name).value_size) / sizeof(int), 0, 0, NULL \
	}

static struct fake_map {
	const char *name;
	void *definition;
	size_t defined_size, element_size, elements;
	char *memory;
} maps[] = { MAP(ls_cpus),	 MAP(ls_slots),	      MAP(ls_rows),	  MAP(ls_row_index),
	     MAP(ls_stacks),	 MAP(ls_stack_index), MAP(ls_steps),	  MAP(ls_ranges),
	     MAP(ls_tasks),	 MAP(ls_ring),	      MAP(ls_watched),	  MAP(ls_sleeps),
	     MAP(ls_sleep_sums), MAP(ls_recipes),     MAP(ls_past_waits), MAP(ls_owned),
	     MAP(ls_spinning),	 MAP(ls_followed) };

#define NR_MAPS (sizeof(maps) / sizeof(maps[0]))

static void *bpf_map_lookup_elem(void *map, const __u32 *index)
{
	for (size_t i = 0; i < NR_MAPS; i++)
		if (maps[i].definition == map && *index < maps[i].elements)
			return maps[i].memory + *index * maps[i].element_size;
	return NULL;
}

static long bpf_seq_write(void *file __attribute__((unused)), const void *bytes, size_t size)
{
	return write(iterator_output, bytes, size) < 0;
}

static struct task_struct *bpf_get_current_task_btf(void)
{
	return &tasks[now.task].task;
}

static long bpf_task_pt_regs(struct task_struct *task)
{
	return (long)&((struct fake_task *)task)->registers;
}

static __u32 bpf_get_smp_processor_id(void)
{
	return now.cpu;
}

static __u64 bpf_ktime_get_ns(void)
{
	return now.time;
}

static long bpf_get_stack(void *context __attribute__((unused)), __u64 *frames,
			  __u32 size __attribute__((unused)), __u64 flags __attribute__((unused)))
{
	kernel_stack[2] = now.caller;
	memcpy(frames, kernel_stack, sizeof(kernel_stack));
	return now.caller ? (long)sizeof(kernel_stack) : -1;
}

void fake_boot(const struct probe_config *settings, uint64_t in_tracer, uint64_t in_lock)
{
	kernel_stack[0] = in_tracer;
	kernel_stack[1] = in_lock;
	fake_config = settings;
	control = (struct probe_control){ .stack_size = sizeof(tasks->stack) };
	ring_control = (struct ring_control){ 0 };
	memset(tasks, 0, sizeof(tasks));
	memset(mutexes, 0, sizeof(mutexes));
	for (int i = 0; i <= FAKE_TASKS; i++) {
		struct fake_task *fake = &tasks[i];

		fake->task = (struct task_struct){ .stack = fake->stack,
						   .on_cpu = true,
						   .se.cfs_rq = &fair_queue,
						   .pid = FAKE_ID(i),
						   .tgid = FAKE_ID(0),
						   .group_leader = &tasks->task,
						   .mm = &memory };
		snprintf(fake->task.comm, sizeof(fake->task.comm), "task %d", (uint8_t)i);
		fake->task.SAVED_STACK_POINTER = (__u64)&fake->stack[STACK_WORDS - CALL_WORDS];
		BE_64_BIT(&fake->registers);
		fake->registers.STACK_POINTER = (__u64)fake->user_stack;
		fake->task.THREAD_POINTER = (__u64)&fake->user_stack[USER_WORDS / 2];
	}
}

void *fake_map(const char *name, size_t elements, size_t element_size)
{
	if (*name == '.')
		return strstr(name, "control") ? (void *)&control :
		       strstr(name, "ring")    ? (void *)&ring_control :
		       strstr(name, "layout")  ? (void *)&layout :
						 &location;
	for (size_t i = 0; i < NR_MAPS; i++) {
		if (strcmp(maps[i].name, name) == 0) {
			maps[i].elements = elements ?: 1;
			maps[i].element_size = element_size ?: maps[i].defined_size;
			return maps[i].memory = calloc(maps[i].elements, maps[i].element_size);
		}
	}
	return NULL;
}

void fake_halt(void)
{
	for (size_t i = 0; i < NR_MAPS; i++) {
		free(maps[i].memory);
		maps[i].memory = NULL;
	}
}

uint64_t fake_mutex(size_t number, int owner)
{
	mutexes[number].owner.counter = owner ? (long)&tasks[owner].task : 0;
	return (uint64_t)&mutexes[number];
}

/* A handler's context is on the stack of whoever fired the tracepoint. */
static __u64 *fire(struct event_at at, __u64 first, __u64 second)
{
	__u64 *stack = at.in_interrupt ? interrupt_stacks[at.cpu] : tasks[at.task].stack;
	__u64 *context = stack + STACK_WORDS - (at.depth + 1ULL) * CALL_WORDS;

	now = at;
	context[0] = first;
	context[1] = second;
	return context;
}

void fake_begin(struct event_at at, uint32_t flags)
{
	tasks[at.task].task.__state = !(flags & LOCK_F_SPIN) * 2;
	ls_lock_begin(fire(at, at.lock, flags));
}

void fake_end(struct event_at at, int result)
{
	tasks[at.task].task.__state = 0;
	ls_lock_end(fire(at, at.lock, result));
}

static void enter_call(int task, __u64 number, __u64 first, __u64 second)
{
	struct pt_regs *registers = &tasks[task].registers;

	registers->CALL_NUMBER = number;
	registers->ARGUMENT_1 = first;
	registers->ARGUMENT_2 = second;
	BE_IN_CALL(registers);
}

/* Task 0 is the one that is switched to and from. */
static void switch_tasks(struct event_at at, int from, int to)
{
	__u64 *context;

	at.task = from;
	at.depth++;
	context = fire(at, false, (__u64)&tasks[from].task);
	context[2] = (__u64)&tasks[to].task;
	context[3] = tasks[from].task.__state;
	run_queue.clock = at.time;
	tasks[from].task.nvcsw++;
	ls_switch(context);
	if (config.causes)
		ls_state_switch(context);
	tasks[to].task.sched_info.last_arrival = at.time;
	tasks[from].task.on_cpu = false;
	tasks[to].task.on_cpu = true;
}

void fake_sleep(struct event_at at, enum fake_state state, uint64_t call)
{
	struct task_struct *task = &tasks[at.task].task;

	enter_call(at.task, call, at.lock, FUTEX_WAIT | FUTEX_PRIVATE);
	task->__state = state == FAKE_INTERRUPTIBLE ? TASK_INTERRUPTIBLE : TASK_UNINTERRUPTIBLE;
	task->in_iowait = state == FAKE_IN_IO;
	switch_tasks(at, at.task, 0);
}

void fake_preempt(struct event_at at, bool throttled)
{
	fair_queue.throttle_count = throttled;
	switch_tasks(at, at.task, 0);
	fair_queue.throttle_count = 0;
}

void fake_resume(struct event_at at)
{
	tasks[at.task].task.__state = 0;
	switch_tasks(at, 0, at.task);
}

void fake_resume_unseen(struct event_at at)
{
	tasks[at.task].task.__state = 0;
	tasks[at.task].task.on_cpu = true;
	tasks[at.task].task.sched_info.last_arrival = at.time;
}

void fake_futex_sleep(struct event_at at)
{
	fake_sleep(at, FAKE_INTERRUPTIBLE, SYS_FUTEX);
}

void fake_wake(struct event_at at, int sleeper, bool by_futex)
{
	enter_call(at.task, by_futex ? SYS_FUTEX : __NR_getpid, 0, 0);
	ls_waking(fire(at, (__u64)&tasks[sleeper].task, 0));
	if (config.causes)
		ls_state_waking(fire(at, (__u64)&tasks[sleeper].task, 0));
}

uint64_t *fake_user_stack(int task, uint64_t ip)
{
	tasks[task].registers.INSTRUCTION_POINTER = ip;
	return (uint64_t *)tasks[task].user_stack;
}

void fake_fork(struct event_at at, int child, bool first_runs, bool second_runs)
{
	struct task_struct *task = &tasks[child].task;

	task->tgid = task->pid;
	task->group_leader = task;
	if (first_runs)
		ls_new_task(fire(at, (__u64)task, 0));
	if (second_runs)
		ls_new_task_twin(fire(at, (__u64)task, 0));
}

int fake_query(const char *name, uint64_t first, uint64_t second)
{
	const __u64 arguments[] = { first, second };

	return strcmp(name, "ls_peek") == 0 ? ls_peek(arguments) : ls_find_owner(arguments);
}

int fake_iterate(const char *name)
{
	bool states = strcmp(name, "ls_first_states") == 0;
	struct bpf_iter_meta meta = { 0 };

	iterator_output = memfd_create("iterator", 0);
	for (int i = 1; i <= FAKE_TASKS; i++)
		(states ? ls_first_states :
			  ls_blocked)(&(struct bpf_iter__task){ &meta, &tasks[i].task });
	return lseek(iterator_output, 0, SEEK_SET) ? -1 : iterator_output;
}
