#include "util/profile/figures.h"

#include <string.h>

#include "bpf/abi/types.h"

#define BUCKETS_PER_DOUBLING 8

uint64_t saturating_add(uint64_t a, uint64_t b)
{
	return a > INT64_MAX || b > INT64_MAX - a ? INT64_MAX : a + b;
}

static uint32_t bucket_shift(uint32_t index)
{
	return index < BUCKETS_PER_DOUBLING ? 0 : index / BUCKETS_PER_DOUBLING - 1;
}

uint64_t bucket_lower_bound(uint32_t index)
{
	uint32_t shift = bucket_shift(index);

	return (uint64_t)(index - shift * BUCKETS_PER_DOUBLING) << shift;
}

static uint64_t bucket_middle(uint32_t index)
{
	return bucket_lower_bound(index) + (UINT64_C(1) << bucket_shift(index)) / 2;
}

/* Where the bucket is or belongs. Those in use are mostly neighbours, so it is worth a guess. */
static size_t find_bucket(const struct figures *figures, uint32_t index)
{
	const struct bucket *buckets = figures->histogram.items;
	size_t nr = figures->histogram.nr, at;

	if (!nr || index <= buckets[0].index)
		return 0;
	for (at = MIN(index - buckets[0].index, nr); buckets[at - 1].index >= index;)
		at--;
	return at;
}

void figures_add_bucket(struct figures *figures, uint32_t index, uint64_t count)
{
	struct bucket *bucket;
	size_t low;

	if (!count)
		return;
	if (!figures->histogram.nr ||
	    figures->histogram.items[figures->histogram.nr - 1].index < index) {
		vec_push(&figures->histogram,
			 (struct bucket){ index, MIN(count, (uint64_t)INT64_MAX) });
		return;
	}
	low = find_bucket(figures, index);
	if (figures->histogram.items[low].index != index) {
		vec_push(&figures->histogram, (struct bucket){ 0 });
		bucket = &figures->histogram.items[low];
		memmove(bucket + 1, bucket, (figures->histogram.nr - 1 - low) * sizeof(*bucket));
		*bucket = (struct bucket){ .index = index };
	}
	bucket = &figures->histogram.items[low];
	bucket->count = saturating_add(bucket->count, count);
}

/* How each kind of figure is combined. A set with no counted wait has no largest or smallest. */
#define combine_sum(a, b)	  saturating_add(a, b)
#define combine_highest(a, b)	  MAX(a, b)
#define combine_largest(a, b)	  (part->contended ? MAX(a, b) : (a))
#define combine_smallest(a, b)	  (!part->contended ? (a) : had_waits ? MIN(a, b) : (b))
#define COMBINE(member, how, ...) sum->member = combine_##how(sum->member, part->member);

void figures_add(struct figures *sum, const struct figures *part)
{
	bool had_waits = sum->contended;

	FIGURES(COMBINE, NO_ROW)
	vec_for_each(bucket, &part->histogram)
		figures_add_bucket(sum, bucket->index, bucket->count);
}

void figures_add_part(struct figures *figures, uint64_t ns, uint64_t part_ns, enum wait_end end)
{
	figures->total = saturating_add(figures->total, part_ns);
	figures->unfinished = saturating_add(figures->unfinished, end >= WAIT_UNFINISHED);
	if (end == WAIT_ONGOING)
		return;
	figures->min = figures->contended ? MIN(figures->min, ns) : ns;
	figures->max = MAX(figures->max, ns);
	figures->contended = saturating_add(figures->contended, 1);
	figures->aborted = saturating_add(figures->aborted, end == WAIT_ABORTED);
	figures_add_bucket(figures, histogram_bucket(ns), 1);
}

void figures_add_time(struct figures *figures, uint64_t ns)
{
	figures->total = saturating_add(figures->total, ns);
}

void figures_add_hold(struct figures *figures, uint64_t before, uint64_t ns)
{
	figures->holds = saturating_add(figures->holds, !before);
	figures->hold_total = saturating_add(figures->hold_total, ns - before);
	figures->hold_max = MAX(figures->hold_max, ns);
}

bool figures_are_empty(const struct figures *figures)
{
	return !figures->contended && !figures->total && !figures->unfinished &&
	       !figures->hold_total;
}

void figures_clear(struct figures *figures)
{
	*figures = (struct figures){ .histogram = figures->histogram };
	figures->histogram.nr = 0;
}

void figures_free(struct figures *figures)
{
	vec_free(&figures->histogram);
	*figures = (struct figures){ 0 };
}

void figures_take_longest(struct figures *longest, const struct figures *figures, uint64_t count)
{
	figures_clear(longest);
	for (size_t i = figures->histogram.nr; longest->contended < count;) {
		struct bucket bucket =
			i ? figures->histogram.items[--i] : (struct bucket){ 0, count };
		uint64_t ns = bucket_middle(bucket.index);
		struct figures part = { .contended = MIN(bucket.count, count - longest->contended),
					.min = ns,
					.max = ns };

		if (__builtin_mul_overflow(ns, part.contended, &part.total))
			part.total = INT64_MAX;
		figures_add(longest, &part);
		figures_add_bucket(longest, bucket.index, part.contended);
	}
}

uint64_t figures_average(const struct figures *figures)
{
	return figures->contended ? figures->total / figures->contended : 0;
}

uint64_t figures_hold_average(const struct figures *figures)
{
	return figures->holds ? figures->hold_total / figures->holds : 0;
}

uint64_t figures_percentile(const struct figures *figures, unsigned int percent)
{
	uint64_t count = figures->contended;
	uint64_t rank = count / 100 * percent + (count % 100 * percent + 99) / 100;
	uint64_t below = 0;

	/* The two ends are known exactly. */
	if (rank >= count)
		return figures->max;
	if (rank <= 1)
		return figures->min;
	vec_for_each(bucket, &figures->histogram) {
		below += bucket->count;
		if (below >= rank) {
			uint64_t middle = bucket_middle(bucket->index);

			return MAX(figures->min, MIN(figures->max, middle));
		}
	}
	return figures->max;
}

uint64_t figures_p50(const struct figures *figures)
{
	return figures_percentile(figures, 50);
}

uint64_t figures_p99(const struct figures *figures)
{
	return figures_percentile(figures, 99);
}

struct doublings figures_doublings(const struct figures *figures)
{
	struct doublings doublings = { .highest = 1, .first = NR_DOUBLINGS, .last = -1 };

	vec_for_each(bucket, &figures->histogram) {
		int at = 63 - __builtin_clzll(bucket_lower_bound(bucket->index) | 1);

		doublings.first = MIN(doublings.first, at);
		doublings.last = at;
		doublings.counts[at] += bucket->count;
		doublings.highest = MAX(doublings.highest, doublings.counts[at]);
	}
	return doublings;
}
