#include "util/perfdata/tasks.h"

#include <stdio.h>

#include "util/base/clock.h"

/* A task still takes locks after its exit record. */
#define EXIT_GRACE  (10 * NS_PER_S)
#define FIRST_SWEEP 4096

/* Keys for the tasks that perf has no id for. */
#define KEY_IDLE    (UINT64_C(1) << 32) /* plus the CPU */
#define KEY_OUTSIDE (UINT64_C(2) << 32) /* plus the global id */

void tasks_free(struct tasks *tasks)
{
	set_free(&tasks->threads, free);
	set_free(&tasks->processes, free);
}

static struct raw_task new_task(uint64_t key, uint64_t time)
{
	struct raw_task task = { time, (uint32_t)key, (int32_t)key, NO_ID, time, NAME_UNKNOWN };

	if (key & KEY_IDLE) {
		task = (struct raw_task){ .start = (uint32_t)key };
		snprintf(task.name, sizeof(task.name), "swapper/%u", (uint16_t)key);
	} else if (key & KEY_OUTSIDE) {
		task.start = UINT64_MAX;
		task.tid = NO_ID;
	}
	return task;
}

static struct recorded_process *process_for(struct tasks *tasks, uint64_t key)
{
	struct recorded_process *process;

	if (set_claim(&tasks->processes, hash_number(0, key), process)) {
		process->key = key;
		process->task = new_task(key, 0);
		process->task.pid = process->task.tid;
	}
	return process;
}

static void join(struct recorded_thread *thread, struct recorded_process *process)
{
	if (thread->process)
		thread->process->nr_threads--;
	process->nr_threads++;
	thread->process = process;
	thread->task.pid = process->task.pid;
}

static struct recorded_thread *find_thread(const struct tasks *tasks, uint64_t key)
{
	return set_find(&tasks->threads, hash_number(0, key), NULL, NULL);
}

/* A thread whose process is not known stands for one of its own, with no pid. */
static struct recorded_thread *thread_for(struct tasks *tasks, uint64_t key, int32_t pid)
{
	struct recorded_thread *thread;

	if (!set_claim(&tasks->threads, hash_number(0, key), thread))
		return thread;
	thread->key = key;
	thread->task = new_task(key, 0);
	join(thread, process_for(tasks, pid > 0	       ? (uint64_t)pid :
					key & KEY_IDLE ? key :
							 key | KEY_OUTSIDE));
	return thread;
}

struct recorded_thread *tasks_thread(struct tasks *tasks, const struct event *event)
{
	struct recorded_thread *thread;
	uint64_t key;

	if (!event->task)
		return thread_for(tasks, KEY_IDLE | event->cpu, 0);
	tasks->in_namespace |= event->tid >= 0 && (uint32_t)event->tid != event->task;
	key = event->tid > 0	  ? (uint64_t)event->tid :
	      tasks->in_namespace ? KEY_OUTSIDE | event->task :
				    event->task;
	thread = thread_for(tasks, key, event->pid);
	thread->global_id = event->task;
	return thread;
}

uint64_t tasks_process(struct tasks *tasks, const struct event *event)
{
	return event->tid > 0 ? thread_for(tasks, (uint64_t)event->tid, event->pid)->process->key :
				0;
}

static void set_name(struct recorded_thread *thread, const char *name, uint64_t time)
{
	struct recorded_process *process = thread->process;

	memmove(thread->task.name, name, sizeof(thread->task.name));
	thread->task.seen = time;
	thread->interned = NULL;
	if (thread->task.tid != process->task.pid)
		return;
	memcpy(process->task.name, thread->task.name, sizeof(process->task.name));
	process->task.seen = time;
	process->interned = NULL;
}

static struct process_id id_of(const struct recorded_process *process)
{
	return (struct process_id){ .id = process->key };
}

static void apply_fork(struct tasks *tasks, struct recorded_thread *thread, uint64_t time,
		       const struct fork_event *fork)
{
	const struct recorded_thread *parent = find_thread(tasks, (uint64_t)fork->parent_tid);
	struct recorded_process *process = process_for(tasks, (uint64_t)fork->head.pid);
	struct raw_task born = new_task(thread->key, time);

	if (fork->predates || !time)
		return;
	if (parent)
		memcpy(born.name, parent->task.name, sizeof(born.name));
	if (fork->head.tid == fork->head.pid) {
		if (tasks->mappings)
			processes_fork(tasks->mappings, id_of(process),
				       parent ? parent->process->key : 0);
		process->task.start = time;
	}
	thread->task = born;
	thread->exited = thread->global_id = 0;
	join(thread, process);
	set_name(thread, born.name, time);
}

static bool keep_thread(void *item, void *context)
{
	struct recorded_thread *thread = item;
	uint64_t now = *(const uint64_t *)context;

	if (!thread->exited || now < thread->exited || now - thread->exited < EXIT_GRACE)
		return true;
	thread->process->nr_threads--;
	free(thread);
	return false;
}

static bool keep_process(void *item, void *mappings)
{
	if (((struct recorded_process *)item)->nr_threads)
		return true;
	if (mappings)
		processes_exit(mappings, id_of(item));
	free(item);
	return false;
}

static void sweep(struct tasks *tasks, uint64_t now)
{
	if (tasks->threads.nr < MAX(tasks->sweep_at, FIRST_SWEEP))
		return;
	set_filter(&tasks->threads, keep_thread, &now);
	set_filter(&tasks->processes, keep_process, tasks->mappings);
	tasks->sweep_at = tasks->threads.nr * 2;
}

uint32_t tasks_apply(struct tasks *tasks, uint64_t time, const struct event *event)
{
	const struct name_event *name = (const struct name_event *)event;
	struct recorded_thread *thread;

	if (event->tid <= 0 || event->pid <= 0)
		return 0;
	sweep(tasks, time);
	thread = thread_for(tasks, (uint64_t)event->tid, event->pid);
	switch (event->kind) {
	case EVENT_NAME:
		/* A thread that calls exec takes over the id of the first, which has exited. */
		thread->exited = 0;
		if (name->by_exec && tasks->mappings)
			processes_exec(tasks->mappings, id_of(thread->process), 0);
		set_name(thread, name->name, time);
		break;
	case EVENT_FORK:
		apply_fork(tasks, thread, time, (const struct fork_event *)event);
		break;
	case EVENT_MAP:
		user_code_map(tasks->code, thread->process->key, (const struct map_event *)event);
		break;
	default:
		thread->exited = time ?: 1;
		return thread->global_id;
	}
	return 0;
}
