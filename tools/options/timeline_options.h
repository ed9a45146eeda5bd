/* --timeline, and the writing of its file. */
#ifndef TOOLS_OPTIONS_TIMELINE_OPTIONS_H
#define TOOLS_OPTIONS_TIMELINE_OPTIONS_H

#include "tools/options/report_options.h"
#include "util/request.h"

#define DEFAULT_MAX_DISK (2048 * MIB)

/* All zeros is no timeline. */
struct timeline_file {
	const char *path;
	uint64_t max_disk; /* 0 for the default; --trigger goes by it too */

	struct output *output;
	char *directory;
};

/* The target is a struct timeline_file. */
extern const struct option timeline_options[];

/*
 * After reporting_prepare(): finds out if the file can be written, and has the request keep a tape.
 * `input` is the file that is to be read, or NULL.
 */
enum status timeline_prepare(struct timeline_file *file, const struct command_line *line,
			     const struct reporting *reporting, const char *input,
			     struct request *request);
/* Writes the profile's timeline, if one has been asked for. */
enum status timeline_deliver(struct timeline_file *file, struct profile *profile);
void timeline_file_free(struct timeline_file *file);

#endif
