#include "util/live/drain/ring.h"

#include <string.h>

#include "util/arch/ports.h"
#include "util/base/clock.h"

#define COMMIT_SLEEP (20 * NS_PER_US)
#define TAIL_STEP    (64 * KIB)
/* So little can wait: waking up to read it would cost more than the reading. */
#define LIGHT_TRAFFIC (RING_BYTES / 64)
#define FEW_STACKS    16

struct ring *ring_new(const struct request *request, struct probe *probe)
{
	struct ring *ring = must_alloc(1, sizeof(*ring));

	ring->wants.lines = request->lines;
	ring->processes = processes_new(request->search);
	ring->recipes = recipes_new(probe);
	ring->probe = probe;
	ring->max_frames = request->max_stack + LIBRARY_FRAMES;
	if (request_sees_user_code(request))
		vec_for_each(pid, &request->scope.pids)
			processes_expect(ring->processes, (int)*pid);
	if (USES_SOURCE(probe->config, SOURCE_USER))
		ring->announcers = (struct announcers){ probe->control->announcers,
							processes_dsos(ring->processes),
							.wants_names = probe->config.user_locks };
	announcers_check_all(&ring->announcers, request);
	return ring;
}

void ring_free(struct ring *ring)
{
	if (!ring)
		return;
	announcers_free(&ring->announcers);
	recipes_free(ring->recipes);
	unwinder_free(&ring->unwinder);
	processes_free(ring->processes);
	free(ring);
}

void ring_unwind(struct ring *ring, const struct record *head, const struct stack_bytes *stack,
		 struct unwound *result)
{
	const struct raw_user_stack *known = recipes_stack(ring->recipes, stack->number);
	size_t registers = arch_native()->nr_registers * sizeof(uint64_t);
	struct stack_copy copy = { arch_native(), (const uint64_t *)stack->bytes,
				   stack->bytes + registers, stack->size - registers,
				   stack->start.in_system_call };
	struct clues clues;

	if (!stack->size) {
		result->nr = known ? known->nr : 0;
		result->truncated = known && known->truncated;
		if (known)
			memcpy(result->frames, known->frames, known->nr * sizeof(*known->frames));
		return;
	}
	result->nr = unwind(&ring->unwinder,
			    processes_of(ring->processes, process_of_record(head))->space, &copy,
			    result->frames, ring->max_frames, &result->truncated, &clues);
	ring->unwound++;
	ring->truncated += result->truncated;
	recipes_learn(ring->recipes, ring->tail, stack, result, &clues);
}

const struct raw_user_stack *ring_stack(struct ring *ring, const struct record *head,
					const struct stack_bytes *bytes, struct store *store)
{
	struct unwound stack;

	if (!bytes->size)
		return bytes->number ? recipes_stack(ring->recipes, bytes->number) : NULL;
	ring_unwind(ring, head, bytes, &stack);
	return store_user_stack(store, stack.frames, stack.nr, stack.truncated);
}

/* Returns 0 if the record's handler has not finished in time. It is waited for only once. */
static uint64_t await_stamp(struct ring *ring, const struct record *record)
{
	uint64_t stamp = SHARED_LOAD(record->stamp), deadline;

	if (stamp || ring_is_stuck(ring))
		return stamp;
	deadline = clock_now() + HANDLER_PATIENCE;
	for (bool late = false; !stamp && !late; stamp = SHARED_LOAD(record->stamp)) {
		late = clock_now() > deadline;
		clock_sleep(COMMIT_SLEEP);
	}
	if (!stamp)
		ring->stuck_at = ring->tail + 1;
	return stamp;
}

static void distrust(struct ring *ring)
{
	processes_distrust(ring->processes);
	recipes_forget(ring->recipes);
}

bool ring_read(struct ring *ring)
{
	struct ring_control *control = ring->probe->ring_control;
	uint64_t first = control->tail, head = SHARED_LOAD(control->head);
	uint64_t dropped_maps = SHARED_LOAD(control->dropped_maps) + probe_feed_skips(ring->probe);
	bool trusted = dropped_maps == ring->dropped_maps, has_new_code = false;
	uint64_t unwound = ring->unwound;

	ring->tail = first;
	/* Nothing tells where among these records the dropped one belongs. */
	if (!trusted)
		distrust(ring);
	while (ring->tail != head) {
		struct record *record = (void *)(ring->probe->ring + ring->tail % RING_BYTES);
		uint64_t stamp = await_stamp(ring, record), kind = RECORD_KIND(stamp);

		if (!stamp)
			break;
		if (kind == RECORD_EXEC)
			announcers_check(&ring->announcers, record->pid);
		has_new_code |= kind == RECORD_MAP || kind == RECORD_EXEC || kind == RECORD_FORK;
		if (kind >= RECORD_MAP && kind <= RECORD_EXIT)
			mappings_read(ring->processes, record, ring->probe);
		else
			ring->listeners[kind].read(ring->listeners[kind].context, record);
		memset(record, 0, RECORD_SIZE(stamp));
		ring->tail += RECORD_SIZE(stamp);
		/*
		 * This releases the zeros. Every handler reads the word, so each store to it costs
		 * them a cache miss.
		 */
		if (ring->tail - control->tail >= TAIL_STEP)
			__atomic_store_n(&control->tail, ring->tail, __ATOMIC_RELEASE);
	}
	if (control->tail != ring->tail)
		__atomic_store_n(&control->tail, ring->tail, __ATOMIC_RELEASE);
	if (!trusted)
		distrust(ring);
	ring->dropped_maps = dropped_maps;
	recipes_tend(ring->recipes);
	processes_settle(ring->processes, &ring->wants);
	return has_new_code || ring->unwound - unwound > FEW_STACKS ||
	       ring->tail - first >= LIGHT_TRAFFIC;
}
