/* The system calls in which a thread sleeps on a futex. Each wait comes through the ring. */
#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <unistd.h>

#include "util/base/clock.h"
#include "util/base/file.h"
#include "util/live/sources/source.h"
#include "util/probe/features.h"
#include "util/runtime/futex_kind.h"

/* For a handler that has taken a wait over to reach the ring. */
#define HANDLER_TIME NS_PER_MS
/* The iterator writes a byte for each open wait, so reading this many at a time paces it. */
#define OPEN_WAITS_A_TIME 64

struct futexes {
	struct drain *drain;
	struct futex_kinds kinds;
	struct meta_idle idle;
};

static const char *problem(void)
{
	if (!ARCH_TRACES_USER_CODE)
		return ARCH_LACKS_USER_CODE;
	return feature_tracepoints_problem(
		"sys_enter", "sys_exit",
		"the kernel has no sys_enter and sys_exit tracepoints, which -u needs: boot one that is built with CONFIG_FTRACE_SYSCALLS=y");
}

static void want_programs(struct probe *probe)
{
	probe_want(probe, "ls_call_exit", PROGRAM_ENDS_WAITS);
	probe_want(probe, "ls_call_enter", PROGRAM_BEGINS_WAITS);
	probe_want(probe, "ls_open_waits", PROGRAM_FEED);
}

/* The identity of memory at or near a record's futex. In a file, all processes share it. */
static uint64_t memory_id(const struct futex_record *record, uint64_t process, uint64_t address)
{
	if (!record->shared_inode)
		return hash_number(process, address);
	return hash_number(hash_number(record->shared_device, record->shared_inode),
			   record->shared_offset - (record->address - address));
}

/* What a wait and its waker agree on. A waker outside the scope is known by its id alone. */
static uint64_t futex_id(const struct futex_record *record)
{
	return memory_id(record, record->head.process, record->address);
}

static const struct raw_lock *intern_lock(struct drain *drain, const struct futex_record *record,
					  uint64_t address)
{
	const struct process *process =
		processes_of(drain->ring->processes, process_of_record(&record->head));
	struct raw_lock lock = { .address = address,
				 .place = address_space_data(process->space, address),
				 .shared = record->shared_inode };

	/* A library that is loaded where another was has locks of its own. */
	lock.id =
		hash_number(memory_id(record, process->serial, address), (uintptr_t)lock.place.dso);
	return store_lock(&drain->sinks.tally->store, &lock);
}

/* Any other futex's words only happen to look like a mutex's. */
static bool names_its_owner(const struct futex_record *record, enum lock_type type)
{
	return type == LOCK_PTHREAD_MUTEX || record->command == FUTEX_LOCK_PI ||
	       record->command == FUTEX_LOCK_PI2;
}

static struct raw_key futex_key(struct drain *drain, const struct futex_record *record,
				const struct futex_kind *kind, const struct unwound *stack,
				uint32_t words)
{
	const struct request *request = drain->request;
	bool by_lock = words & KEY_WORDS_OF(lock) || keys_name_locks(&request->keys) ||
		       request->filters.locks.nr;
	struct raw_key key;

	if (!names_its_owner(record, kind->type))
		words &= ~KEY_WORDS_OF(owner);
	key = drain_key(drain, &record->key, (struct key_stacks){ 0 }, words, record->start);
	key.type = (uint16_t)kind->type;
	/* A lock on the heap is named after its callers. */
	if (request_needs_stacks(request) || by_lock || !stack->nr)
		key.user_stack = store_user_stack(&drain->sinks.tally->store, stack->frames,
						  stack->nr, stack->truncated);
	if (by_lock) {
		key.user_lock = intern_lock(drain, record, kind->lock);
		key.overflow |= !key.user_lock;
	}
	return key;
}

static void read_wait(void *context, const struct record *head)
{
	static const enum wait_end ends[FUTEX_VOID + 1] = { [FUTEX_WOKEN] = WAIT_ACQUIRED,
							    [FUTEX_GAVE_UP] = WAIT_ABORTED,
							    [FUTEX_UNFINISHED] = WAIT_UNFINISHED,
							    [FUTEX_ONGOING] = WAIT_ONGOING };
	const struct futex_record *record = (const struct futex_record *)head;
	struct futex_call call = { record->address, record->command, record->value };
	struct wait wait = { .lock = futex_id(record),
			     .start = record->start,
			     .ns = record->duration,
			     .reported = record->reported,
			     .end = ends[record->end],
			     .asleep = record->asleep };
	struct futexes *futexes = context;
	struct drain *drain = futexes->drain;
	struct raw_key blocked;
	struct futex_kind kind;
	struct unwound stack;

	if (record->end == FUTEX_VOID)
		return;
	ring_unwind(drain->ring, head, &record->stack, &stack);
	kind = futex_kind_of(&futexes->kinds, &call, stack.frames, stack.nr);
	if (!(TYPE_BIT(kind.type) & drain->probe->config.types)) {
		if (TYPE_BIT(kind.type) & TYPES_IDLE) {
			futexes->idle.contended += wait.end != WAIT_ONGOING;
			futexes->idle.total += wait.ns - wait.reported;
		}
		/* Without its stack it may have been of any type, a wanted one too. */
		drain->sinks.tally->lost[LOST_SLOT] += !stack.nr && wait.end != WAIT_ONGOING;
		return;
	}
	wait.key = futex_key(drain, record, &kind, &stack, drain->probe->config.key_words);
	if (wait.asleep) {
		blocked = futex_key(drain, record, &kind, &stack, drain->probe->config.slot_words);
		if (names_its_owner(record, kind.type))
			drain_set_owner(drain, &blocked, &record->last_owner, clock_now());
		wait.blocked = &blocked;
	}
	sinks_add_wait(&drain->sinks, &wait);
}

static void read_wake(void *context, const struct record *head)
{
	const struct futex_record *record = (const struct futex_record *)head;
	struct drain *drain = context;
	const struct raw_user_stack *stack =
		ring_stack(drain->ring, head, &record->stack, &drain->sinks.tally->store);

	holders_add_hold(drain->sinks.holders, futex_id(record),
			 (struct hold){ record->start, { .user_stack = stack }, 0, true });
}

static void *open_futexes(struct drain *drain)
{
	struct futexes *futexes = must_alloc(1, sizeof(*futexes));
	struct ring *ring = drain->ring;

	futexes->drain = drain;
	ring->wants.context = &futexes->kinds;
	ring->wants.read_code = futex_kinds_study;
	ring->listeners[RECORD_FUTEX] = (struct ring_listener){ read_wait, futexes };
	ring->listeners[RECORD_WAKE] = (struct ring_listener){ read_wake, drain };
	return futexes;
}

static void start(void *state, uint64_t now)
{
	struct futexes *futexes = state;
	struct ring_control *control = futexes->drain->probe->ring_control;

	futexes->idle = (struct meta_idle){ 0 };
	SHARED_STORE(control->until, UINT64_MAX);
	SHARED_STORE(control->since, now);
}

/* Returns 0 or an errno value. */
static int list_open_waits(struct drain *drain)
{
	int waits = probe_iterate(drain->probe, "ls_open_waits"), error;
	char bytes[OPEN_WAITS_A_TIME];
	ssize_t got = waits < 0 ? -1 : 1;

	while (waits >= 0 && (got > 0 || (got < 0 && errno == EAGAIN))) {
		ring_read(drain->ring);
		got = read(waits, bytes, sizeof(bytes));
	}
	error = got < 0 ? errno : 0;
	close_if_open(&waits);
	return error;
}

static enum status cut(void *state, uint64_t now, enum wait_end end)
{
	struct drain *drain = ((struct futexes *)state)->drain;
	struct ring_control *control = drain->probe->ring_control;
	int error;

	SHARED_STORE(*(end == WAIT_ONGOING ? &control->cut : &control->until), now);
	error = list_open_waits(drain);
	clock_sleep(HANDLER_TIME);
	SHARED_STORE(control->cut, 0);
	if (end != WAIT_ONGOING)
		SHARED_STORE(control->since, 0);
	return error ? fail_cannot("cannot list the threads that are still waiting: %s",
				   strerror(error)) :
		       STATUS_OK;
}

static void describe(void *state, struct meta *meta)
{
	struct futexes *futexes = state;

	meta->idle = futexes->idle;
	meta->idle.given = true;
	futexes->idle = (struct meta_idle){ 0 };
}

static void close_futexes(void *futexes)
{
	futex_kinds_free(&((struct futexes *)futexes)->kinds);
	free(futexes);
}

const struct wait_source futex_source = {
	.check = "user-locks",
	.works = "system calls can be traced, for -u",
	.problem = problem,
	.want_programs = want_programs,
	.open = open_futexes,
	.start = start,
	.cut = cut,
	.describe = describe,
	.close = close_futexes,
};
