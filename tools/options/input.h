/* Reading a file that the user names, which is a saved profile or perf.data by its contents. */
#ifndef TOOLS_OPTIONS_INPUT_H
#define TOOLS_OPTIONS_INPUT_H

#include "tools/options/options.h"
#include "util/output/output.h"
#include "util/perfdata/perfdata.h"

/* All zeros is closed. */
struct input {
	char *name; /* for messages */
	int fd;
	char start[PERFDATA_MAGIC_BYTES];
	size_t start_size;
};

/* "-" is stdin. The input must be closed even after an error. */
enum status input_open(const char *path, struct input *input);
void input_close(struct input *input);
bool input_is_perf_data(const struct input *input);
/* Gives the profile in a file, for the caller to free. Any perf.data is read by those keys. */
enum status input_load(const char *path, const struct keys *keys, struct profile **profile);
/* Refuses to write over a file that is to be read. The output may be NULL. */
enum status input_spare(const char *path, const struct output *output);
/* Refuses a list of files that has stdin twice. It ends with NULL. */
enum status input_check_paths(char *const *paths);

/* What the command line says beyond its request. */
struct input_question {
	const char *path; /* NULL to trace instead */
	bool locks_given;
	const struct option *needs_waits; /* one given that rows alone cannot answer */
};

/* The target is a struct input_question. */
extern const struct option input_options[];

/* Completes the question after parsing. If it has a file, refuses what no file can answer. */
enum status input_ask(struct input_question *question, const struct command_line *line);

/*
 * Gives the profile that the request asks for, for the caller to free, or refuses. With no keys, a
 * saved profile keeps its own.
 */
enum status input_answer(struct input *input, struct request *request,
			 const struct input_question *question, struct profile **profile);

#endif
