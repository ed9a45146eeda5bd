/* The report for people: the rows, and all that a reader needs to know beside them. */
#include "util/base/text.h"
#include "util/report/blocked.h"
#include "util/report/left_out.h"
#include "util/report/longest.h"
#include "util/report/prose.h"
#include "util/report/text_table.h"

#define CALLS_TO_PRINT 3

/* Takes over the text, which may be NULL. */
static void print_line(FILE *stream, char *text)
{
	if (text)
		fprintf(stream, "%s\n", text);
	free(text);
}

/* Where the time went, if it was not into locks. */
static void print_sleeps(FILE *stream, const struct meta *meta)
{
	for (size_t i = 0; i < MIN(meta->sleeps.nr, CALLS_TO_PRINT); i++)
		fprintf(stream, "%s%s in %s",
			i ? ", " : "Other sleep: ", text_of_time(meta->sleeps.items[i].total).text,
			meta->sleeps.items[i].call ?: NAME_UNKNOWN);
	if (meta->sleeps.nr)
		fputc('\n', stream);
}

static void print_footer(FILE *stream, const struct report *report)
{
	const struct profile *profile = report->profile;
	struct figures totals = profile_totals(profile);
	struct short_text duration = text_of_time(profile->meta.duration_ns);

	if (!figures_are_empty(&totals)) {
		text_print_sum(stream, &totals);
		fprintf(stream, " in all, over %s", duration.text);
		text_print_marks(stream, &totals);
	} else {
		fprintf(stream, "No %slock contention seen in %s",
			profile->unsure.nr ? "certain " : "", duration.text);
	}
	if (report_rows(report) < profile->entries.nr)
		fprintf(stream, "; showing %zu of %zu rows", report_rows(report),
			profile->entries.nr);
	fputc('\n', stream);
	if (!profile_is_mostly_unsure(profile))
		print_line(stream, left_out_as_unsure(profile));
	print_line(stream, left_out_as_idle(&profile->meta));
	if (profile_has_little(profile))
		print_sleeps(stream, &profile->meta);
	figures_free(&totals);
}

/* Returns whether it has shortened any name. */
static bool print_unsure(FILE *stream, const struct report *report, struct gaps *gaps)
{
	struct profile view = profile_of_unsure(report->profile);
	struct figures totals = profile_totals(&view);
	struct report unsure = *report;
	bool has_evidence = false, has_shortened;

	unsure.profile = &view;
	unsure.max_rows = MIN(report->max_rows, UNSURE_ROWS);
	vec_for_each(entry, &view.entries)
		has_evidence |= (*entry)->evidence;
	fputs("\n" UNSURE_HEADING "\n", stream);
	if (has_evidence)
		prose_print(stream, report->width, "", EVIDENCE_LEGEND);
	fputc('\n', stream);
	has_shortened = text_print_table(stream, &unsure, gaps);
	text_print_sum(stream, &totals);
	fputs(" in all", stream);
	if (report_rows(&unsure) < view.entries.nr)
		fprintf(stream, "; showing %zu of %zu rows (-Y with their type shows all)",
			report_rows(&unsure), view.entries.nr);
	fputc('\n', stream);
	figures_free(&totals);
	return has_shortened;
}

static void print_delays(FILE *stream, const struct meta_delays *delays)
{
	if (!delays->given)
		return;
	fprintf(stream, "Delays made: %s", text_of_count(delays->made).text);
	if (delays->skipped)
		fprintf(stream, "; skipped, to let the lock's queue empty: %s",
			text_of_count(delays->skipped).text);
	fputc('\n', stream);
}

static void print_text(FILE *stream, const struct report *report)
{
	struct gaps gaps = { 0 };
	bool has_shortened;

	if (report->nr_intervals)
		fprintf(stream, "%s%s\n", report->nr_intervals > 1 && !report->quiet ? "\n" : "",
			report->profile->meta.interval.end);
	longest_print(stream, report);
	has_shortened = text_print_table(stream, report, &gaps);
	if (report->quiet)
		return;
	print_footer(stream, report);
	if (profile_is_mostly_unsure(report->profile))
		has_shortened |= print_unsure(stream, report, &gaps);
	if (has_shortened)
		fputs("Names are shortened to fit the terminal: -v shows them whole.\n", stream);
	vec_for_each(note, &report->profile->meta.notes) {
		fputc('\n', stream);
		prose_print(stream, report->width, "", *note);
	}
	print_delays(stream, &report->profile->meta.delays);
	print_line(stream, gaps_finish(&gaps));
	blocked_print(stream, &report->profile->meta);
}

const struct format format_text = {
	.is_table = true,
	.name = "text",
	.print = print_text,
	.has_histograms = true,
	.has_longest = true,
	.is_for_people = true,
	.streams = true,
};
