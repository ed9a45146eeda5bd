#include "tools/options/report_options.h"

#include <ctype.h>
#include <string.h>

#include "tools/options/input.h"
#include "util/report/notes.h"

#define HANDLER(name) OPTION_HANDLER(name, struct reporting, reporting)

HANDLER(be_verbose)
{
	reporting->report.stacks = true;
	reporting->verbosity++;
	return STATUS_OK;
}

HANDLER(set_format)
{
	size_t index;
	enum status status = option_choice(option, value, &index);

	reporting->report.format = format_at(index) ?: &format_text;
	return status;
}

HANDLER(set_separator)
{
	bool usable = *value;

	for (const char *c = value; *c; c++)
		usable &= isascii(*c) && !isalnum((unsigned char)*c) && !strchr(":+.\\'\"\n", *c);
	if (strcmp(value, "\\t") == 0)
		value = "\t";
	else if (!usable)
		return fail_usage(
			"bad separator '%s' for -x: fields hold letters, digits, quotes, ':', '+', '.' and '\\'; try -x, or -x '\\t'",
			value);
	reporting->report.separator = value;
	return STATUS_OK;
}

const struct option report_options[] = {
	{ 'k', "key", "FIGURE,...", "sort by these (default wait_total)",
	  FIELDS(reporting, report.sort) },
	{ 'F', "field", "FIGURE,...",
	  "show these: contended, wait_total, wait_max,\nwait_min, wait_avg, wait_p50, wait_p99,\nunfinished, aborted; by holder, holds,\nhold_total, hold_avg, hold_max; by cause,\nwait_throttled",
	  FIELDS(reporting, report.fields) },
	{ 'E', "entries", "N",
	  "show the first N rows; for prometheus,\nkeep N sets of labels (default 200)",
	  NUMBER(1, INT32_MAX, reporting, report.max_rows) },
	{ 0, "hist", NULL, "draw each row's histogram", FLAG(reporting, report.histograms) },
	{ 'v', "verbose", NULL, "show each row's stacks and whole names, and\nwhy probes fail",
	  .apply = be_verbose },
	{ 'q', "quiet", NULL, "print only rows, errors and lost waits",
	  FLAG(reporting, report.quiet) },
	{ 0, "format", "FORMAT", "text (default), csv, json, folded, html,\npprof or prometheus",
	  .apply = set_format, &format_values },
	{ 'x', "field-separator", "SEP", "print fields as perf's -x does", .apply = set_separator },
	{ 0, "output", "FILE", "write the report to a file", PATH(reporting, output_path) },
	{ 0, "save", "FILE", "also write the whole profile, as JSON", PATH(reporting, save_path) },
	{ 0 },
};

HANDLER(say_more)
{
	reporting->verbosity++;
	return STATUS_OK;
}

const struct option save_options[] = {
	{ 'o', "save", "FILE", "write the profile to this file (- is stdout)",
	  PATH(reporting, output_path) },
	{ 'q', "quiet", NULL, "print only errors and lost waits", FLAG(reporting, report.quiet) },
	{ 0 },
};

const struct option verbose_options[] = {
	{ 'v', "verbose", NULL, "explain failures in detail", .apply = say_more },
	{ 0 },
};

struct reporting reporting_defaults(void)
{
	return (struct reporting){ .report = { .format = &format_text, .max_rows = SIZE_MAX } };
}

void reporting_set_log_level(const struct reporting *reporting)
{
	log_set_level(reporting->report.quiet ? LOG_ALWAYS : (enum log_level)reporting->verbosity);
}

enum status reporting_prepare(struct reporting *reporting)
{
	struct report *report = &reporting->report;
	enum status status;

	reporting_set_log_level(reporting);
	if (report->separator && report->format != &format_text)
		return fail_usage("-x is a format of its own: leave out -x or --format %s",
				  report->format->name);
	if (report->separator)
		report->format = &format_separated;
	if (report->histograms && !report->format->has_histograms)
		return fail_usage(
			"--hist draws in the text format: use that, or --format json, which always has the histograms");

	status = output_open(reporting->output_path, &reporting->output);
	if (!status && report->format->is_binary && output_is_terminal(reporting->output))
		return fail_usage(
			"--format %s is binary, and would garble the terminal: give --output FILE, or a pipe",
			report->format->name);
	/* Bare rows in a pipe are for a script, and have no line to say that names are cut. */
	if (!status && !report->stacks && (!report->quiet || output_is_terminal(reporting->output)))
		report->width = output_width(reporting->output);
	if (!status && reporting->save_path)
		status = output_open(reporting->save_path, &reporting->save);
	if (!status && reporting->save && output_is_same(reporting->output, reporting->save))
		return fail_usage(
			"the report and --save would go to the same place: give them different files, or use --format json");
	return status;
}

enum status reporting_check(const struct reporting *reporting, const struct meta *meta,
			    const char *name)
{
	const struct report *report = &reporting->report;

	if (report->lists_longest && !report->format->has_longest && !reporting->save)
		return fail_usage(
			"--longest is listed in the text and JSON formats: use one of those, or add --save FILE");
	return fields_check(&report->fields, meta, name) ?: fields_check(&report->sort, meta, name);
}

enum status reporting_spare(const struct reporting *reporting, const char *input)
{
	return input_spare(input, reporting->output) ?: input_spare(input, reporting->save);
}

bool reporting_claims_stdout(const struct reporting *reporting)
{
	return output_is_stdout(reporting->save) ||
	       (output_is_stdout(reporting->output) && !reporting->report.format->is_for_people);
}

enum status reporting_write_whole(struct output *output, const struct profile *profile)
{
	struct report whole = { .profile = profile, .format = &format_json, .max_rows = SIZE_MAX };

	if (!output)
		return STATUS_OK;
	return output_write(output, profile_has_kernel_addresses(profile), report_print, &whole);
}

enum status reporting_save(struct reporting *reporting, struct profile *profile)
{
	profile_sort(profile, &reporting->report.sort);
	return reporting_write_whole(reporting->save, profile);
}

enum status reporting_deliver(struct reporting *reporting, struct profile *profile)
{
	bool secret = profile_has_kernel_addresses(profile);
	/* Each is written even if the other cannot be: the run may not be repeatable. */
	enum status saved = reporting_save(reporting, profile), printed;

	reporting->report.profile = profile;
	secret &= !reporting->report.format->hides_addresses;
	printed = output_write(reporting->output, secret, report_print, &reporting->report);
	notes_on_loss(profile);
	notes_on_deadlock(profile);
	notes_on_gaps(profile, report_wants_stacks(&reporting->report));
	if (!printed && !reporting->report.format->explains_emptiness)
		notes_on_emptiness(profile);
	return saved ?: printed;
}

void reporting_free(struct reporting *reporting)
{
	output_free(reporting->output);
	output_free(reporting->save);
}
