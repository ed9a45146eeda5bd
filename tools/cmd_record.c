/* lockstat record: trace, and save a profile with enough keys to answer later questions. */
#include "tools/cmd.h"
#include "tools/options/budget.h"
#include "tools/options/repeat.h"
#include "tools/options/report_options.h"
#include "tools/options/symbol_options.h"
#include "tools/options/trace_options.h"
#include "tools/options/trigger.h"
#include "util/base/text.h"

#define DEFAULT_FILE "lockstat.json"

struct record {
	struct request request;
	struct reporting reporting;
	struct timeline_file timeline;
	struct recorder_settings recorder;
	struct repeats repeats;
	struct budgets budgets;
};

static const char summary[] =
	"Saves a profile by caller, task and type at once, in " DEFAULT_FILE " unless -o\n"
	"names another file. 'lockstat contention -i FILE' then reports on it by any of\n"
	"those keys, on any machine and without privileges. -a adds more keys.";

static const char examples[] =
	"  lockstat record -d 10                      the whole machine\n"
	"  lockstat record -a addr -- make -j8        one command, by lock as well\n"
	"  lockstat record --repeat 10 -o base.json -- ./bench\n"
	"  lockstat record -u -p 4711 --trigger 100ms  wait for a stall, and save that\n"
	"  lockstat contention -i lockstat.json -a task\n";

static enum status save(struct reporting *reporting, struct profile *profile)
{
	enum status status = reporting_deliver(reporting, profile);
	size_t rows = profile->entries.nr;

	if (!status && !output_is_stdout(reporting->output))
		log_note("saved %zu row%s: see them with lockstat contention -a caller -i '%s'",
			 rows, plural(rows), reporting->output_path);
	return status;
}

static enum status run(struct record *record, const struct command_line *line)
{
	struct request *request = &record->request;
	struct meta measures = request_measures(request);
	char **command = request->command;
	struct profile *profile = NULL;
	enum status status = trace_options_check(request) ?: trace_options_check_waits(request);

	if (!status && options_given(line, trigger_options))
		return trigger_trace(&record->recorder, line, &record->timeline, &record->reporting,
				     request);
	status = status ?: budgets_check(&record->budgets, &measures, NULL);
	status = status ?: reporting_prepare(&record->reporting);
	status = status ?:
			  timeline_prepare(&record->timeline, line, &record->reporting, NULL,
					   request);
	if (status)
		return status;
	request->command_to_stderr |= reporting_claims_stdout(&record->reporting);
	status = repeat_trace(request, &record->repeats, &command, 1, &profile);
	/* A command that failed still gets its profile. */
	if (profile) {
		status = save(&record->reporting, profile) ?: status;
		status = timeline_deliver(&record->timeline, profile) ?: status;
		status = budgets_judge(&record->budgets, profile, status);
	}
	profile_leave_for_exit(profile);
	return status;
}

enum status cmd_record(char **argv, options_parse_fn *parse)
{
	struct record record = { .request = trace_options_defaults(),
				 .reporting = reporting_defaults(),
				 .recorder = trigger_defaults() };
	struct request *request = &record.request;
	/* The first group to have a letter gets it, so -o is the file here, as in perf record. */
	struct option_group groups[] = {
		{ "Output", save_options, .target = &record.reporting },
		{ NULL, verbose_options, .target = &record.reporting },
		{ "Locks", lock_options, .target = request },
		{ "More keys", key_options, .target = request },
		{ NULL, longest_options, .target = request },
		{ "Scope", scope_options, .target = request },
		{ "Filters", filter_options, .target = request },
		{ "Repeating", repeat_options, .target = &record.repeats },
		{ "Budgets", budget_options, .target = &record.budgets },
		{ "Timeline", timeline_options, .target = &record.timeline },
		{ "Flight recorder", trigger_options, .target = &record.recorder },
		{ "Symbols", symbol_options, .target = request },
		{ "Tracing", probe_options, .target = request },
		{ "Accepted from perf, and not needed", perf_options, .target = request },
		{ 0 },
	};
	struct command_line line = {
		.subcommand = "record",
		.usage = "[OPTIONS] [-- COMMAND...]",
		.summary = summary,
		.examples = examples,
		.groups = groups,
		.runs_command = true,
	};
	enum status status;

	request->keys = recorded_keys;
	record.reporting.report.format = &format_json;
	record.reporting.output_path = DEFAULT_FILE;
	status = parse(&line, argv);
	request->command = line.command;
	if (!status && !line.help_shown)
		status = run(&record, &line);
	reporting_free(&record.reporting);
	timeline_file_free(&record.timeline);
	vec_free(&record.budgets);
	request_free(request);
	return status;
}
