#include "util/report/html_data/findings.h"

#include "util/explain/explanation.h"
#include "util/profile/file.h"

static void write_causes(struct json_writer *out, const struct profile *profile)
{
	static const char *const remedies[NR_CAUSES] = {
		[CAUSE_RUNNING] = "Do less work under the lock.",
		[CAUSE_PREEMPTED] =
			"Run fewer busy threads, or raise the priority or the CPU limit.",
		[CAUSE_IO] = "Move the I/O out of the lock.",
		[CAUSE_LOCK] = "Look at that lock's own rows.",
		[CAUSE_ASLEEP] = "Move the call that sleeps out of the lock.",
		[CAUSE_WAKEUP] = "Add CPUs, or take the lock less often.",
	};
	uint64_t totals[NR_CAUSES] = { 0 };

	vec_for_each(entry, &profile->entries)
		if ((*entry)->labels[KEY_CAUSE].name)
			totals[cause_of_name((*entry)->labels[KEY_CAUSE].name)] +=
				(*entry)->figures.total;
	json_open(out, "causes", '[');
	for (enum cause cause = 0; cause < NR_CAUSES; cause++) {
		json_open(out, NULL, '{');
		json_write_text(out, "name", cause_name(cause));
		json_write_text(out, "meaning", cause_meaning(cause));
		json_write_text(out, "remedy", remedies[cause]);
		json_write_count(out, "ns", totals[cause]);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void write_offer(struct json_writer *out, const char *name, const struct offer *offer)
{
	if (!offer->command)
		return;
	json_open(out, name, '{');
	json_write_text(out, "purpose", offer->purpose);
	json_write_text(out, "command", offer->command);
	json_close(out, '}');
}

static void write_lines(struct json_writer *out, const struct lock_text *lock)
{
	json_open(out, "lines", '[');
	vec_for_each(line, &lock->lines) {
		json_open(out, NULL, '{');
		json_write_text(out, "title", line->title);
		json_write_text(out, "text", line->text);
		if (line->cause != NR_CAUSES)
			json_write_count(out, "cause", line->cause);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void write_lock(struct json_writer *out, const struct report *report,
		       const struct lock_text *lock)
{
	const struct finding *finding = lock->finding;

	json_open(out, NULL, '{');
	json_write_text(out, "name", lock->name);
	json_write_text(out, "summary", lock->summary);
	write_lines(out, lock);
	json_write_text(out, "command", lock->command);
	profile_write_figures(out, &report->profile->meta, &finding->lock.figures);
	json_open(out, "by_cause", '[');
	array_for_each(figures, finding->by_cause)
		json_write_count(out, NULL, figures->total);
	json_close(out, ']');
	json_open(out, "rows", '[');
	vec_for_each(row, &finding->rows)
		if (*row < report_rows(report))
			json_write_count(out, NULL, *row);
	json_close(out, ']');
	json_close(out, '}');
}

static void write_other_time(struct json_writer *out, const struct explanation *explanation)
{
	json_write_text(out, "other_time_heading", OTHER_TIME_HEADING);
	json_open(out, "other_time", '[');
	vec_for_each(time, &explanation->other_time) {
		json_open(out, NULL, '{');
		json_write_text(out, "time", text_of_time(time->ns).text);
		json_write_text(out, "text", time->text);
		json_close(out, '}');
	}
	json_close(out, ']');
}

void html_write_findings(struct json_writer *out, const struct report *report)
{
	struct explanation explanation = explanation_of(report);

	json_open(out, "explanation", '{');
	json_write_text(out, "deadlock", explanation.deadlock);
	json_open(out, "deadlocked", '[');
	vec_for_each(line, &explanation.deadlocked)
		json_write_text(out, NULL, *line);
	json_close(out, ']');
	write_offer(out, "on_deadlock", &explanation.on_deadlock);
	json_write_text(out, "headline", explanation.headline);
	json_open(out, "locks", '[');
	vec_for_each(lock, &explanation.locks)
		write_lock(out, report, lock);
	json_close(out, ']');
	write_other_time(out, &explanation);
	json_write_text(out, "gaps", explanation.gaps);
	json_close(out, '}');
	write_causes(out, report->profile);
	explanation_free(&explanation);
}
