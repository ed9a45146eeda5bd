#include "util/top/timeline.h"

#include "util/profile/combine/fold.h"
#include "util/profile/combine/regroup.h"
#include "util/profile/combine/sum.h"

struct views views_for(const struct keys *recorded, const struct keys *first)
{
	/* The most useful come first, and then the rest. */
	struct keys order = { { KEY_CALLER, KEY_UCALLER, KEY_LOCK, KEY_ADDR, KEY_TASK, KEY_PROCESS,
				KEY_OWNER, KEY_HOLDER, KEY_CAUSE, KEY_TYPE },
			      10 };
	struct views views = { 0 };

	for (enum key key = 0; key < NR_KEYS; key++)
		keys_add(&order, key);
	if (first->nr)
		views.items[views.nr++] = *first;
	array_for_each(key, order.items)
		if (keys_answer(recorded, *key) && !(first->nr == 1 && first->items[0] == *key))
			views.items[views.nr++] = (struct keys){ { *key }, 1 };
	return views;
}

void timeline_add(struct timeline *timeline, struct profile *interval, const struct views *views,
		  size_t limit)
{
	for (size_t i = 0; i < views->nr; i++)
		history_add(&timeline->histories[i], interval, &views->items[i]);
	profile_add_interval(timeline->whole, interval);
	timeline->is_folded |= profile_fold(&timeline->whole, limit, &timeline->folded_waits);
	profile_free(timeline->last);
	timeline->last = interval;
}

struct timeline *timeline_copy(const struct timeline *timeline)
{
	struct timeline *copy = must_copy(timeline, sizeof(*timeline));

	copy->whole = profile_copy(timeline->whole);
	copy->last = timeline->last ? profile_copy(timeline->last) : NULL;
	for (size_t i = 0; i < MAX_VIEWS; i++)
		history_copy(&copy->histories[i], &timeline->histories[i]);
	return copy;
}

void timeline_free(struct timeline *timeline)
{
	if (!timeline)
		return;
	profile_free(timeline->whole);
	profile_free(timeline->last);
	array_for_each(history, timeline->histories)
		history_free(history);
	free(timeline);
}
