/* lockstat merge: add up saved profiles. */
#include "tools/commands.h"
#include "tools/input.h"
#include "tools/report_options.h"
#include "tools/trace_options.h"
#include "util/profile/file.h"
#include "util/profile/merge.h"

/* Merging has no details to explain, but scripts may give it record's options. */
static const struct option unlisted_options[] = {
	{ 'v', "verbose", NULL, NULL, option_ignore, NULL },
	{ 0 },
};

static const char summary[] =
	"Adds up profiles from many runs or hosts, by the keys that they all have, and\n"
	"keeps each as a run. The order of the files does not matter. - is stdin. The\n"
	"result goes to stdout unless -o names a file.";

static const char examples[] =
	"  lockstat merge -o fleet.json host-*.json\n"
	"  lockstat merge a.json b.json | lockstat contention -i - -a caller\n";

static enum status check_paths(char **paths, size_t nr)
{
	if (!nr)
		return fail_usage(
			"no profiles to merge: give their files, as in 'lockstat merge a.json b.json'");
	return input_check_paths(paths);
}

static enum status run(struct reporting *reporting, char **paths, size_t nr)
{
	AUTO_FREE struct merge_input *inputs = must_alloc(nr, sizeof(*inputs));
	enum status status = check_paths(paths, nr) ?: reporting_prepare(reporting);
	struct profile *sum = NULL;

	for (size_t i = 0; i < nr && !status; i++) {
		inputs[i].name = profile_source_name(paths[i]);
		status = reporting_spare(reporting, paths[i]) ?:
				 input_load(paths[i], &recorded_keys, &inputs[i].profile);
	}
	status = status ?: profiles_merge(inputs, nr, &sum);
	for (size_t i = 0; i < nr; i++) {
		profile_free(inputs[i].profile);
		free(inputs[i].name);
	}
	status = status ?: reporting_deliver(reporting, sum);
	profile_free(sum);
	return status;
}

enum status cmd_merge(char **argv, options_parse_fn *parse)
{
	struct reporting reporting = reporting_defaults();
	struct option_group groups[] = {
		{ "Output", save_options, &reporting, NULL },
		{ NULL, unlisted_options, NULL, NULL },
		{ 0 },
	};
	struct command_line line = {
		.subcommand = "merge",
		.usage = "[OPTIONS] FILE...",
		.summary = summary,
		.examples = examples,
		.groups = groups,
		.operand_values = &file_values,
	};
	enum status status = parse(&line, argv);

	reporting.report.format = &format_json;
	if (!status && !line.help_shown)
		status = run(&reporting, line.operands, line.nr_operands);
	reporting_free(&reporting);
	return status;
}
