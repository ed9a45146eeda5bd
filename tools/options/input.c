#include "tools/options/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "tools/options/delay_options.h"
#include "tools/options/repeat.h"
#include "tools/options/trace_options.h"
#include "util/profile/combine/regroup.h"
#include "util/profile/file.h"
#include "util/profile/types.h"
#include "util/reader/saved.h"

const struct option input_options[] = {
	{ 'i', "input", "FILE",
	  "read a saved profile or perf.data instead\nof tracing (- is stdin)",
	  INPUT(input_question, path) },
	{ 0 },
};

static enum status cannot_read(const char *path, const char *name)
{
	int error = errno;
	AUTO_FREE char *inside = must_format("%s/data.0", path);

	if (error == EISDIR && access(inside, F_OK) == 0)
		return fail_cannot(
			"%s is a directory from perf record --threads: record without that option",
			name);
	return fail_cannot("cannot read %s: %s", name, strerror(error));
}

enum status input_open(const char *path, struct input *input)
{
	ssize_t got = 1;

	*input = (struct input){ .name = profile_source_name(path), .fd = STDIN_FILENO };
	if (strcmp(path, "-") != 0)
		input->fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	while (input->fd >= 0 && got > 0 && input->start_size < sizeof(input->start)) {
		got = TEMP_FAILURE_RETRY(read(input->fd, input->start + input->start_size,
					      sizeof(input->start) - input->start_size));
		input->start_size += (size_t)MAX(got, 0);
	}
	return input->fd < 0 || got < 0 ? cannot_read(path, input->name) : STATUS_OK;
}

void input_close(struct input *input)
{
	if (input->fd > STDIN_FILENO)
		close(input->fd);
	free(input->name);
	*input = (struct input){ 0 };
}

bool input_is_perf_data(const struct input *input)
{
	return perfdata_recognise(input->start, input->start_size);
}

/* The request applies to perf.data alone. */
static enum status input_read(struct input *input, const struct request *request,
			      struct profile **profile)
{
	if (input_is_perf_data(input))
		return perfdata_read(input->name, input->fd, input->start, request, profile);
	return profile_load(input->name, input->fd, input->start, input->start_size, profile);
}

enum status input_load(const char *path, const struct keys *keys, struct profile **profile)
{
	struct request request = trace_options_defaults();
	struct input input;
	enum status status = input_open(path, &input);

	request.keys = *keys;
	status = status ?: trace_options_check(&request) ?: input_read(&input, &request, profile);
	input_close(&input);
	request_free(&request);
	return status;
}

enum status input_spare(const char *path, const struct output *output)
{
	if (!output_replaces(output, path))
		return STATUS_OK;
	return fail_usage("'%s' would be both read and replaced: write to another file", path);
}

enum status input_check_paths(char *const *paths)
{
	size_t from_stdin = 0;

	for (; *paths; paths++)
		from_stdin += strcmp(*paths, "-") == 0;
	if (from_stdin > 1)
		return fail_usage("stdin can be read only once: give - for one profile at most");
	return STATUS_OK;
}

/* In a saved profile, the kind of lock is one more filter. */
static enum status select_locks(struct request *request, const struct profile *saved,
				const char *name)
{
	bool kernel = meta_has_locks(&saved->meta, "kernel"),
	     user = meta_has_locks(&saved->meta, "user");

	if ((request->locks != LOCKS_USER && !kernel) || (request->locks != LOCKS_KERNEL && !user))
		return fail_usage("%s has no %s locks: record again with --locks kernel,user", name,
				  user ? "kernel" : "user");
	if (kernel && user && request->locks != LOCKS_BOTH)
		request->filters.space = request->locks == LOCKS_USER ? "user" : "kernel";
	return trace_options_check_types(request);
}

/* Refuses a long option, unless it is NULL, that `file` cannot answer. */
static enum status refuse(const char *option, const char *file)
{
	if (!option)
		return STATUS_OK;
	return fail_usage(
		"--%s applies while tracing, and %s cannot answer it: give it when recording",
		option, file);
}

static bool has_own_rules(const struct request *request)
{
	const struct rule_sources *sources = &request->rule_sources;

	return sources->files.nr || sources->lock_frames.nr || sources->idle_frames.nr;
}

/* Rules can judge a saved profile's rows again, but cannot bring back the waits that have none. */
static enum status check_rules(const struct request *request, const struct profile *saved,
			       const char *name)
{
	if (request->rule_sources.no_builtin)
		return refuse("no-builtin-rules", "a saved profile");
	if (!has_own_rules(request))
		return STATUS_OK;
	profile_for_each_row(entry, saved)
		if (!(*entry)->stacks.nr || saved->meta.stacks_of)
			return fail_usage(
				"%s lacks the stacks of its waiters, which rules need: record again with -a caller",
				name);
	return STATUS_OK;
}

/* The list is cut only after the filters have been applied. */
static enum status choose_longest(const struct request *request, struct profile *saved,
				  const char *name)
{
	if (!request->longest)
		return STATUS_OK;
	if (!saved->meta.longest)
		return fail_usage("%s does not list its longest waits: record again with --longest",
				  name);
	if (saved->longest.nr == saved->meta.longest &&
	    (request->longest > saved->meta.longest || filters_drop_waits(&request->filters)))
		log_warning("%s lists only the %" PRIu64 " longest of all its waits", name,
			    saved->meta.longest);
	saved->meta.longest = MIN(saved->meta.longest, request->longest);
	return STATUS_OK;
}

static enum status read_saved(struct input *input, struct request *request,
			      const struct input_question *question, struct profile **profile)
{
	const struct option *option = question->needs_waits;
	struct profile *saved = NULL;
	enum status status = refuse(option ? option->name : NULL, "a saved profile");

	if (!status && request->tape.room)
		return fail_usage(
			"a saved profile holds rows, not single waits, so it has no timeline: give --timeline when recording");
	if (!status && request->lines && !request->search)
		return fail_usage(
			"a saved profile has only the lines that it was recorded with: for --lines, say where the debug files are with --symbols or --debuginfod");
	status = status ?: input_read(input, request, &saved);
	if (status)
		return status;
	status = trace_options_check_kinds(request, saved) ?:
							     check_rules(request, saved, input->name);
	if (!status && (request->search || has_own_rules(request))) {
		struct profile *named = saved_name_again(saved, input->name, request);

		profile_free(saved);
		saved = named;
		if (has_own_rules(request))
			request_describe_rules(request, &saved->meta);
	}
	status = status ?: choose_longest(request, saved, input->name);
	if (!status && question->locks_given)
		status = select_locks(request, saved, input->name);
	status = status ?:
			  profile_regroup(saved, input->name,
					  request->keys.nr ? &request->keys : &saved->keys,
					  &request->filters, profile);
	profile_free(saved);
	return status;
}

static enum status read_perf_data(struct input *input, const struct request *request,
				  struct profile **profile)
{
	const char *option = request->duration	     ? "duration" :
			     request->self_check     ? "self-check" :
			     request->scope.children ? "children" :
						       NULL;
	enum status status =
		refuse(option, "a perf.data file") ?: trace_options_check_waits(request);

	array_for_each(type, lock_types)
		if (!status && type->source == SOURCE_SLEEPS &&
		    request->filters.types & TYPE_BIT(type - lock_types))
			return fail_usage(
				"perf does not record waits of type %s: trace them with lockstat record",
				type->name);
	return status ?: input_read(input, request, profile);
}

enum status input_answer(struct input *input, struct request *request,
			 const struct input_question *question, struct profile **profile)
{
	if (input_is_perf_data(input))
		return read_perf_data(input, request, profile);
	return read_saved(input, request, question, profile);
}

enum status input_ask(struct input_question *question, const struct command_line *line)
{
	const struct option *live = options_given(line, repeat_options);

	if (!question->path)
		return STATUS_OK;
	question->locks_given = options_given(line, lock_options);
	question->needs_waits =
		options_given(line, scope_options) ?: options_given(line, probe_options);
	if (line->command && !live)
		return fail_usage("-i reads a file and runs nothing: leave out -i or '%s'",
				  line->command[0]);
	live = live ?: options_given(line, interval_options) ?: options_given(line, delay_options);
	return refuse(live ? live->name : NULL, "a file");
}
