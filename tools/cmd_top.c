/* lockstat top: an interactive table of the running kernel's waits, or of a file's. */
#include "tools/cmd.h"
#include "tools/options/input.h"
#include "tools/options/symbol_options.h"
#include "tools/options/trace_options.h"
#include "util/base/clock.h"
#include "util/profile/combine/regroup.h"
#include "util/top/console.h"
#include "util/top/run.h"
#include "util/top/terminal.h"

struct top {
	struct request request;
	struct keys first; /* as -a gave them */
	struct input_question question;
};

static const char summary[] =
	"Shows lock waits as they happen, by caller, lock, thread, process, owner and\n"
	"type, every second unless -I says otherwise. -a picks the first view, and can add\n"
	"keys. Press ? for the keys, and q to quit.";

static const char examples[] =
	"  lockstat top                               the whole machine\n"
	"  lockstat top -u -p 4711                    a process's own locks\n"
	"  lockstat top -a cgroup -I 5                by cgroup, every five seconds\n"
	"  lockstat top -i lockstat.json              a saved profile\n";

/* Every view is regrouped from one profile, which must therefore have all their keys. */
static void add_keys(struct request *request, bool callers, bool owners)
{
	static const enum key always[] = { KEY_TASK, KEY_PROCESS, KEY_TYPE, KEY_ADDR };

	if (callers)
		keys_add(&request->keys, KEY_CALLER);
	array_for_each(key, always)
		keys_add(&request->keys, *key);
	if (owners)
		keys_add(&request->keys, KEY_OWNER);
}

static enum status read_file(struct top *top, struct input *input, struct profile **profile)
{
	struct request *request = &top->request;

	/* With -a, perf.data that has no callchains can be read too. */
	if (input_is_perf_data(input))
		add_keys(request, !top->first.nr, false);
	else
		request->keys = (struct keys){ 0 };
	return input_answer(input, request, &top->question, profile) ?:
		       profile_check_keys(*profile, input->name, &top->first);
}

static enum status browse(struct top *top, struct model *model)
{
	struct profile *profile = NULL;
	struct input input;
	enum status status = input_open(top->question.path, &input);

	status = status ?: read_file(top, &input, &profile);
	if (status)
		profile_free(profile);
	else
		status = top_browse(model, input.name, profile, &top->first);
	input_close(&input);
	return status;
}

static enum status trace(struct top *top, struct model *model)
{
	struct request *request = &top->request;

	add_keys(request, true, true);
	request->interval = request->interval ?: NS_PER_S;
	return trace_options_check_waits(request) ?: top_trace(model, request, &top->first);
}

static enum status run(struct top *top)
{
	enum status status = trace_options_check(&top->request) ?: terminal_check();
	struct model *model;

	if (status)
		return status;
	model = model_new();
	top->first = top->request.keys;
	console_hold_messages(model);
	status = top->question.path ? browse(top, model) : trace(top, model);
	console_close();
	model_free(model);
	return status;
}

enum status cmd_top(char **argv, options_parse_fn *parse)
{
	struct top top = { .request = trace_options_defaults() };
	struct request *request = &top.request;
	struct option_group groups[] = {
		{ "Locks", lock_options, .target = request },
		{ "Rows", key_options, .target = request },
		{ "Scope", scope_options, .target = request },
		{ NULL, interval_options, .target = request },
		{ NULL, input_options, .target = &top.question },
		{ "Filters", filter_options, .target = request },
		{ "Symbols", symbol_options, .target = request },
		{ "Tracing", probe_options, .target = request },
		{ 0 },
	};
	struct command_line line = {
		.subcommand = "top",
		.usage = "[OPTIONS] [-- COMMAND...]",
		.summary = summary,
		.examples = examples,
		.groups = groups,
		.runs_command = true,
	};
	enum status status = parse(&line, argv);

	request->command = line.command;
	if (!status && !line.help_shown)
		status = input_ask(&top.question, &line) ?: run(&top);
	request_free(request);
	return status;
}
