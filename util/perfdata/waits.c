#include "util/perfdata/waits.h"

#include "bpf/lock_data.h"
#include "util/base/text.h"

/* An empty list has everything. */
static bool lists(const struct numbers *list, uint64_t number)
{
	vec_for_each(item, list)
		if (*item == number)
			return true;
	return !list->nr;
}

static bool name_in_scope(const struct scope *scope, const struct recorded_thread *thread)
{
	vec_for_each(name, &scope->comms)
		if (strncmp(*name, thread->task.name, COMM_LEN - 1) == 0 ||
		    strncmp(*name, thread->process->task.name, COMM_LEN - 1) == 0)
			return true;
	return !scope->comms.nr;
}

static bool cgroup_in_scope(const struct waits *waits, uint64_t cgroup)
{
	vec_for_each(wanted, &waits->request->scope.cgroups)
		if (cgroups_contain(waits->cgroups, *wanted, cgroup))
			return true;
	return !waits->request->scope.cgroups.nr;
}

static bool describe_thread(struct waits *waits, const struct begin_event *begin,
			    struct raw_key *key)
{
	const struct scope *scope = &waits->request->scope;
	struct recorded_thread *thread = tasks_thread(&waits->tasks, &begin->head);
	struct recorded_process *process = thread->process;

	if (!lists(&scope->pids, (uint64_t)thread->task.pid) ||
	    !lists(&scope->tids, (uint64_t)thread->task.tid) || !name_in_scope(scope, thread))
		return false;
	if (waits->by_task) {
		key->thread = thread->interned =
			thread->interned ?: tally_task(waits->tally, &thread->task);
		key->overflow |= !key->thread;
	}
	if (waits->by_process) {
		key->process = process->interned =
			process->interned ?: tally_task(waits->tally, &process->task);
		key->overflow |= !key->process;
	}
	if (waits->code)
		key->user_stack = user_code_stack(waits->code, process->space, begin, waits->tally);
	return true;
}

static bool describe(void *context, const struct begin_event *begin, struct raw_key *key)
{
	struct waits *waits = context;

	key->kernel_stack = begin->stack;
	key->lock = waits->by_lock ? begin->lock : 0;
	key->cgroup = waits->by_cgroup ? begin->cgroup : 0;
	return lists(&waits->request->scope.cpus, begin->head.cpu) &&
	       lists(&waits->locks, begin->lock) && cgroup_in_scope(waits, begin->cgroup) &&
	       describe_thread(waits, begin, key);
}

void waits_start(struct waits *waits, bool lacks_cpus)
{
	const struct request *request = waits->request;

	waits->by_task = keys_have(&request->keys, KEY_TASK);
	waits->by_process = keys_have(&request->keys, KEY_PROCESS);
	waits->by_lock = keys_name_locks(&request->keys);
	waits->by_cgroup = keys_have(&request->keys, KEY_CGROUP);
	waits->tasks.code = waits->code;
	waits->pairing = pairing_new(&(struct pairing_rules){
		.tally = waits->tally,
		.types = request->filters.types ?: TYPES_KERNEL,
		.min_wait = request->filters.min_wait,
		.lacks_cpus = lacks_cpus,
		.describe = describe,
		.context = waits,
	});
}

void waits_apply(struct waits *waits, uint64_t time, const struct event *event)
{
	uint32_t exited;

	switch (event->kind) {
	case EVENT_BEGIN:
		pairing_begin(waits->pairing, time, (const struct begin_event *)event);
		break;
	case EVENT_END:
		pairing_end(waits->pairing, time, (const struct end_event *)event);
		break;
	case EVENT_LOSS:
		pairing_loss(waits->pairing, (const struct loss_event *)event);
		break;
	default:
		exited = tasks_apply(&waits->tasks, time, event);
		if (exited)
			pairing_exit(waits->pairing, exited);
	}
}

void waits_free(struct waits *waits)
{
	pairing_free(waits->pairing);
	tasks_free(&waits->tasks);
}
