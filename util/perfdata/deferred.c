#include "util/perfdata/deferred.h"

#include <string.h>

#define FIRST_SWEEP 1024
/* A system call waits at a few places again and again, so only its latest are looked through. */
#define ENTRIES_SEARCHED 32

struct single {
	struct wait wait;
	struct raw_key whole;
};

/* The waits of one visit to the kernel. With none, it is over. */
struct call {
	VEC_MEMBERS(struct raw_entry);
	VEC(struct single) singles;
};

static bool has_waits(const struct call *call)
{
	return call->nr || call->singles.nr;
}

static struct call *call_of(const struct deferred *deferred, uint64_t cookie)
{
	return set_find(&deferred->calls, hash_number(0, cookie), NULL, NULL);
}

static bool keep_call(void *call, void *context UNUSED)
{
	if (has_waits(call))
		return true;
	free(call);
	return false;
}

static struct raw_entry *entry_for(struct deferred *deferred, struct call *call,
				   const struct raw_key *key)
{
	for (size_t i = call->nr; i-- > call->nr - MIN(call->nr, ENTRIES_SEARCHED);)
		if (memcmp(&call->items[i].key, key, sizeof(*key)) == 0)
			return &call->items[i];
	vec_push(call, (struct raw_entry){ .key = *key });
	deferred->nr_waiting++;
	return &call->items[call->nr - 1];
}

void deferred_add(struct deferred *deferred, struct sinks *sinks, uint64_t cookie,
		  const struct wait *wait)
{
	struct call *call;

	if (deferred->nr_waiting >= sinks->tally->store.limit)
		deferred_give_up(deferred, sinks);
	if (deferred->calls.nr > 2 * deferred->nr_waiting + FIRST_SWEEP)
		set_filter(&deferred->calls, keep_call, NULL);
	(void)set_claim(&deferred->calls, hash_number(0, cookie), call);
	if (wait->whole || sinks->settings.time_step) {
		vec_push(&call->singles, (struct single){ *wait, *(wait->whole ?: &wait->key) });
		deferred->nr_waiting++;
		return;
	}
	figures_add_part(&entry_for(deferred, call, &wait->key)->figures, wait->ns, wait->ns,
			 wait->end);
}

bool deferred_has(const struct deferred *deferred, uint64_t cookie)
{
	const struct call *call = call_of(deferred, cookie);

	return call && has_waits(call);
}

static void settle(struct deferred *deferred, struct sinks *sinks, struct call *call,
		   const struct raw_user_stack *stack)
{
	vec_for_each(entry, call) {
		entry->key.user_stack = stack;
		figures_add(tally_figures(sinks->tally, &entry->key), &entry->figures);
		figures_free(&entry->figures);
	}
	vec_for_each(single, &call->singles) {
		single->wait.key.user_stack = single->whole.user_stack = stack;
		single->wait.whole = &single->whole;
		single->wait.row = NULL;
		sinks_add_wait(sinks, &single->wait);
	}
	deferred->nr_waiting -= call->nr + call->singles.nr;
	vec_free(&call->singles);
	vec_free(call);
}

void deferred_resolve(struct deferred *deferred, struct sinks *sinks, uint64_t cookie,
		      const struct raw_user_stack *stack)
{
	settle(deferred, sinks, call_of(deferred, cookie), stack);
}

void deferred_give_up(struct deferred *deferred, struct sinks *sinks)
{
	struct call *call;

	set_for_each(call, &deferred->calls)
		settle(deferred, sinks, call,
		       store_user_stack(&sinks->tally->store, NULL, 0, false));
	set_free(&deferred->calls, free);
}
