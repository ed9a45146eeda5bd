#include "util/explain/text.h"

#include <inttypes.h>

#include "util/base/clock.h"
#include "util/explain/follow_up.h"
#include "util/explain/lock_text.h"
#include "util/report/blocked.h"
#include "util/report/prose.h"

#define FINDINGS_TO_SHOW 3
#define SLEEPS_TO_SHOW	 3
/* Waiting matters if it is this much of the run's length, and of the time on CPUs beside it. */
#define MATTERS_ONE_IN 20
/* And a single wait does if it is this long. */
#define STALL (100 * NS_PER_MS)

/* Takes over the text. */
static void say(FILE *stream, const struct report *report, char *text)
{
	prose_print(stream, report->width, "", text);
	free(text);
}

/* Takes over the command, which stays on one line so that it can be pasted. */
static void offer(FILE *stream, const char *what, char *command)
{
	fprintf(stream, "%s: %s\n", what, command);
	free(command);
}

static bool matters(const struct meta *meta, uint64_t ns)
{
	return ns && ns >= meta->duration_ns / MATTERS_ONE_IN &&
	       ns >= meta->cpu_time.running / MATTERS_ONE_IN;
}

static bool is_worth_showing(const struct meta *meta, const struct findings *findings, size_t index)
{
	const struct named_part *lock = &findings->list.items[index]->lock;
	uint64_t total = findings->totals.total;

	if (lock->largest->unsure)
		return matters(meta, lock->figures.total) &&
		       lock->figures.total >= total / MATTERS_ONE_IN;
	if (!matters(meta, total))
		return lock->figures.max >= STALL;
	return !index || lock->figures.total >= total / MATTERS_ONE_IN ||
	       lock->figures.max >= STALL;
}

static void print_deadlock(FILE *stream, const struct report *report)
{
	size_t threads = meta_deadlocked(&report->profile->meta);

	if (!threads)
		return;
	say(stream, report,
	    must_format(threads == 1 ?
				"Deadlock: %zu thread is waiting for a lock that it holds itself." :
				"Deadlock: %zu threads are waiting for each other.",
			threads));
	blocked_print_deadlocks(stream, &report->profile->meta);
	offer(stream, "Their stacks", follow_up_on_deadlock(report));
	fputc('\n', stream);
}

static char *problem_text(const struct meta *meta, const struct findings *findings)
{
	uint64_t total = findings->totals.total, duration = meta->duration_ns ?: 1;
	double average = (double)total / (double)duration;

	if (!findings->threads)
		return must_format("Threads waited %s for locks in %s: %.2f threads on average.",
				   text_of_time(total).text, text_of_time(duration).text, average);
	return must_format(
		"%zu thread%s spent %s of %s waiting for locks: %.2f threads on average.",
		findings->threads, plural(findings->threads),
		text_of_percentage(MIN(total / findings->threads, duration), duration).text,
		text_of_time(duration).text, average);
}

static char *headline(const struct profile *profile, const struct findings *findings, size_t shown)
{
	const struct figures *totals = &findings->totals;
	AUTO_FREE char *sum =
		figures_are_empty(totals) ?
			must_format("No wait was certainly for a lock in %s",
				    text_of_time(profile->meta.duration_ns).text) :
			must_format("In %s, %" PRIu64 " wait%s for locks took %s in all",
				    text_of_time(profile->meta.duration_ns).text, totals->contended,
				    plural(totals->contended), text_of_time(totals->total).text);

	if (matters(&profile->meta, totals->total))
		return problem_text(&profile->meta, findings);
	if (totals->max >= STALL)
		return must_format("%s. That is little, but one of them took %s.", sum,
				   text_of_time(totals->max).text);
	if (shown)
		return must_format("%s. Threads did spend long in sleeps that may be for one.",
				   sum);
	if (meta_is_filtered(&profile->meta))
		return must_format("The locks that pass the filters are not the problem. %s.", sum);
	if (!meta_has_locks(&profile->meta, "user") || !meta_has_locks(&profile->meta, "kernel"))
		return must_format("%s locks are not the problem, and no others were traced. %s.",
				   meta_has_locks(&profile->meta, "user") ? "User" : "Kernel", sum);
	return must_format("Locks are not the problem. %s.", sum);
}

/* Takes over the text. */
static void print_time(FILE *stream, uint64_t ns, char *text)
{
	if (ns)
		fprintf(stream, "%12s  %s\n", text_of_time(ns).text, text);
	free(text);
}

static void print_other_time(FILE *stream, const struct profile *profile)
{
	const struct meta *meta = &profile->meta;
	struct profile unsure = profile_of_unsure(profile);
	struct figures unsure_totals = profile_totals(&unsure);
	const struct entry *first = unsure.entries.nr ? unsure.entries.items[0] : NULL;
	const char *caller = first ? first->labels[KEY_CALLER].name : NULL;

	if (meta->cpu_time.running || meta->sleeps.nr || meta->idle.total || first)
		fputs("\nWhere the time went, added up over all threads:\n", stream);
	print_time(stream, meta->cpu_time.running,
		   must_strdup("running, which includes any spinning for a lock in user code"));
	print_time(stream,
		   meta->cpu_time.runnable - MIN(meta->cpu_time.runnable, meta->cpu_time.throttled),
		   must_strdup("ready to run, and waiting for a CPU"));
	print_time(stream, meta->cpu_time.throttled,
		   must_strdup("throttled by a cgroup's CPU limit"));
	for (size_t i = 0; i < MIN(meta->sleeps.nr, SLEEPS_TO_SHOW); i++)
		print_time(stream, meta->sleeps.items[i].total,
			   must_format("asleep in %s", meta->sleeps.items[i].call ?: NAME_UNKNOWN));
	print_time(stream, meta->idle.total,
		   must_strdup("idle, waiting for work or for another thread"));
	print_time(stream, unsure_totals.total,
		   must_format("in sleeps that may be for work or for a lock%s%s",
			       caller ? ", such as in " : "", caller ?: ""));
	figures_free(&unsure_totals);
}

static void print_limits(FILE *stream, const struct report *report, size_t shown)
{
	const struct profile *profile = report->profile;

	vec_for_each(note, &profile->meta.notes) {
		fputc('\n', stream);
		prose_print(stream, report->width, "", *note);
	}
	if (shown &&
	    (!keys_have(&profile->keys, KEY_HOLDER) || !keys_have(&profile->keys, KEY_CAUSE))) {
		fputs("\nThis profile does not say both who held the locks and why.\n", stream);
		offer(stream, "To record that", follow_up_explanation(report));
	}
}

static void print_explanation(FILE *stream, const struct report *report)
{
	const struct profile *profile = report->profile;
	struct findings findings = findings_of(profile);
	size_t room = report->stacks ? SIZE_MAX : FINDINGS_TO_SHOW, shown = 0;
	struct gaps gaps = { 0 };

	/* Those that are shown move to the front, in their order. */
	for (size_t i = 0; i < findings.list.nr && shown < room; i++) {
		struct finding *finding = findings.list.items[i];

		if (is_worth_showing(&profile->meta, &findings, i)) {
			findings.list.items[i] = findings.list.items[shown];
			findings.list.items[shown++] = finding;
		}
	}
	print_deadlock(stream, report);
	say(stream, report, headline(profile, &findings, shown));
	for (size_t i = 0; i < shown; i++)
		finding_print(stream, report, &findings, i, &gaps);
	if (!shown)
		print_other_time(stream, profile);
	if (findings.list.nr > shown || (!shown && profile->unsure.nr)) {
		fputc('\n', stream);
		offer(stream, "All of the waits", follow_up_on_all(report));
	}
	print_limits(stream, report, shown);
	gaps_print(stream, &gaps);
	findings_free(&findings);
}

const struct format format_explanation = {
	.name = "text",
	.print = print_explanation,
	.has_longest = true,
	.is_for_people = true,
	.explains_emptiness = true,
};
