/* lockstat diff: compare two saved profiles, and gate on the change. */
#include "tools/commands.h"
#include "tools/gate_options.h"
#include "tools/input.h"
#include "util/profile/file.h"

OPTION_HANDLER(set_keys, struct keys, keys)
{
	return keys_parse(value, keys);
}

static const struct option match_options[] = {
	{ 'a', "aggregate", "KEY,...",
	  "match rows by these (default caller, or else\nthe keys that both profiles have)",
	  set_keys, &key_values },
	{ 0 },
};

static const char summary[] =
	"Shows how lock contention changed between two profiles, worst first. Rows are\n"
	"matched by name, so the profiles may come from different builds, boots or kernels.\n"
	"Either file may be perf.data, or - for stdin.";

static const char examples[] =
	"  lockstat contention --repeat 10 --save base.json -- ./bench\n"
	"  lockstat contention --repeat 10 --save new.json -- ./bench   after the change\n"
	"  lockstat diff base.json new.json --fail-above 20%\n"
	"  lockstat diff base.json new.json --fail-above wait_p99=50% --format markdown\n";

/* A workload that failed early waits less, which must not pass for an improvement. */
static enum status check_workload(const struct profile *profile, const char *name)
{
	json_int_t exit_status = gating_exit_status(profile);

	if (!exit_status)
		return STATUS_OK;
	return fail_with(STATUS_COMMAND_FAILED,
			 "the command in %s failed with exit status %" JSON_INTEGER_FORMAT
			 ", so its waits say little: record it again",
			 name, exit_status);
}

static enum status run(struct gating *gating, const struct keys *keys, char *const *paths)
{
	AUTO_FREE char *old_name = profile_source_name(paths[SIDE_OLD]);
	AUTO_FREE char *new_name = profile_source_name(paths[SIDE_NEW]);
	const char *const names[NR_SIDES] = { old_name, new_name };
	const struct keys by_caller = { { KEY_CALLER }, 1 };
	struct profile *profiles[NR_SIDES] = { 0 };
	enum status status = gating_prepare(gating);

	for (enum side side = 0; side < NR_SIDES && !status; side++)
		status = input_spare(paths[side], gating->output) ?:
				 input_load(paths[side], keys->nr ? keys : &by_caller,
					    &profiles[side]);
	status = status ?: gating_deliver(gating, profiles, names, keys);
	for (enum side side = 0; side < NR_SIDES; side++) {
		if (profiles[side] && status != STATUS_USAGE && status != STATUS_CANNOT)
			status = check_workload(profiles[side], names[side]) ?: status;
		profile_free(profiles[side]);
	}
	return status;
}

enum status cmd_diff(char **argv, options_parse_fn *parse)
{
	struct gating gating = gating_defaults();
	struct keys keys = { 0 };
	struct option_group groups[] = {
		{ "Gate", gate_options, &gating, NULL },
		{ "Rows", match_options, &keys, NULL },
		{ "Report", diff_report_options, &gating, NULL },
		{ 0 },
	};
	struct command_line line = {
		.subcommand = "diff",
		.usage = "[OPTIONS] BASE NEW",
		.summary = summary,
		.examples = examples,
		.groups = groups,
		.operand_values = &file_values,
	};
	enum status status = parse(&line, argv);

	if (status || line.help_shown)
		return status;
	if (line.nr_operands != NR_SIDES)
		return fail_usage("diff takes two profiles, not %zu: lockstat diff BASE NEW",
				  line.nr_operands);
	status = input_check_paths(line.operands) ?: run(&gating, &keys, line.operands);
	gating_free(&gating);
	return status;
}
