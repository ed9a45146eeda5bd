/* The HTML format. It writes the JSON that the page shows, whose types are in html/common.js. */
#include "util/explain/follow_up.h"
#include "util/profile/cut.h"
#include "util/profile/file.h"
#include "util/report/gaps.h"
#include "util/report/html.h"
#include "util/report/html_data/findings.h"
#include "util/report/html_data/glossary.h"
#include "util/report/html_data/rows.h"
#include "util/report/html_data/stacks.h"
#include "util/report/left_out.h"
#include "util/report/notes.h"

/* Takes over the text, which may be NULL. */
static void write_note(struct json_writer *out, const char *name, char *text)
{
	json_write_text(out, name, text);
	free(text);
}

static char *missing_names(const struct report *report)
{
	struct gaps gaps = { 0 };

	for (size_t row = 0; row < report_rows(report); row++)
		gaps_add(&gaps, profile_entry_at(report->profile, row), true);
	return gaps_finish(&gaps);
}

/* These have the words of the text report, and of the messages beside it. */
static void write_notes(struct json_writer *out, const struct report *report)
{
	const struct profile *profile = report->profile;

	json_open(out, "notes", '{');
	write_note(out, "cut", cut_reason(profile));
	write_note(out, "emptiness", notes_emptiness_text(profile));
	write_note(out, "idle", left_out_as_idle(&profile->meta));
	write_note(out, "unsure", left_out_as_unsure(profile));
	write_note(out, "gaps", missing_names(report));
	json_write_text(out, "stacks", notes_stacks_text(profile));
	json_close(out, '}');
}

/* The parts of the page that this profile cannot fill, and a command that would. */
static void write_lacks(struct json_writer *out, const struct report *report)
{
	const struct profile *profile = report->profile;
	const struct {
		bool is_there;
		const char *what;
	} parts[] = {
		{ keys_name_locks(&profile->keys), "which locks were waited for" },
		{ keys_have(&profile->keys, KEY_HOLDER), "which code held them" },
		{ keys_have(&profile->keys, KEY_CAUSE), "what the holders were doing" },
		{ profile->over_time.step, "the waiting over time" },
		{ profile->meta.longest || profile->longest.nr, "the longest single waits" },
	};

	json_open(out, "lacks", '{');
	json_open(out, "parts", '[');
	array_for_each(part, parts)
		if (!part->is_there)
			json_write_text(out, NULL, part->what);
	json_close(out, ']');
	write_note(out, "command", follow_up_page(report));
	json_close(out, '}');
}

static void print_html(FILE *stream, const struct report *report)
{
	AUTO_FREE char *json = NULL;
	size_t size;
	struct json_writer out = { .stream = must(open_memstream(&json, &size)), .compact = true };

	json_open(&out, NULL, '{');
	profile_write_summary(&out, report->profile, false);
	html_write_findings(&out, report);
	write_notes(&out, report);
	write_lacks(&out, report);
	profile_write_over_time(&out, &report->profile->over_time);
	html_write_glossary(&out, report);
	html_write_rows(&out, report);
	html_write_stacks(&out, report);
	json_close(&out, '}');
	must_close_memory(out.stream);
	html_print_page(stream, json);
}

const struct format format_html = {
	.name = "html",
	.print = print_html,
	.wants_stacks = true,
	.has_histograms = true,
	.has_longest = true,
};
