#include "tools/input.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "tools/trace_options.h"
#include "util/profile/file.h"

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

enum status input_read(struct input *input, const struct request *request, struct profile **profile)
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
	status = status ?: input_read(&input, &request, profile);
	input_close(&input);
	return status;
}
