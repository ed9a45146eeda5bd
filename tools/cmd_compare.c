/* lockstat compare: run two commands in turn, then diff. */
#include <string.h>

#include "tools/cmd.h"
#include "tools/options/gate_options.h"
#include "tools/options/repeat.h"
#include "tools/options/report_options.h"
#include "tools/options/symbol_options.h"
#include "tools/options/trace_options.h"
#include "util/profile/cut.h"

#define DEFAULT_RUNS 10

struct comparison {
	struct request request;
	struct repeats repeats;
	struct gating gating;
	const char *save_paths[NR_SIDES];

	struct output *saves[NR_SIDES];
};

static const struct option side_options[] = {
	{ 0, "save-old", "FILE", "also write the first command's profile",
	  PATH(comparison, save_paths[SIDE_OLD]) },
	{ 0, "save-new", "FILE", "also write the second command's profile",
	  PATH(comparison, save_paths[SIDE_NEW]) },
	{ 0 },
};

static const char summary[] =
	"Traces two commands in turn, 10 times each, and shows how lock contention changed\n"
	"from the first to the second. Taking turns keeps a drifting machine from looking\n"
	"like a change. Each command is one argument, which sh runs.";

static const char examples[] =
	"  lockstat compare --fail-above 20% './bench-old' './bench-new'\n"
	"  lockstat compare -u --repeat 20 --warmup 1 './app -j4' './app -j8'\n"
	"  lockstat compare --format markdown --save-new new.json 'old/test' 'new/test'\n";

static const char *const side_names[NR_SIDES] = { "the old command", "the new command" };

static enum status check_commands(const struct command_line *line)
{
	if (line->nr_operands != NR_SIDES)
		return fail_usage(
			"compare takes two commands, not %zu: quote each, as in lockstat compare './old -n 4' './new -n 4'",
			line->nr_operands);
	for (enum side side = 0; side < NR_SIDES; side++)
		if (!line->operands[side][strspn(line->operands[side], " \t\n")])
			return fail_usage("%s is empty: give one to run", side_names[side]);
	return STATUS_OK;
}

static enum status open_saves(struct comparison *comparison)
{
	struct output **saves = comparison->saves;

	for (enum side side = 0; side < NR_SIDES; side++) {
		enum status status;

		if (!comparison->save_paths[side])
			continue;
		status = output_open(comparison->save_paths[side], &saves[side]);
		if (status)
			return status;
		if (output_is_same(saves[side], comparison->gating.output) ||
		    (side == SIDE_NEW && saves[SIDE_OLD] &&
		     output_is_same(saves[SIDE_OLD], saves[SIDE_NEW])))
			return fail_usage(
				"two outputs would go to '%s': give the report, --save-old and --save-new different files",
				comparison->save_paths[side]);
	}
	return STATUS_OK;
}

static bool claims_stdout(const struct comparison *comparison)
{
	const struct gating *gating = &comparison->gating;

	return output_is_stdout(comparison->saves[SIDE_OLD]) ||
	       output_is_stdout(comparison->saves[SIDE_NEW]) ||
	       (output_is_stdout(gating->output) && gating->print != diff_print_text);
}

static enum status save(struct output *output, struct profile *profile)
{
	if (!profile || !output)
		return STATUS_OK;
	profile_sort(profile, &(struct fields){ 0 });
	return reporting_write_whole(output, profile);
}

/* Takes over the profile. A command that never got its turn has none. */
static struct diff_side *side_of(const struct comparison *comparison, struct profile *profile,
				 enum side side)
{
	if (!profile) {
		profile = profile_new(&comparison->request.keys);
		request_describe(&comparison->request, &profile->meta);
		cut_mark(profile, STOPPED_BEFORE_START);
	}
	return side_new(profile, side_names[side]);
}

/*
 * Takes over the profiles. `traced` is how the runs ended. Whatever there is gets written: they may
 * not be repeatable, and an earlier report must not be left to pass for this one.
 */
static enum status deliver(struct comparison *comparison, struct profile *const profiles[NR_SIDES],
			   char *const *texts, enum status traced)
{
	bool both_ran = profiles[SIDE_OLD] && profiles[SIDE_NEW];
	struct diff_side *sides[NR_SIDES];
	enum status status = STATUS_OK, gated;

	if (traced && !profiles[SIDE_OLD] && !profiles[SIDE_NEW])
		return traced;
	for (enum side side = 0; side < NR_SIDES; side++) {
		/* To the tracer, both are just sh. */
		if (profiles[side] && profiles[side]->meta.exit_status.value)
			log_line(LOG_ALWAYS, "", "%s failed: %s", side_names[side], texts[side]);
		status = save(comparison->saves[side], profiles[side]) ?: status;
		sides[side] = side_of(comparison, profiles[side], side);
	}
	gated = gating_deliver(&comparison->gating, sides, &comparison->request.keys);
	side_free(sides[SIDE_OLD]);
	side_free(sides[SIDE_NEW]);
	if (status || gated == STATUS_CANNOT)
		return STATUS_CANNOT;
	return traced ?: gated ?: both_ran ? STATUS_OK : STATUS_CANNOT;
}

static enum status run(struct comparison *comparison, char *const *texts)
{
	struct request *request = &comparison->request;
	char shell[] = "sh", option[] = "-c";
	char *old[] = { shell, option, texts[SIDE_OLD], NULL };
	char *new[] = { shell, option, texts[SIDE_NEW], NULL };
	char **const commands[NR_SIDES] = { old, new };
	struct profile *profiles[NR_SIDES];
	struct meta measures;
	enum status status;

	if (!request->keys.nr)
		keys_add(&request->keys, KEY_CALLER);
	status = trace_options_check(request) ?: trace_options_check_waits(request);
	measures = request_measures(request);
	status = status ?: fields_check(&comparison->gating.fields, &measures, NULL);
	status = status ?: fields_check(&comparison->gating.gate.fields, &measures, NULL);
	status = status ?: gating_prepare(&comparison->gating) ?: open_saves(comparison);
	if (status)
		return status;
	request->command_to_stderr = claims_stdout(comparison);
	status = repeat_trace(request, &comparison->repeats, commands, NR_SIDES, profiles);
	status = deliver(comparison, profiles, texts, status);
	request->command = NULL;
	return status;
}

enum status cmd_compare(char **argv, options_parse_fn *parse)
{
	struct comparison comparison = {
		.request = trace_options_defaults(),
		.repeats = { .runs = DEFAULT_RUNS },
		.gating = gating_defaults(),
	};
	struct request *request = &comparison.request;
	struct option_group groups[] = {
		{ "Gate", gate_options, .target = &comparison.gating },
		{ "Runs", repeat_options, .target = &comparison.repeats },
		{ "Locks", lock_options, .target = request },
		{ "Rows", key_options, .target = request },
		{ "Filters", filter_options, .target = request },
		{ "Report", diff_report_options, .target = &comparison.gating },
		{ NULL, side_options, .target = &comparison },
		{ "Symbols", symbol_options, .target = request },
		{ "Tracing", probe_options, .target = request },
		{ 0 },
	};
	struct command_line line = {
		.subcommand = "compare",
		.usage = "[OPTIONS] 'OLD COMMAND' 'NEW COMMAND'",
		.summary = summary,
		.examples = examples,
		.groups = groups,
		.operand_values = &command_values,
	};
	enum status status = parse(&line, argv);

	if (!status && !line.help_shown)
		status = check_commands(&line) ?: run(&comparison, line.operands);
	output_free(comparison.saves[SIDE_OLD]);
	output_free(comparison.saves[SIDE_NEW]);
	output_free(comparison.gating.output);
	request_free(request);
	return status;
}
