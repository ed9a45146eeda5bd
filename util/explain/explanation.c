#include "util/explain/explanation.h"

#include <inttypes.h>

#include "util/base/clock.h"
#include "util/explain/follow_up.h"
#include "util/report/blocked.h"

#define FINDINGS_TO_SHOW 3
#define SLEEPS_TO_SHOW	 3
/* Waiting matters if it is this much of the run's length, and of the time on CPUs beside it. */
#define MATTERS_ONE_IN 20
/* And a single wait does if it is this long. */
#define STALL (100 * NS_PER_MS)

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

static void add_deadlock(struct explanation *explanation, const struct report *report)
{
	size_t threads = meta_deadlocked(&report->profile->meta);

	if (!threads)
		return;
	explanation->deadlock = must_format(
		threads == 1 ? "Deadlock: %zu thread is waiting for a lock that it holds itself." :
			       "Deadlock: %zu threads are waiting for each other.",
		threads);
	vec_for_each(wait, &report->profile->meta.blocked)
		if (wait->deadlock.value)
			vec_push(&explanation->deadlocked, blocked_text(wait));
	explanation->on_deadlock = (struct offer){ "Their stacks", follow_up_on_deadlock(report) };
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
	if (matters(&profile->meta, meta_unseen_32_bit(&profile->meta)))
		return must_format(
			"The locks of a 32-bit program cannot be seen, so they may be the problem. %s.",
			sum);
	if (meta_is_filtered(&profile->meta))
		return must_format("The locks that pass the filters are not the problem. %s.", sum);
	if (!meta_has_locks(&profile->meta, "user") || !meta_has_locks(&profile->meta, "kernel"))
		return must_format("%s locks are not the problem, and no others were traced. %s.",
				   meta_has_locks(&profile->meta, "user") ? "User" : "Kernel", sum);
	return must_format("Locks are not the problem. %s.", sum);
}

/* Takes over the text. */
static void add_time(struct explanation *explanation, uint64_t ns, char *text)
{
	if (ns)
		vec_push(&explanation->other_time, (struct other_time){ ns, text });
	else
		free(text);
}

static void add_other_time(struct explanation *explanation, const struct profile *profile)
{
	const struct meta *meta = &profile->meta;
	struct profile unsure = profile_of_unsure(profile);
	struct figures unsure_totals = profile_totals(&unsure);
	const struct entry *first = unsure.entries.nr ? unsure.entries.items[0] : NULL;
	const char *caller = first ? first->labels[KEY_CALLER].name : NULL;

	add_time(explanation, meta->cpu_time.running,
		 must_strdup("running, which includes any spinning for a lock in user code"));
	add_time(explanation,
		 meta->cpu_time.runnable - MIN(meta->cpu_time.runnable, meta->cpu_time.throttled),
		 must_strdup("ready to run, and waiting for a CPU"));
	add_time(explanation, meta->cpu_time.throttled,
		 must_strdup("throttled by a cgroup's CPU limit"));
	for (size_t i = 0; i < MIN(meta->sleeps.nr, SLEEPS_TO_SHOW); i++)
		add_time(explanation, meta->sleeps.items[i].total,
			 must_format("asleep in %s", meta->sleeps.items[i].call ?: NAME_UNKNOWN));
	add_time(explanation, meta->idle.total,
		 must_strdup("idle, waiting for work or for another thread"));
	add_time(explanation, unsure_totals.total,
		 must_format("in sleeps that may be for work or for a lock%s%s",
			     caller ? ", such as in " : "", caller ?: ""));
	figures_free(&unsure_totals);
}

static void add_locks(struct explanation *explanation, const struct report *report)
{
	const struct findings *findings = &explanation->findings;
	size_t room = report->stacks ? SIZE_MAX : FINDINGS_TO_SHOW;
	struct gaps gaps = { 0 };

	for (size_t i = 0; i < findings->list.nr && explanation->locks.nr < room; i++)
		if (is_worth_showing(&report->profile->meta, findings, i))
			vec_push(&explanation->locks,
				 lock_text_of(report, findings, findings->list.items[i], &gaps));
	explanation->gaps = gaps_finish(&gaps);
}

struct explanation explanation_of(const struct report *report)
{
	const struct profile *profile = report->profile;
	struct explanation explanation = { .findings = findings_of(profile) };
	size_t shown;

	add_deadlock(&explanation, report);
	add_locks(&explanation, report);
	shown = explanation.locks.nr;
	explanation.headline = headline(profile, &explanation.findings, shown);
	if (!shown)
		add_other_time(&explanation, profile);
	if (explanation.findings.list.nr > shown || (!shown && profile->unsure.nr))
		explanation.on_all = (struct offer){ "All of the waits", follow_up_on_all(report) };
	if (shown &&
	    (!keys_have(&profile->keys, KEY_HOLDER) || !keys_have(&profile->keys, KEY_CAUSE))) {
		explanation.limit = "This profile does not say both who held the locks and why.";
		explanation.on_limit =
			(struct offer){ "To record that", follow_up_explanation(report) };
	}
	return explanation;
}

void explanation_free(struct explanation *explanation)
{
	vec_for_each(lock, &explanation->locks)
		lock_text_free(lock);
	vec_free(&explanation->locks);
	vec_for_each(time, &explanation->other_time)
		free(time->text);
	vec_free(&explanation->other_time);
	strings_free(&explanation->deadlocked);
	free(explanation->deadlock);
	free(explanation->on_deadlock.command);
	free(explanation->headline);
	free(explanation->on_all.command);
	free(explanation->on_limit.command);
	free(explanation->gaps);
	findings_free(&explanation->findings);
}
