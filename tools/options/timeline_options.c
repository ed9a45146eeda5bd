#include "tools/options/timeline_options.h"

#include <inttypes.h>

#include "tools/options/input.h"
#include "tools/options/repeat.h"
#include "tools/options/trace_options.h"
#include "util/base/file.h"
#include "util/base/parse.h"
#include "util/base/text.h"
#include "util/timeline/timeline.h"

#define LEAST_DISK (64 * KIB)

OPTION_HANDLER(set_max_disk, struct timeline_file, file)
{
	if (parse_size(value, &file->max_disk) && file->max_disk >= LEAST_DISK)
		return STATUS_OK;
	return fail_usage("bad size '%s' for --max-disk: give 64K or more, as in 500M or 2G",
			  value);
}

const struct option timeline_options[] = {
	{ 0, "timeline", "FILE", "also write each wait and hold, as a trace\nfor Perfetto",
	  PATH(timeline_file, path) },
	{ 0, "max-disk", "SIZE",
	  "the most that a timeline, or all the dumps\nof --trigger, may take (default 2G)",
	  .apply = set_max_disk },
	{ 0 },
};

static enum status check_output(const struct output *output, const struct reporting *reporting)
{
	if (output_is_terminal(output))
		return fail_usage(
			"a timeline is binary, and would garble the terminal: give --timeline a file, or a pipe");
	if (output_is_same(output, reporting->output) ||
	    (reporting->save && output_is_same(output, reporting->save)))
		return fail_usage(
			"the timeline would go to the same place as the report or the profile: give each a file of its own");
	return STATUS_OK;
}

enum status timeline_prepare(struct timeline_file *file, const struct command_line *line,
			     const struct reporting *reporting, const char *input,
			     struct request *request)
{
	const struct option *other =
		options_given(line, interval_options) ?: options_given(line, repeat_options);
	enum status status;

	if (!file->path)
		return file->max_disk ?
			       fail_usage(
				       "--max-disk limits a timeline or dumps: add --timeline FILE or --trigger TIME") :
			       STATUS_OK;
	if (other)
		return fail_usage("a timeline shows one whole run: leave out --timeline or --%s",
				  other->name);
	status = output_open(file->path, &file->output);
	status = status ?: check_output(file->output, reporting);
	if (!status && input)
		status = input_spare(input, file->output);
	if (status)
		return status;
	request->command_to_stderr |= output_is_stdout(file->output);
	file->directory = output_directory(file->output);
	/* The marks are still there while the trace is written, and that is the smaller of the two.
	 */
	request->tape = (struct tape_settings){
		.room = MAX(MIN(file->max_disk ?: DEFAULT_MAX_DISK, file_room_in(file->directory)) /
				    2,
			    1),
		.directory = file->directory,
	};
	return STATUS_OK;
}

static void tell_of_undrawn(const struct timeline_file *file, const struct tape *tape,
			    const struct timeline_outcome *outcome)
{
	const struct undrawn *undrawn = &outcome->undrawn;
	AUTO_FREE char *failure = must_format("its temporary file in '%s' failed: %s",
					      file->directory, strerror(outcome->error));

	if (undrawn->waits || undrawn->ns || outcome->error)
		log_loss(
			"the timeline lacks %" PRIu64
			" of the report's waits, %s in all, and its track Gaps shows when: %s",
			undrawn->waits, text_of_time(undrawn->ns).text,
			outcome->error ?
				failure :
			tape->full_at ?
				"it ran out of room, so use --min-wait, a narrower scope, or a larger --max-disk and disk" :
				"they came faster than lockstat could take them one by one, so use --min-wait or a narrower scope");
}

enum status timeline_deliver(struct timeline_file *file, struct profile *profile)
{
	struct timeline_outcome outcome = { 0 };
	const struct timeline_job job = { &profile, 1, .outcome = &outcome };
	enum status status;

	if (!file->output)
		return STATUS_OK;
	log_progress("writing the timeline");
	status = output_write(file->output, timeline_has_kernel_addresses(&job), timeline_write,
			      &job);
	log_progress_end();
	if (!status)
		tell_of_undrawn(file, profile->tape, &outcome);
	return status;
}

void timeline_file_free(struct timeline_file *file)
{
	output_free(file->output);
	free(file->directory);
}
