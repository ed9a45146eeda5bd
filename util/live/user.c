#include "util/live/user_state.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "util/base/clock.h"
#include "util/live/blame.h"
#include "util/profile/json_value.h"

#define COMMIT_SLEEP (20 * NS_PER_US)
/* For a handler that has taken a wait over to reach the ring. */
#define HANDLER_TIME NS_PER_MS
/* The iterator writes a byte for each open wait, so reading this many at a time paces it. */
#define OPEN_WAITS_A_TIME 64

void user_trace_settle(struct user_trace *user)
{
	const struct request *request = user->request;
	const struct dso_wants wants = {
		.lines = request->lines,
		.read_code = request->locks != LOCKS_KERNEL ? futex_kinds_study : NULL,
		.context = user->kinds,
	};

	processes_settle(user->processes, &wants);
}

struct user_trace *user_trace_new(const struct request *request, struct drain *drain)
{
	struct user_trace *user = must_alloc(1, sizeof(*user));

	*user = (struct user_trace){
		.request = request,
		.drain = drain,
		.control = drain->probe->user_control,
		.processes = processes_new(),
		.unwinder = unwinder_new(),
		.kinds = futex_kinds_new(),
	};
	if (request_sees_user_code(request))
		vec_for_each(pid, &request->scope.pids)
			processes_expect(user->processes, (int)*pid);
	user_trace_settle(user);
	return user;
}

void user_trace_free(struct user_trace *user)
{
	if (!user)
		return;
	futex_kinds_free(user->kinds);
	unwinder_free(user->unwinder);
	processes_free(user->processes);
	free(user->pending);
	free(user);
}

static uint64_t dropped_waits(const struct user_trace *user)
{
	return SHARED_LOAD(user->control->dropped_waits) + SHARED_LOAD(user->control->untracked);
}

static void reset_counts(struct user_trace *user)
{
	user->counts = (struct user_counts){
		.dropped_holds_before = SHARED_LOAD(user->control->dropped_holds),
		.before = unwinder_counts(user->unwinder),
	};
}

void user_trace_start(struct user_trace *user, uint64_t now)
{
	free(user->pending);
	user->pending =
		must_alloc(user->drain->probe->config.slot_mask + 1, sizeof(*user->pending));
	user->dropped_so_far = dropped_waits(user);
	reset_counts(user);
	SHARED_STORE(user->control->until, UINT64_MAX);
	SHARED_STORE(user->control->since, now);
}

void user_trace_next_interval(struct user_trace *user)
{
	const struct probe *probe = user->drain->probe;

	for (size_t i = 0; i <= probe->config.slot_mask; i++) {
		struct pending_stack *pending = &user->pending[i];

		pending->stack = tally_adopt_user_stack(user->drain->tally,
							pending->used ? NULL : pending->stack);
	}
	reset_counts(user);
}

void user_unwind(struct user_trace *user, const struct record *head,
		 const struct stack_bytes *stack, struct unwound *result)
{
	const struct process *process = processes_of(user->processes, head);
	struct stack_copy copy = { (const uint64_t *)stack->registers, stack->bytes, stack->size,
				   stack->in_system_call };

	result->nr = 0;
	result->truncated = false;
	if (!stack->size)
		return;
	result->nr = unwind(user->unwinder, process->space, &copy, result->frames,
			    user->request->max_stack + LIBRARY_FRAMES, &result->truncated);
	user->counts.unwound++;
	user->counts.truncated += result->truncated;
}

static const struct raw_user_stack *intern_stack(struct user_trace *user, const struct record *head,
						 const struct stack_bytes *bytes)
{
	struct unwound stack;

	if (!bytes->size)
		return NULL;
	user_unwind(user, head, bytes, &stack);
	return tally_user_stack(user->drain->tally, stack.frames, stack.nr, stack.truncated);
}

static void read_user_stack(struct user_trace *user, const struct user_stack_record *record)
{
	user->pending[record->slot] = (struct pending_stack){
		.start = record->start, .stack = intern_stack(user, &record->head, &record->stack)
	};
}

static const struct raw_user_stack *pending_stack(struct user_trace *user, size_t slot,
						  uint64_t start, bool ended)
{
	struct pending_stack *pending = &user->pending[slot];

	if (pending->start != start || !pending->stack)
		return tally_user_stack(user->drain->tally, NULL, 0, false);
	pending->used = ended;
	return pending->stack;
}

static void read_kernel_wait(struct user_trace *user, const struct kernel_wait_record *record)
{
	struct held_wait wait = drain_kernel_wait(user->drain, &record->key, record->start,
						  drain_length_of(record->state));

	if (record->key.stack & USER_STACK_SENT)
		wait.key.user_stack = pending_stack(user, record->slot, record->start, true);
	drain_add_wait(user->drain, &wait, record->key.thread.id);
}

static void read_record(struct user_trace *user, const struct record *record)
{
	const struct futex_record *futex = (const struct futex_record *)record;
	const struct hold_record *hold = (const struct hold_record *)record;

	switch (RECORD_KIND(record->stamp)) {
	case RECORD_FUTEX:
		if (futex->end != FUTEX_VOID)
			futex_wait_read(user, futex);
		break;
	case RECORD_WAKE:
		blame_read_wake(user->drain->blame, futex,
				intern_stack(user, record, &futex->stack));
		break;
	case RECORD_HELD:
	case RECORD_RELEASE:
		blame_read_hold(user->drain->blame, hold, intern_stack(user, record, &hold->user));
		break;
	case RECORD_USER_STACK:
		read_user_stack(user, (const struct user_stack_record *)record);
		break;
	case RECORD_KERNEL_WAIT:
		read_kernel_wait(user, (const struct kernel_wait_record *)record);
		break;
	default:
		processes_apply(user->processes, record);
	}
}

bool user_trace_read(struct user_trace *user)
{
	struct user_control *control = user->control;
	uint64_t first = control->tail, head = SHARED_LOAD(control->head);
	uint64_t dropped_maps = SHARED_LOAD(control->dropped_maps);
	bool trusted = dropped_maps == user->dropped_maps;

	/* Nothing tells where among these records the dropped one belongs. */
	if (!trusted)
		processes_distrust(user->processes);
	for (uint64_t tail = first; tail != head;) {
		struct record *record = (void *)(user->drain->probe->ring + tail % RING_BYTES);
		uint32_t size = RECORD_SIZE(SHARED_LOAD(record->stamp));

		if (!size) {
			clock_sleep(COMMIT_SLEEP);
			continue;
		}
		read_record(user, record);
		memset(record, 0, size);
		tail += size;
		__atomic_store_n(&control->tail, tail, __ATOMIC_RELEASE);
	}
	if (!trusted)
		processes_distrust(user->processes);
	user->dropped_maps = dropped_maps;
	user_trace_settle(user);
	return head != first;
}

const struct raw_user_stack *user_trace_stack_of(struct user_trace *user, size_t slot,
						 uint64_t start, bool ended)
{
	if (user->pending[slot].start != start)
		user_trace_read(user);
	return pending_stack(user, slot, start, ended);
}

static enum status add_open_waits(struct user_trace *user)
{
	int waits = probe_list_open_waits(user->drain->probe), error;
	char bytes[OPEN_WAITS_A_TIME];
	ssize_t got = waits < 0 ? -1 : 1;

	while (waits >= 0 && (got > 0 || (got < 0 && errno == EAGAIN))) {
		user_trace_read(user);
		got = read(waits, bytes, sizeof(bytes));
	}
	error = got < 0 ? errno : 0;
	if (waits >= 0)
		close(waits);
	return error ? fail_cannot("cannot list the threads that are still waiting: %s",
				   strerror(error)) :
		       STATUS_OK;
}

enum status user_trace_end(struct user_trace *user, uint64_t now, enum wait_end end)
{
	struct user_control *control = user->control;
	enum status status = STATUS_OK;
	uint64_t dropped;

	if (end == WAIT_ONGOING)
		SHARED_STORE(control->cut, now);
	else
		SHARED_STORE(control->until, now);
	if (user->drain->probe->config.futexes) {
		status = add_open_waits(user);
		clock_sleep(HANDLER_TIME);
	}
	SHARED_STORE(control->cut, 0);
	if (end != WAIT_ONGOING)
		SHARED_STORE(control->since, 0);
	user_trace_read(user);
	dropped = dropped_waits(user);
	user->drain->tally->lost[LOST_SLOT] += dropped - user->dropped_so_far;
	user->dropped_so_far = dropped;
	return status;
}

void user_trace_describe(const struct user_trace *user, struct profile *profile)
{
	const struct user_counts *counts = &user->counts;
	struct unwinder_counts now = unwinder_counts(user->unwinder);
	uint64_t dropped = SHARED_LOAD(user->control->dropped_holds) - counts->dropped_holds_before;
	json_t *stacks, *idle;

	if (dropped)
		log_loss(
			"%" PRIu64
			" sightings of holders came faster than lockstat could read them, so some time is charged to the holder before or after: narrow the scope",
			dropped);
	if (!request_sees_user_code(user->request))
		return;
	stacks = must(json_object());
	json_put(stacks, "unwound", json_count(counts->unwound));
	json_put(stacks, "truncated", json_count(counts->truncated));
	json_put(stacks, "steps", json_count(now.steps - counts->before.steps));
	json_put(stacks, "parsed", json_count(now.parsed - counts->before.parsed));
	profile_set_meta(profile, "user_stacks", stacks);
	if (!user->drain->probe->config.futexes)
		return;
	idle = must(json_object());
	json_put(idle, "contended", json_count(counts->idle_waits));
	json_put(idle, "wait_total_ns", json_count(counts->idle_ns));
	profile_set_meta(profile, "idle", idle);
}
