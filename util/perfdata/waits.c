#include "util/perfdata/waits.h"

/* An empty list has everything. */
static bool lists(const struct numbers *list, uint64_t number)
{
	vec_for_each(item, list)
		if (*item == number)
			return true;
	return !list->nr;
}

static bool moment_in_scope(const struct waits *waits, uint32_t cpu,
			    const struct recorded_thread *thread)
{
	struct comm own = { 0 }, process = { 0 };

	if (waits->scope.nr_comms) {
		own = comm_of(thread->task.name);
		process = comm_of(thread->process->task.name);
	}
	return scope_includes(&waits->scope, waits->comms, cpu, &own, &process);
}

static bool cgroup_in_scope(const struct waits *waits, uint64_t cgroup)
{
	vec_for_each(wanted, &waits->request->scope.cgroups)
		if (cgroups_contain(waits->cgroups, *wanted, cgroup))
			return true;
	return !waits->request->scope.cgroups.nr;
}

static void note_thread(struct waits *waits, struct recorded_thread *thread, struct raw_key *key)
{
	key->thread = thread->interned =
		thread->interned ?: store_task(&waits->sinks->tally->store, &thread->task);
	key->overflow |= !key->thread;
}

static void note_process(struct waits *waits, struct recorded_process *process, struct raw_key *key)
{
	key->process = process->interned =
		process->interned ?: store_task(&waits->sinks->tally->store, &process->task);
	key->overflow |= !key->process;
}

static bool describe_thread(struct waits *waits, const struct begin_event *begin,
			    struct raw_key *key)
{
	const struct scope *scope = &waits->request->scope;
	struct recorded_thread *thread = tasks_thread(&waits->tasks, &begin->head);
	struct recorded_process *process = thread->process;

	if (!lists(&scope->pids, (uint64_t)thread->task.pid) ||
	    !lists(&scope->tids, (uint64_t)thread->task.tid) ||
	    !moment_in_scope(waits, begin->head.cpu, thread))
		return false;
	if (waits->by_task)
		note_thread(waits, thread, key);
	if (waits->by_process)
		note_process(waits, process, key);
	if (waits->tasks.code)
		key->user_stack = user_code_stack(waits->tasks.code, process->key, begin,
						  waits->sinks->tally);
	return true;
}

static bool describe(void *context, const struct begin_event *begin, struct raw_key *key)
{
	struct waits *waits = context;

	/* A global that has no symbol is named after its callers. */
	if (waits->with_stacks || ksyms_is_near_image(waits->ksyms, begin->lock))
		key->kernel_stack = begin->stack;
	key->lock = waits->by_lock ? begin->lock : 0;
	key->numbers.cgroup = waits->by_cgroup ? begin->cgroup : 0;
	return lists(&waits->locks, begin->lock) && cgroup_in_scope(waits, begin->cgroup) &&
	       describe_thread(waits, begin, key);
}

static void complete(void *context, const struct begin_event *begin, struct raw_key *whole)
{
	struct waits *waits = context;
	struct recorded_thread *thread = tasks_thread(&waits->tasks, &begin->head);

	whole->kernel_stack = begin->stack;
	whole->lock = begin->lock;
	note_thread(waits, thread, whole);
	note_process(waits, thread->process, whole);
}

void waits_start(struct waits *waits, bool lacks_cpus)
{
	const struct request *request = waits->request;

	waits->with_stacks = request_needs_kernel_stacks(request);
	waits->by_task = keys_have(&request->keys, KEY_TASK);
	waits->by_process = keys_have(&request->keys, KEY_PROCESS);
	waits->by_lock = keys_name_locks(&request->keys);
	waits->by_cgroup = keys_have(&request->keys, KEY_CGROUP);
	waits->comms = must_alloc(request->scope.comms.nr, sizeof(*waits->comms));
	scope_make_test(&request->scope, &waits->scope, waits->comms);
	waits->pairing = pairing_new(&(struct pairing_rules){
		.sinks = waits->sinks,
		.deferred = &waits->deferred,
		.types = filters_types(&request->filters),
		.min_wait = request->filters.min_wait,
		.lacks_cpus = lacks_cpus,
		.describe = describe,
		.complete = complete,
		.context = waits,
	});
}

static void add_user_chain(struct waits *waits, const struct begin_event *chain)
{
	struct tally *tally = waits->sinks->tally;

	if (deferred_has(&waits->deferred, chain->lock))
		deferred_resolve(&waits->deferred, waits->sinks, chain->lock,
				 user_code_stack(waits->tasks.code,
						 tasks_process(&waits->tasks, &chain->head), chain,
						 tally));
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
		pairing_loss(waits->pairing, time, (const struct loss_event *)event);
		break;
	case EVENT_USER_CHAIN:
		add_user_chain(waits, (const struct begin_event *)event);
		break;
	default:
		exited = tasks_apply(&waits->tasks, time, event);
		if (exited)
			pairing_exit(waits->pairing, exited);
	}
}

uint64_t waits_finish(struct waits *waits, uint64_t time)
{
	uint64_t left_out = pairing_finish(waits->pairing, time);

	deferred_give_up(&waits->deferred, waits->sinks);
	return left_out;
}

void waits_free(struct waits *waits)
{
	deferred_give_up(&waits->deferred, waits->sinks);
	pairing_free(waits->pairing);
	free(waits->comms);
	tasks_free(&waits->tasks);
}
