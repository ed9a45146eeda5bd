/* lockstat contention: trace the kernel or read a file, then report. */
#include <string.h>
#include <unistd.h>

#include "tools/cmd.h"
#include "tools/options/budget.h"
#include "tools/options/delay_options.h"
#include "tools/options/input.h"
#include "tools/options/intervals.h"
#include "tools/options/repeat.h"
#include "tools/options/report_options.h"
#include "tools/options/symbol_options.h"
#include "tools/options/trace_options.h"
#include "tools/options/trigger.h"

struct contention {
	struct request request;
	struct reporting reporting;
	struct timeline_file timeline;
	struct recorder_settings recorder;
	struct repeats repeats;
	struct budgets budgets;
	struct input_question question;
};

static const char summary[] =
	"Shows who waits for locks, where, and for how long. With a COMMAND and no\n"
	"other scope, it traces that command and its descendants; with neither, the whole\n"
	"machine until Ctrl-C.";

static const char examples[] =
	"  lockstat contention -d 5                   the whole machine, by caller\n"
	"  lockstat contention -a task -- make -j8    one command, by thread\n"
	"  lockstat contention -u --lines -- ./server  a program's own locks, by line\n"
	"  lockstat contention -a ucaller -p 4711     its code that waits for kernel locks\n"
	"  lockstat contention -p 4711 -v -E 3        a process's worst callers, with stacks\n"
	"  lockstat contention -u -a holder,cause -p 4711   who held its locks, and why\n"
	"  lockstat contention -u -p 4711 -d 5 --timeline waits.pftrace\n"
	"  lockstat contention -a caller,addr -Y mutex --min-wait 1ms -d 1m\n"
	"  lockstat contention --format json -d 5 | jq '.entries[0]'\n";

static void complete_request(struct contention *contention)
{
	const struct report *report = &contention->reporting.report;

	format_complete_keys(report->format, &contention->request.keys);
	contention->request.want_stacks = report_wants_stacks(report);
	contention->request.hides_stacks = !contention->request.want_stacks &&
					   report->format->is_table && !contention->reporting.save;
	if (report->format == &format_html)
		contention->request.time_step = DEFAULT_TIME_STEP;
}

static enum status check_figures(const struct contention *contention, const struct meta *meta,
				 const char *name)
{
	return reporting_check(&contention->reporting, meta, name) ?:
		       budgets_check(&contention->budgets, meta, name);
}

static enum status trace(struct contention *contention, struct profile **profile)
{
	struct request *request = &contention->request;
	const struct budgets *budgets = &contention->budgets;
	struct meta measures = request_measures(request);
	char **command = request->command;

	complete_request(contention);
	request->command_to_stderr |= reporting_claims_stdout(&contention->reporting);
	if (trace_options_check_waits(request) || check_figures(contention, &measures, NULL))
		return STATUS_USAGE;
	if (!request->interval)
		return repeat_trace(request, &contention->repeats, &command, 1, profile);
	/* The whole run takes ever more memory, so it is kept only for those who need it. */
	return intervals_trace(
		request, &contention->reporting,
		contention->reporting.save || budgets->nr || budgets->no_loss ? profile : NULL);
}

static enum status read_file(struct contention *contention, struct profile **profile)
{
	struct input input = { 0 };
	enum status status = reporting_spare(&contention->reporting, contention->question.path) ?:
				     input_open(contention->question.path, &input);

	if (!status && input_is_perf_data(&input))
		complete_request(contention);
	status = status ?:
			  input_answer(&input, &contention->request, &contention->question, profile);
	if (!status && (status = check_figures(contention, &(*profile)->meta, input.name))) {
		profile_free(*profile);
		*profile = NULL;
	}
	input_close(&input);
	return status;
}

/* In most tools -o takes a file, which would here be run as the COMMAND. */
static enum status check_stray_file(const struct command_line *line, const struct request *request)
{
	const char *word = line->operands[0];

	if (!word || line->saw_dashes || !keys_have(&request->keys, KEY_OWNER) ||
	    (strcmp(word, "-") != 0 && !strchr(basename(word), '.')) || access(word, X_OK) == 0)
		return STATUS_OK;
	return fail_usage(
		"-o is short for -a owner, as in perf: to write '%s', use --output FILE or --save FILE; to run it, put -- in front",
		word);
}

static enum status check(struct contention *contention, const struct command_line *line)
{
	const struct option *repeating = options_given(line, repeat_options);
	struct request *request = &contention->request;
	enum status status =
		check_stray_file(line, request) ?: input_ask(&contention->question, line);

	if (!status && request->interval && repeating)
		return fail_usage("-I and --%s cannot be combined: give one of them",
				  repeating->name);
	return status ?: trace_options_check(request);
}

static enum status run(struct contention *contention, const struct command_line *line)
{
	struct profile *profile = NULL;
	enum status status;

	if (options_given(line, trigger_options))
		return trigger_trace(&contention->recorder, line, &contention->timeline,
				     &contention->reporting, &contention->request);
	status = reporting_prepare(&contention->reporting) ?:
			 timeline_prepare(&contention->timeline, line, &contention->reporting,
					  contention->question.path, &contention->request);
	if (status)
		return status;
	contention->reporting.report.lists_longest = contention->request.longest;
	status = contention->question.path ? read_file(contention, &profile) :
					     trace(contention, &profile);
	/* A command that failed still gets its report. */
	if (profile) {
		enum status written = contention->request.interval ?
					      reporting_save(&contention->reporting, profile) :
					      reporting_deliver(&contention->reporting, profile);

		status = timeline_deliver(&contention->timeline, profile) ?: written ?: status;
		status = budgets_judge(&contention->budgets, profile, status);
	}
	profile_leave_for_exit(profile);
	return status;
}

enum status cmd_contention(char **argv, options_parse_fn *parse)
{
	struct contention contention = { .request = trace_options_defaults(),
					 .reporting = reporting_defaults(),
					 .recorder = trigger_defaults() };
	struct request *request = &contention.request;
	struct option_group groups[] = {
		{ "Locks", lock_options, .target = request },
		{ "Rows", key_options, .target = request },
		{ NULL, longest_options, .target = request },
		{ "Scope", scope_options, .target = request },
		{ NULL, interval_options, .target = request },
		{ NULL, input_options, .target = &contention.question },
		{ "Filters", filter_options, .target = request },
		{ "Report", report_options, .target = &contention.reporting },
		{ "Repeating", repeat_options, .target = &contention.repeats },
		{ "Budgets", budget_options, .target = &contention.budgets },
		{ "Timeline", timeline_options, .target = &contention.timeline },
		{ "Flight recorder", trigger_options, .target = &contention.recorder },
		{ "Symbols", symbol_options, .target = request },
		{ "Tracing", probe_options, .target = request },
		{ "Experiments", delay_options, .target = request },
		{ "Accepted from perf, and not needed", perf_options, .target = request },
		{ 0 },
	};
	struct command_line line = {
		.subcommand = "contention",
		.usage = "[OPTIONS] [-- COMMAND...]",
		.summary = summary,
		.examples = examples,
		.groups = groups,
		.runs_command = true,
	};
	enum status status = parse(&line, argv);

	request->command = line.command;
	if (!status && !line.help_shown)
		status = check(&contention, &line) ?: run(&contention, &line);
	reporting_free(&contention.reporting);
	timeline_file_free(&contention.timeline);
	vec_free(&contention.budgets);
	request_free(request);
	return status;
}
