#include "util/report/prometheus.h"

#include <inttypes.h>
#include <string.h>

#include "util/base/clock.h"
#include "util/base/text.h"
#include "util/profile/blocked.h"
#include "util/report/metric_labels.h"

#define DEFAULT_MAX_SERIES 200

/*
 * The histogram's bounds, as powers of two in nanoseconds, where lockstat's own buckets have edges.
 * Those leave their upper edge out and `le` takes it in, so it is printed as one less.
 */
static const unsigned int bound_bits[] = { 10, 13, 16, 19, 22, 25, 28, 31 };

struct series {
	char *labels;
	struct figures figures; /* `unfinished` is of the last interval alone */
};

struct metrics {
	size_t room; /* for how many more series with names */
	struct set index;
	VEC(struct series *) in_order;
	uint64_t lost[NR_LOSSES];
	uint64_t duration;
	uint64_t folded; /* waits that are under `other` for want of room */
	bool sees_deadlocks;
	size_t deadlocked;
};

/* The rows of one interval that have the same labels. */
struct candidate {
	char *labels;
	char *fallback;
	struct figures figures;
};

struct candidates {
	VEC_MEMBERS(struct candidate *);
};

struct metrics *metrics_new(size_t max_series)
{
	struct metrics *metrics = must_alloc(1, sizeof(*metrics));

	metrics->room = max_series == SIZE_MAX ? DEFAULT_MAX_SERIES : max_series;
	return metrics;
}

void metrics_free(struct metrics *metrics)
{
	if (!metrics)
		return;
	vec_for_each(series, &metrics->in_order) {
		free((*series)->labels);
		figures_free(&(*series)->figures);
	}
	vec_free(&metrics->in_order);
	set_free(&metrics->index, free);
	free(metrics);
}

static bool is_candidate(const void *item, const void *labels)
{
	return strcmp(((const struct candidate *)item)->labels, labels) == 0;
}

static int longest_first(const void *left, const void *right)
{
	const struct candidate *a = *(struct candidate *const *)left;
	const struct candidate *b = *(struct candidate *const *)right;

	return COMPARE(b->figures.total, a->figures.total) ?: strcmp(a->labels, b->labels);
}

/* Rows are added up before they are ranked: a thousand threads of one name are one series. */
static struct candidates rank(const struct profile *profile)
{
	struct candidates ranked = { 0 };
	struct set index = { 0 };

	vec_for_each(entry, &profile->entries) {
		AUTO_FREE char *labels = metric_labels(&profile->keys, *entry);
		uint64_t hash = hash_string(0, labels);
		struct candidate *candidate = set_find(&index, hash, is_candidate, labels);

		if (!candidate) {
			candidate = must_alloc(1, sizeof(*candidate));
			candidate->labels = must_strdup(labels);
			candidate->fallback = metric_labels_other(&profile->keys, *entry);
			set_add(&index, hash, candidate);
			vec_push(&ranked, candidate);
		}
		figures_add(&candidate->figures, &(*entry)->figures);
	}
	set_free(&index, NULL);
	vec_sort(&ranked, longest_first);
	return ranked;
}

static bool is_series(const void *item, const void *labels)
{
	return strcmp(((const struct series *)item)->labels, labels) == 0;
}

static struct series *find_series(const struct metrics *metrics, const char *labels)
{
	return set_find(&metrics->index, hash_string(0, labels), is_series, labels);
}

static struct series *add_series(struct metrics *metrics, const char *labels)
{
	struct series *series = must_alloc(1, sizeof(*series));

	series->labels = must_strdup(labels);
	set_add(&metrics->index, hash_string(0, labels), series);
	vec_push(&metrics->in_order, series);
	return series;
}

/* No series ever gives up its place: its counts would have to go somewhere, and look like news. */
static struct series *series_for(struct metrics *metrics, const struct candidate *candidate)
{
	struct series *series = find_series(metrics, candidate->labels);

	if (series)
		return series;
	if (strcmp(candidate->labels, candidate->fallback) == 0)
		return add_series(metrics, candidate->labels);
	if (metrics->room) {
		metrics->room--;
		return add_series(metrics, candidate->labels);
	}
	metrics->folded = saturating_add(metrics->folded, candidate->figures.contended);
	return find_series(metrics, candidate->fallback) ?:
							   add_series(metrics, candidate->fallback);
}

void metrics_add(struct metrics *metrics, const struct profile *profile)
{
	struct candidates ranked = rank(profile);

	vec_for_each(series, &metrics->in_order)
		(*series)->figures.unfinished = 0;
	vec_for_each(item, &ranked) {
		struct candidate *candidate = *item;

		figures_add(&series_for(metrics, candidate)->figures, &candidate->figures);
		figures_free(&candidate->figures);
		free(candidate->labels);
		free(candidate->fallback);
		free(candidate);
	}
	vec_free(&ranked);

	lost_add(metrics->lost, profile->lost);
	metrics->duration = saturating_add(metrics->duration, profile_duration(profile));
	metrics->sees_deadlocks = keys_have(&profile->keys, KEY_OWNER) || blocked_count(profile);
	metrics->deadlocked = blocked_in_deadlock(profile);
}

static struct short_text seconds(uint64_t ns)
{
	struct short_text text;

	snprintf(text.text, sizeof(text.text), "%" PRIu64 ".%09" PRIu64, ns / NS_PER_S,
		 ns % NS_PER_S);
	return text;
}

static void print_heading(FILE *stream, const char *name, const char *type, const char *help)
{
	fprintf(stream, "# HELP lockstat_%s %s\n# TYPE lockstat_%s %s\n", name, help, name, type);
}

static void print_count(FILE *stream, const char *name, const char *labels, uint64_t count)
{
	fprintf(stream, "lockstat_%s{%s} %" PRIu64 "\n", name, labels, count);
}

static void print_single(FILE *stream, const char *name, const char *type, const char *help,
			 uint64_t count)
{
	print_heading(stream, name, type, help);
	fprintf(stream, "lockstat_%s %" PRIu64 "\n", name, count);
}

static void print_bucket(FILE *stream, const struct series *series, const char *bound,
			 uint64_t count)
{
	AUTO_FREE char *labels = must_format("%s,le=\"%s\"", series->labels, bound);

	print_count(stream, "wait_seconds_bucket", labels, count);
}

static void print_histogram(FILE *stream, const struct series *series)
{
	const struct figures *figures = &series->figures;

	array_for_each(bits, bound_bits) {
		uint64_t edge = UINT64_C(1) << *bits, below = 0;

		vec_for_each(bucket, &figures->histogram)
			if (bucket_lower_bound(bucket->index) < edge)
				below = saturating_add(below, bucket->count);
		print_bucket(stream, series, seconds(edge - 1).text, below);
	}
	print_bucket(stream, series, "+Inf", figures->contended);
	fprintf(stream, "lockstat_wait_seconds_sum{%s} %s\n", series->labels,
		seconds(figures->total).text);
	print_count(stream, "wait_seconds_count", series->labels, figures->contended);
}

static void print_series(FILE *stream, const struct metrics *metrics)
{
	print_heading(
		stream, "wait_seconds", "histogram",
		"Waits for locks. The sum grows while a wait lasts, the counts when it ends.");
	vec_for_each(series, &metrics->in_order)
		print_histogram(stream, *series);
	print_heading(stream, "aborted_waits_total", "counter",
		      "Waits that ended without the lock.");
	vec_for_each(series, &metrics->in_order)
		print_count(stream, "aborted_waits_total", (*series)->labels,
			    (*series)->figures.aborted);
	print_heading(stream, "open_waits", "gauge",
		      "Waits still open at the last interval's end.");
	vec_for_each(series, &metrics->in_order)
		print_count(stream, "open_waits", (*series)->labels, (*series)->figures.unfinished);
}

static void print_losses(FILE *stream, const struct metrics *metrics)
{
	print_heading(stream, "lost_total", "counter",
		      "Waits that lost their stack or their row, or were dropped.");
	for (enum loss loss = 0; loss < LOST_MISSED_EVENTS; loss++) {
		AUTO_FREE char *labels = must_format("cause=\"%s\"", loss_name(loss));

		if (loss_is_listed(metrics->lost, loss))
			print_count(stream, "lost_total", labels, metrics->lost[loss]);
	}
	print_single(stream, "missed_events_total", "counter",
		     "Lock events, machine-wide, for which the kernel skipped the probe.",
		     metrics->lost[LOST_MISSED_EVENTS]);
	print_single(stream, "over_limit_waits_total", "counter",
		     "Waits that are under other because every series was taken.", metrics->folded);
}

void metrics_print(FILE *stream, const void *data)
{
	const struct metrics *metrics = data;

	print_series(stream, metrics);
	/* A zero from a run that cannot see them would be a false all-clear. */
	if (metrics->sees_deadlocks)
		print_single(stream, "deadlocked_threads", "gauge",
			     "Threads in a cycle of waits at the last interval's end.",
			     metrics->deadlocked);
	print_losses(stream, metrics);
	print_heading(stream, "traced_seconds_total", "counter", "Time that these figures cover.");
	fprintf(stream, "lockstat_traced_seconds_total %s\n", seconds(metrics->duration).text);
}

static void *start_running(size_t max_rows)
{
	return metrics_new(max_rows);
}

static void add_running(void *metrics, const struct profile *interval)
{
	metrics_add(metrics, interval);
}

static void release_running(void *metrics)
{
	metrics_free(metrics);
}

static void print_prometheus(FILE *stream, const struct report *report)
{
	struct metrics *metrics = metrics_new(report->max_rows);

	metrics_add(metrics, report->profile);
	metrics_print(stream, metrics);
	metrics_free(metrics);
}

static const struct running_report running = { start_running, add_running, metrics_print,
					       release_running };

const struct format format_prometheus = {
	.name = "prometheus",
	.print = print_prometheus,
	.running = &running,
	.has_histograms = true,
	.hides_addresses = true,
};
