/*
 * Where a report goes. A regular file is written whole or not at all. Stdout, pipes and devices are
 * written directly.
 */
#ifndef UTIL_OUTPUT_OUTPUT_H
#define UTIL_OUTPUT_OUTPUT_H

#include <stdbool.h>
#include <stdio.h>

#include "util/base/status.h"

struct output;

/* Finds out now whether the path can be written, and leaves no trace. NULL or "-" is stdout. */
enum status output_open(const char *path, struct output **result);
bool output_is_stdout(const struct output *output);
/* Whether each output_write() replaces what the last one wrote. */
bool output_is_file(const struct output *output);
/* Where temporary files that go with it belong, for the caller to free. */
char *output_directory(const struct output *output);
bool output_is_terminal(const struct output *output);
/* How wide the terminal is that it goes to, or what COLUMNS says for stdout; or 0. */
size_t output_width(const struct output *output);
/* Whether writing one would overwrite the other, or mix with it. */
bool output_is_same(const struct output *a, const struct output *b);
/* Whether writing it would replace that existing file. */
bool output_replaces(const struct output *output, const char *path);

/*
 * Calls write() for the contents. A `secret` file, one that holds kernel addresses, is readable by
 * its owner alone.
 */
enum status output_write(struct output *output, bool secret,
			 void (*write)(FILE *stream, const void *data), const void *data);
/*
 * The same for one part of a stream. The first replaces a file, and each of the others is added to
 * it whole or not at all.
 */
enum status output_append(struct output *output, bool secret,
			  void (*write)(FILE *stream, const void *data), const void *data);
void output_free(struct output *output);

/* Flushes stdout and reports any error that writing to it has met. */
enum status output_flush_stdout(void);

#endif
