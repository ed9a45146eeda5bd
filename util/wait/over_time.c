#include "util/wait/over_time.h"

/* They then take 70 MB at most. */
#define MAX_SERIES (1U << 15)

static bool same_key(const void *item, const void *key)
{
	return memcmp(&((const struct raw_series *)item)->key, key, sizeof(struct raw_key)) == 0;
}

static uint64_t since_start(const struct over_time *over_time, uint64_t time)
{
	return time - MIN(time, over_time->start);
}

void over_time_add(struct over_time *over_time, const struct raw_key *key, struct time_span span,
		   uint64_t ns)
{
	struct raw_key own = raw_key_for_verdict(key, over_time->by_lock);
	uint64_t hash = hash_bytes(0, &own, sizeof(own));
	struct raw_series *raw = set_find(&over_time->all, hash, same_key, &own);

	over_time->is_full |= !raw && over_time->all.nr == MAX_SERIES;
	if (over_time->is_full)
		return;
	if (!raw) {
		raw = must_alloc(1, sizeof(*raw));
		*raw = (struct raw_series){ own, { .step = over_time->first_step } };
		set_add(&over_time->all, hash, raw);
	}
	series_add_span(&raw->series, since_start(over_time, span.from),
			since_start(over_time, span.to), ns);
}

uint64_t over_time_step_end(const struct over_time *over_time, uint64_t time)
{
	uint64_t step = over_time->first_step, elapsed = since_start(over_time, time);

	while (elapsed / step >= MAX_STEPS)
		step *= 2;
	return over_time->start + (elapsed / step + 1) * step;
}

static void free_series(void *raw)
{
	vec_free(&((struct raw_series *)raw)->series);
	free(raw);
}

void over_time_clear(struct over_time *over_time)
{
	set_free(&over_time->all, free_series);
	over_time->is_full = false;
}
