#include "util/recorder/window.h"

#include "util/base/text.h"
#include "util/profile/combine/sum.h"
#include "util/profile/fields.h"
#include "util/report/columns.h"

#define WINDOW_BYTES (3 * INTERVAL_ROOM)
/* Roughly what each row, stack, waiter and holder takes, with its names. */
#define BYTES_AN_ITEM 512

static uint64_t weight_of(const struct profile *interval)
{
	const struct tape *tape = interval->tape;

	return spool_bytes(&tape->spool) +
	       BYTES_AN_ITEM * (interval->entry_index.nr + interval->stack_index.nr +
				tape->waiters.nr + tape->holders.nr);
}

/* A stall that has just been seen may well have begun in the interval before, so two always stay.
 */
void window_add(struct window *window, struct profile *interval)
{
	uint64_t length = 0, weight = 0;
	size_t first;

	vec_push(&window->intervals, interval);
	for (first = window->intervals.nr; first; first--) {
		const struct profile *earlier = window->intervals.items[first - 1];

		weight += weight_of(earlier);
		if (window->intervals.nr - first >= 2 &&
		    (length >= window->length || weight > WINDOW_BYTES))
			break;
		length += earlier->meta.duration_ns;
	}
	for (size_t i = 0; i < first; i++)
		profile_free(window->intervals.items[i]);
	vec_keep(&window->intervals, kept, kept >= window->intervals.items + first);
}

void window_free(struct window *window)
{
	vec_for_each(interval, &window->intervals)
		profile_free(*interval);
	vec_free(&window->intervals);
}

struct found_stall window_worst_stall(const struct window *window, uint64_t after)
{
	struct found_stall worst = { 0 };

	vec_for_each(interval, &window->intervals) {
		vec_for_each(waiter, &(*interval)->tape->waiters) {
			const struct long_stall *stall = &waiter->sums.longest_stall;

			if (waiter->standing == STANDING_CONTENDED && stall->start > after &&
			    stall->ns && stall->ns >= worst.is.ns)
				worst = (struct found_stall){ (*interval)->tape, waiter, *stall };
		}
	}
	return worst;
}

struct profile *window_profile(const struct window *window)
{
	struct profile *sum = profile_new(&window->intervals.items[0]->keys);

	vec_for_each(interval, &window->intervals)
		profile_add_interval(sum, *interval);
	profile_sort(sum, &(struct fields){ 0 });
	return sum;
}

static char *holder_text(const struct tape_holder *holder)
{
	AUTO_FREE char *thread = thread_text(holder->thread.comm, holder->thread.tid);
	AUTO_FREE char *place = stack_outline(holder->place, 1);

	return must_format("; held by %s%s%s; %s%s%s", holder->thread.id ? thread : "",
			   holder->thread.id ? " in " : "", holder->name, cause_name(holder->cause),
			   holder->place->nr ? " in " : "", holder->place->nr ? place : "");
}

char *found_stall_text(const struct found_stall *stall)
{
	const struct tape_waiter *waiter = stall->waiter;
	AUTO_FREE char *thread = thread_text(waiter->thread.comm, waiter->thread.tid);
	AUTO_FREE char *holder =
		stall->is.holder ? holder_text(&stall->tape->holders.items[stall->is.holder]) :
				   NULL;

	return must_format("%s%s from %s: %s in %s, for %s (%s)%s", text_of_time(stall->is.ns).text,
			   stall->is.is_open ? " so far," : "",
			   text_of_date(stall->tape->clocks.epoch + stall->is.start, true).text,
			   waiter->thread.id ? thread : "a thread", waiter->caller,
			   waiter->lock ?: "a lock", waiter->type, holder ?: "");
}
