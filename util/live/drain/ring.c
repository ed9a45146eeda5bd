#include "util/live/drain/ring.h"

#include <string.h>

#include "util/base/clock.h"

#define COMMIT_SLEEP (20 * NS_PER_US)

struct ring *ring_new(const struct request *request, struct probe *probe)
{
	struct ring *ring = must_alloc(1, sizeof(*ring));

	ring->wants.lines = request->lines;
	ring->processes = processes_new();
	ring->probe = probe;
	ring->max_frames = request->max_stack + LIBRARY_FRAMES;
	if (request_sees_user_code(request))
		vec_for_each(pid, &request->scope.pids)
			processes_expect(ring->processes, (int)*pid);
	return ring;
}

void ring_free(struct ring *ring)
{
	if (!ring)
		return;
	unwinder_free(&ring->unwinder);
	processes_free(ring->processes);
	free(ring);
}

void ring_unwind(struct ring *ring, const struct record *head, const struct stack_bytes *stack,
		 struct unwound *result)
{
	const struct process *process = processes_of(ring->processes, process_of_record(head));
	struct stack_copy copy = { (const uint64_t *)stack->registers, stack->bytes, stack->size,
				   stack->in_system_call };

	result->nr = 0;
	result->truncated = false;
	if (!stack->size)
		return;
	result->nr = unwind(&ring->unwinder, process->space, &copy, result->frames,
			    ring->max_frames, &result->truncated);
	ring->unwound++;
	ring->truncated += result->truncated;
}

const struct raw_user_stack *ring_stack(struct ring *ring, const struct record *head,
					const struct stack_bytes *bytes, struct store *store)
{
	struct unwound stack;

	if (!bytes->size)
		return NULL;
	ring_unwind(ring, head, bytes, &stack);
	return store_user_stack(store, stack.frames, stack.nr, stack.truncated);
}

bool ring_read(struct ring *ring)
{
	struct ring_control *control = ring->probe->ring_control;
	uint64_t first = control->tail, head = SHARED_LOAD(control->head);
	uint64_t dropped_maps = SHARED_LOAD(control->dropped_maps);
	bool trusted = dropped_maps == ring->dropped_maps;

	/* Nothing tells where among these records the dropped one belongs. */
	if (!trusted)
		processes_distrust(ring->processes);
	for (uint64_t tail = first; tail != head;) {
		struct record *record = (void *)(ring->probe->ring + tail % RING_BYTES);
		uint64_t stamp = SHARED_LOAD(record->stamp), kind = RECORD_KIND(stamp);

		if (!stamp) {
			clock_sleep(COMMIT_SLEEP);
			continue;
		}
		if (kind >= RECORD_MAP && kind <= RECORD_EXIT)
			mappings_read(ring->processes, record);
		else
			ring->listeners[kind].read(ring->listeners[kind].context, record);
		memset(record, 0, RECORD_SIZE(stamp));
		tail += RECORD_SIZE(stamp);
		__atomic_store_n(&control->tail, tail, __ATOMIC_RELEASE);
	}
	if (!trusted)
		processes_distrust(ring->processes);
	ring->dropped_maps = dropped_maps;
	processes_settle(ring->processes, &ring->wants);
	return head != first;
}
