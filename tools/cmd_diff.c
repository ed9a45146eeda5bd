/* lockstat diff: compare two saved profiles, and gate on the change. */
#include "tools/cmd.h"
#include "tools/options/gate_options.h"
#include "tools/options/input.h"
#include "util/profile/file.h"

static const struct option match_options[] = {
	{ 'a', "aggregate", "KEY,...",
	  "match rows by these (default caller, or else\nthe keys that both profiles have)",
	  .apply = store_keys, &key_values },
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

static enum status load_side(const char *path, const struct keys *keys, struct diff_side **side)
{
	const struct keys by_caller = { { KEY_CALLER }, 1 };
	AUTO_FREE char *name = profile_source_name(path);
	struct profile *profile = NULL;
	enum status status = input_load(path, keys->nr ? keys : &by_caller, &profile);

	if (!status)
		*side = side_new(profile, name);
	return status;
}

static enum status run(struct gating *gating, const struct keys *keys, char *const *paths)
{
	struct diff_side *sides[NR_SIDES] = { 0 };
	enum status status = gating_prepare(gating);

	for (enum side side = 0; side < NR_SIDES && !status; side++)
		status = input_spare(paths[side], gating->output) ?:
				 load_side(paths[side], keys, &sides[side]);
	status = status ?: gating_deliver(gating, sides, keys);
	side_free(sides[SIDE_OLD]);
	side_free(sides[SIDE_NEW]);
	return status;
}

enum status cmd_diff(char **argv, options_parse_fn *parse)
{
	struct gating gating = gating_defaults();
	struct keys keys = { 0 };
	struct option_group groups[] = {
		{ "Gate", gate_options, .target = &gating },
		{ "Rows", match_options, .target = &keys },
		{ "Report", diff_report_options, .target = &gating },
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
	output_free(gating.output);
	return status;
}
