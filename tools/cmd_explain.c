/* lockstat explain: trace all that bears on a lock's waits, and say what matters. */
#include "tools/cmd.h"
#include "tools/options/input.h"
#include "tools/options/repeat.h"
#include "tools/options/report_options.h"
#include "tools/options/symbol_options.h"
#include "tools/options/trace_options.h"
#include "tools/options/trigger.h"
#include "util/base/clock.h"
#include "util/base/text.h"
#include "util/explain/text.h"

#define DEFAULT_SECONDS 5

struct explaining {
	struct request request;
	struct reporting reporting;
	struct timeline_file timeline;
	struct recorder_settings recorder;
	struct input_question question;
};

static const char summary[] =
	"Says which locks matter, who held them and why, in plain words. It traces kernel\n"
	"and user locks: those of a COMMAND until it ends, or else those of the scope for\n" TEXT_OF(
		DEFAULT_SECONDS) " seconds. With no scope, that is the whole machine.";

static const char examples[] =
	"  lockstat explain -p 4711                   a running process\n"
	"  lockstat explain -- ./server               a command, from start to end\n"
	"  lockstat explain -p 4711 -d 60 --save stall.json\n"
	"  lockstat explain -i stall.json             a saved profile\n";

static const struct format *const formats[] = { &format_explanation, &format_json, &format_html };

static void list_formats(struct strings *words)
{
	array_for_each(format, formats)
		strings_add(words, (*format)->name);
}

static const struct values explain_formats = { .list = list_formats };

OPTION_HANDLER(set_format, struct reporting, reporting)
{
	size_t index = 0;
	enum status status = option_choice(option, value, &index);

	reporting->report.format = formats[status ? 0 : index];
	return status;
}

OPTION_HANDLER(be_verbose, struct reporting, reporting)
{
	reporting->report.stacks = true;
	reporting->verbosity++;
	return STATUS_OK;
}

static const struct option output_options[] = {
	{ 'v', "verbose", NULL,
	  "show every lock that matters, with all its\nwaiters, holders and places",
	  .apply = be_verbose },
	{ 0, "format", "FORMAT", "text (default), html, or json for the profile",
	  .apply = set_format, &explain_formats },
	{ 0, "output", "FILE", "write the report to a file", PATH(reporting, output_path) },
	{ 0, "save", "FILE", "also write the whole profile, as JSON", PATH(reporting, save_path) },
	{ 0 },
};

static void ask_for_user_frames(struct request *request)
{
	/* The scheduler's own spinlocks are waited for all the time, and seldom matter. */
	request->spares_spinners = !request->user_stacks;
	request->user_stacks = true;
}

static enum status trace(struct explaining *explaining, struct profile **profile)
{
	struct request *request = &explaining->request;
	char **command = request->command;

	trace_options_ask_for_all(request);
	ask_for_user_frames(request);
	request->command_to_stderr |= reporting_claims_stdout(&explaining->reporting);
	if (!request->duration && !command)
		request->duration = DEFAULT_SECONDS * NS_PER_S;
	return trace_options_check_waits(request) ?:
		       repeat_trace(request, &(struct repeats){ 0 }, &command, 1, profile);
}

static enum status read_file(struct explaining *explaining, struct profile **profile)
{
	struct request *request = &explaining->request;
	struct input input = { 0 };
	enum status status = reporting_spare(&explaining->reporting, explaining->question.path) ?:
				     input_open(explaining->question.path, &input);

	if (!status && input_is_perf_data(&input)) {
		request->keys = (struct keys){ { KEY_ADDR, KEY_CALLER, KEY_TASK }, 3 };
		request->locks = explaining->question.locks_given ? request->locks : LOCKS_KERNEL;
	}
	status = status ?: input_answer(&input, request, &explaining->question, profile);
	input_close(&input);
	return status;
}

/* The file that the follow-up commands can read, or NULL. */
static const char *saved_as(const struct explaining *explaining)
{
	const char *path = explaining->reporting.save_path ?: explaining->question.path;

	return text_compare(path, "-") ? path : NULL;
}

static enum status run(struct explaining *explaining, const struct command_line *line)
{
	struct reporting *reporting = &explaining->reporting;
	struct profile *profile = NULL;
	struct request *request = &explaining->request;
	enum status status;

	if (options_given(line, trigger_options)) {
		ask_for_user_frames(request);
		return trigger_trace(&explaining->recorder, line, &explaining->timeline, reporting,
				     request);
	}
	status = reporting_prepare(reporting) ?:
			 timeline_prepare(&explaining->timeline, line, reporting,
					  explaining->question.path, request);
	if (status)
		return status;
	reporting->report.saved_as = saved_as(explaining);
	status = explaining->question.path ? read_file(explaining, &profile) :
					     trace(explaining, &profile);
	/* A command that failed still gets its report. */
	if (profile) {
		status = reporting_deliver(reporting, profile) ?: status;
		status = timeline_deliver(&explaining->timeline, profile) ?: status;
	}
	profile_leave_for_exit(profile);
	return status;
}

enum status cmd_explain(char **argv, options_parse_fn *parse)
{
	struct explaining explaining = { .request = trace_options_defaults(),
					 .reporting = reporting_defaults(),
					 .recorder = trigger_defaults() };
	struct request *request = &explaining.request;
	struct option_group groups[] = {
		{ "Scope", scope_options, .target = request },
		{ NULL, input_options, .target = &explaining.question },
		{ "Report", output_options, .target = &explaining.reporting },
		{ "Locks (for explain the default is kernel,user)", lock_options,
		  .target = request },
		{ "Filters", filter_options, .target = request },
		{ "Timeline", timeline_options, .target = &explaining.timeline },
		{ "Flight recorder", trigger_options, .target = &explaining.recorder },
		{ "Symbols", symbol_options, .target = request },
		{ "Tracing", probe_options, .target = request },
		{ 0 },
	};
	struct command_line line = {
		.subcommand = "explain",
		.usage = "[OPTIONS] [-- COMMAND...]",
		.summary = summary,
		.examples = examples,
		.groups = groups,
		.runs_command = true,
	};
	enum status status;

	request->locks = LOCKS_BOTH;
	request->time_step = DEFAULT_TIME_STEP;
	explaining.reporting.report.format = &format_explanation;
	status = parse(&line, argv);
	request->command = line.command;
	if (!status && !line.help_shown)
		status = input_ask(&explaining.question, &line) ?:
				 trace_options_check(request)	?:
								  run(&explaining, &line);
	reporting_free(&explaining.reporting);
	timeline_file_free(&explaining.timeline);
	request_free(request);
	return status;
}
