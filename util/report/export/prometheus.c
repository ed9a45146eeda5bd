/*
 * Prometheus's text format. Metrics add up the profiles of one run's intervals, so that counters
 * only ever grow, in memory that does not: see tools/Documentation/monitoring.md.
 */
#include <inttypes.h>
#include <string.h>

#include "util/base/clock.h"
#include "util/base/text.h"
#include "util/report/export/metric_labels.h"
#include "util/report/report.h"

#define DEFAULT_MAX_SERIES 200

/*
 * The histogram's bounds, as powers of two in nanoseconds, where lockstat's own buckets have edges.
 * Those leave their upper edge out and `le` takes it in, so it is printed as one less.
 */
static const unsigned int bound_bits[] = { 10, 13, 16, 19, 22, 25, 28, 31 };

struct labelled {
	char *labels;		 /* first, for set_same_name() */
	const struct entry *row; /* in one interval's list, any of those that it sums */
	struct figures figures;	 /* `unfinished` is of the last interval alone */
};

struct series_list {
	VEC_MEMBERS(struct labelled *);
	struct set index;
};

struct metrics {
	size_t room; /* for how many more series with names */
	struct series_list in_order;
	uint64_t lost[NR_LOSSES];
	uint64_t duration;
	uint64_t folded; /* waits that are under `other` for want of room */
	bool sees_deadlocks, sees_holds, sees_causes;
	size_t deadlocked;
};

static struct labelled *find_series(const struct series_list *list, const char *labels)
{
	return set_find(&list->index, hash_string(0, labels), set_same_name, labels);
}

static struct labelled *series_in(struct series_list *list, const char *labels)
{
	struct labelled *series = find_series(list, labels);

	if (!series) {
		series = must_copy(&(struct labelled){ .labels = must_strdup(labels) },
				   sizeof(*series));
		set_add(&list->index, hash_string(0, labels), series);
		vec_push(list, series);
	}
	return series;
}

static void free_list(struct series_list *list)
{
	vec_for_each(series, list) {
		free((*series)->labels);
		figures_free(&(*series)->figures);
	}
	vec_free(list);
	set_free(&list->index, free);
}

/* At most that many sets of labels get series of their own, besides `other`. */
static void *metrics_new(size_t max_rows)
{
	struct metrics metrics = { .room = max_rows == SIZE_MAX ? DEFAULT_MAX_SERIES : max_rows };

	return must_copy(&metrics, sizeof(metrics));
}

static void metrics_free(void *metrics)
{
	free_list(&((struct metrics *)metrics)->in_order);
	free(metrics);
}

static int longest_first(const void *left, const void *right)
{
	const struct labelled *a = *(struct labelled *const *)left,
			      *b = *(struct labelled *const *)right;

	return COMPARE(b->figures.total, a->figures.total) ?: strcmp(a->labels, b->labels);
}

/* Rows are added up before they are ranked: a thousand threads of one name are one series. */
static struct series_list rank(const struct profile *profile)
{
	struct series_list ranked = { 0 };

	vec_for_each(entry, &profile->entries) {
		AUTO_FREE char *labels = metric_labels(&profile->keys, *entry, true);
		struct labelled *series = series_in(&ranked, labels);

		series->row = *entry;
		figures_add(&series->figures, &(*entry)->figures);
	}
	vec_sort(&ranked, longest_first);
	return ranked;
}

/* No series ever gives up its place: its counts would have to go somewhere, and look like news. */
static struct labelled *series_for(struct metrics *metrics, const struct keys *keys,
				   const struct labelled *part)
{
	AUTO_FREE char *other = metric_labels(keys, part->row, false);

	if (!find_series(&metrics->in_order, part->labels) && strcmp(part->labels, other) != 0) {
		if (!metrics->room) {
			metrics->folded = saturating_add(metrics->folded, part->figures.contended);
			return series_in(&metrics->in_order, other);
		}
		metrics->room--;
	}
	return series_in(&metrics->in_order, part->labels);
}

static void metrics_add(void *state, const struct profile *profile)
{
	struct series_list ranked = rank(profile);
	struct metrics *metrics = state;

	vec_for_each(series, &metrics->in_order)
		(*series)->figures.unfinished = 0;
	vec_for_each(part, &ranked)
		figures_add(&series_for(metrics, &profile->keys, *part)->figures,
			    &(*part)->figures);
	free_list(&ranked);
	lost_add(metrics->lost, profile->lost);
	metrics->duration = saturating_add(metrics->duration, profile->meta.duration_ns);
	metrics->sees_deadlocks = keys_have(&profile->keys, KEY_OWNER) || profile->meta.blocked.nr;
	metrics->sees_holds = profile->meta.holds;
	metrics->sees_causes = profile->meta.causes;
	metrics->deadlocked = meta_deadlocked(&profile->meta);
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

static void print_bucket(FILE *stream, const struct labelled *series, const char *bound,
			 uint64_t count)
{
	AUTO_FREE char *labels = must_format("%s,le=\"%s\"", series->labels, bound);

	print_count(stream, "wait_seconds_bucket", labels, count);
}

static void print_histogram(FILE *stream, const struct labelled *series)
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

static void print_counter(FILE *stream, const struct metrics *metrics, const char *name,
			  const char *figure, const char *help)
{
	const struct field *field = field_of_name(figure);

	print_heading(stream, name, "counter", help);
	vec_for_each(series, &metrics->in_order) {
		uint64_t value = field->value(&(*series)->figures);

		fprintf(stream, "lockstat_%s{%s} %s\n", name, (*series)->labels,
			(field->is_time ? seconds(value) : text_of_count(value)).text);
	}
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

static void metrics_print(FILE *stream, const void *data)
{
	const struct metrics *metrics = data;

	print_series(stream, metrics);
	if (metrics->sees_holds) {
		print_counter(stream, metrics, "holds_total", "holds",
			      "Holds that made someone wait.");
		print_counter(stream, metrics, "hold_seconds_total", "hold_total",
			      "The time of those holds, while someone waited.");
	}
	if (metrics->sees_causes)
		print_counter(stream, metrics, "throttled_wait_seconds_total", "wait_throttled",
			      "Waiting behind a holder that its cgroup's CPU limit had stopped.");
	/* A zero from a run that cannot see them would be a false all-clear. */
	if (metrics->sees_deadlocks)
		print_single(stream, "deadlocked_threads", "gauge",
			     "Threads in a cycle of waits at the last interval's end.",
			     metrics->deadlocked);
	print_losses(stream, metrics);
	print_heading(stream, "traced_seconds_total", "counter", "Time that these figures cover.");
	fprintf(stream, "lockstat_traced_seconds_total %s\n", seconds(metrics->duration).text);
}

static void print_prometheus(FILE *stream, const struct report *report)
{
	struct metrics *metrics = metrics_new(report->max_rows);

	metrics_add(metrics, report->profile);
	metrics_print(stream, metrics);
	metrics_free(metrics);
}

static const struct running_report running = { metrics_new, metrics_add, metrics_print,
					       metrics_free };

const struct format format_prometheus = {
	.is_table = true,
	.name = "prometheus",
	.print = print_prometheus,
	.running = &running,
	.has_histograms = true,
	.hides_addresses = true,
};
