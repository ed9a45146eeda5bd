/* lockstat merge: add up saved profiles. */
#include <inttypes.h>

#include "tools/cmd.h"
#include "tools/options/input.h"
#include "tools/options/report_options.h"
#include "tools/options/trace_options.h"
#include "util/base/macros.h"
#include "util/profile/combine/merge.h"
#include "util/profile/combine/regroup.h"
#include "util/profile/file.h"

static const struct option merge_options[] = {
	{ 'a', "aggregate", "KEY,...",
	  "keep only these keys (default: those that\nall the profiles have)", .apply = store_keys,
	  &key_values },
	{ 0 },
};

/* Merging has no details to explain, but scripts may give it record's options. */
static const struct option unlisted_options[] = {
	{ 'v', "verbose", NULL, NULL, .apply = option_ignore },
	{ 0 },
};

static const char summary[] =
	"Adds up profiles from many runs or hosts, by the keys that they all have, and\n"
	"keeps each as a run. The order of the files does not matter. - is stdin. The\n"
	"result goes to stdout unless -o names a file.";

static const char examples[] =
	"  lockstat merge -o fleet.json host-*.json\n"
	"  lockstat merge -a caller -o fleet.json host-*.json    far smaller\n"
	"  lockstat merge a.json b.json | lockstat contention -i - -a caller\n";

static enum status check_paths(char **paths, size_t nr)
{
	if (!nr)
		return fail_usage(
			"no profiles to merge: give their files, as in 'lockstat merge a.json b.json'");
	return input_check_paths(paths);
}

/* A profile gives up its other keys at once, to free their memory before the next is read. */
static enum status load(const char *path, const struct keys *keys, struct merge_input *input)
{
	struct profile *whole = NULL;
	enum status status;

	if (!keys->nr)
		return input_load(path, &recorded_keys, &input->profile);
	status = input_load(path, keys, &whole) ?:
			 profile_regroup(whole, input->name, keys, &(struct filters){ 0 },
					 &input->profile);
	profile_free(whole);
	return status;
}

static enum status check_size(const struct profile *sum)
{
	uint64_t size = profile_written_size(sum);

	if (size <= PROFILE_MAX_BYTES)
		return STATUS_OK;
	return fail_cannot("the merged profile would take %" PRIu64
			   " MiB, and lockstat reads at most %" PRIu64
			   ": keep fewer keys, as with -a caller, or merge fewer files",
			   (size + MIB - 1) / MIB, PROFILE_MAX_BYTES / MIB);
}

static enum status run(struct reporting *reporting, const struct keys *keys, char **paths,
		       size_t nr)
{
	AUTO_FREE struct merge_input *inputs = must_alloc(nr, sizeof(*inputs));
	enum status status = check_paths(paths, nr) ?: reporting_prepare(reporting);
	struct profile *sum = NULL;

	for (size_t i = 0; i < nr && !status; i++) {
		inputs[i].name = profile_source_name(paths[i]);
		status = reporting_spare(reporting, paths[i]) ?: load(paths[i], keys, &inputs[i]);
	}
	status = status ?: profiles_merge(inputs, nr, &sum);
	for (size_t i = 0; i < nr; i++) {
		profile_free(inputs[i].profile);
		free(inputs[i].name);
	}
	status = status ?: check_size(sum) ?: reporting_deliver(reporting, sum);
	profile_free(sum);
	return status;
}

enum status cmd_merge(char **argv, options_parse_fn *parse)
{
	struct reporting reporting = reporting_defaults();
	struct keys keys = { 0 };
	struct option_group groups[] = {
		{ "Rows", merge_options, .target = &keys },
		{ "Output", save_options, .target = &reporting },
		{ NULL, unlisted_options, .target = &keys },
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
		status = run(&reporting, &keys, line.operands, line.nr_operands);
	reporting_free(&reporting);
	return status;
}
