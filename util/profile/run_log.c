#include "util/profile/run_log.h"

#include <string.h>

/* A number takes seven bits a byte, and the eighth says that more follow. */
#define MORE	       0x80
#define BYTE_BITS      7
#define LONGEST_NUMBER 10 /* in bytes */

#define FIGURE_VALUE(member, ...) figures->member,
#define TAKE_FIGURE(member, ...)  part.member = take(log, at);

static void make_room(struct run_log *log, size_t size)
{
	if (log->items && log->nr + size <= log->capacity)
		return;
	log->capacity = MAX(2 * log->capacity, log->nr + size);
	log->items = must_resize(log->items, log->capacity, 1);
}

static inline uint8_t *put(uint8_t *at, uint64_t number)
{
	for (; number >= MORE; number >>= BYTE_BITS)
		*at++ = (uint8_t)(number | MORE);
	*at = (uint8_t)number;
	return at + 1;
}

static inline uint64_t take(const struct run_log *log, size_t *at)
{
	uint64_t number = 0;

	for (unsigned int shift = 0;; shift += BYTE_BITS) {
		uint8_t byte = log->items[(*at)++];

		number |= (uint64_t)(byte & ~MORE) << shift;
		if (!(byte & MORE))
			return number;
	}
}

void run_log_add(struct run_log *log, size_t run, const struct figures *figures)
{
	const uint64_t numbers[] = { run, FIGURES(FIGURE_VALUE, NO_ROW) figures->histogram.nr };
	uint8_t *at;

	if (figures_are_empty(figures))
		return;
	make_room(log, (ARRAY_SIZE(numbers) + 2 * figures->histogram.nr) * LONGEST_NUMBER);
	at = log->items + log->nr;
	array_for_each(number, numbers)
		at = put(at, *number);
	vec_for_each(bucket, &figures->histogram)
		at = put(put(at, bucket->index), bucket->count);
	log->nr = (size_t)(at - log->items);
}

void run_log_move(struct run_log *log, struct run_log *other)
{
	if (!other->nr)
		return;
	make_room(log, other->nr);
	memcpy(log->items + log->nr, other->items, other->nr);
	log->nr += other->nr;
	other->nr = 0;
}

/* Adds the figures that follow a run's number to `sum`. */
static void take_figures(const struct run_log *log, size_t *at, struct figures *sum)
{
	struct figures part = { 0 };

	FIGURES(TAKE_FIGURE, NO_ROW)
	figures_add(sum, &part);
	for (uint64_t buckets = take(log, at); buckets; buckets--) {
		uint32_t index = (uint32_t)take(log, at);

		figures_add_bucket(sum, index, take(log, at));
	}
}

void run_log_add_log(struct run_log *log, size_t first, const struct run_log *other)
{
	struct figures figures = { 0 };

	for (size_t at = 0; at < other->nr;) {
		size_t run = first + take(other, &at);

		figures_clear(&figures);
		take_figures(other, &at, &figures);
		run_log_add(log, run, &figures);
	}
	figures_free(&figures);
}

void run_log_add_to(const struct run_log *log, struct figures *runs)
{
	for (size_t at = 0; at < log->nr;) {
		size_t run = take(log, &at);

		take_figures(log, &at, &runs[run]);
	}
}

static int compare_parts(const void *left, const void *right)
{
	const struct run_part *a = left, *b = right;

	return COMPARE(a->run, b->run);
}

struct run_parts run_log_parts(const struct run_log *log)
{
	struct run_parts parts = { 0 };
	size_t kept = 0;

	for (size_t at = 0; at < log->nr;) {
		struct run_part part = { .run = take(log, &at) };

		take_figures(log, &at, &part.figures);
		vec_push(&parts, part);
	}
	vec_sort(&parts, compare_parts);
	vec_for_each(part, &parts) {
		if (kept && parts.items[kept - 1].run == part->run) {
			figures_add(&parts.items[kept - 1].figures, &part->figures);
			figures_free(&part->figures);
		} else {
			parts.items[kept++] = *part;
		}
	}
	parts.nr = kept;
	return parts;
}

void run_parts_free(struct run_parts *parts)
{
	vec_for_each(part, parts)
		figures_free(&part->figures);
	vec_free(parts);
}
