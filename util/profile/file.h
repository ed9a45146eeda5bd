/* The profile as a JSON document: see tools/Documentation/profile-format.md. */
#ifndef UTIL_PROFILE_FILE_H
#define UTIL_PROFILE_FILE_H

#include <stdio.h>

#include "util/json/stream.h"
#include "util/json/writer.h"
#include "util/profile/profile.h"

#define PROFILE_FORMAT "lockstat"
/* A profile gets the lowest version that can hold it, so that older releases read what they can. */
#define PROFILE_VERSION_DENSE  1
#define PROFILE_VERSION_SPARSE 2
#define PROFILE_VERSION	       PROFILE_VERSION_SPARSE

#define PROFILE_MAX_BYTES (UINT64_C(1) << 30)

/* Each entry gets a line, unless all is to be on `one_line`. Write errors stay in the stream. */
void profile_write(FILE *stream, const struct profile *profile, size_t max_entries, bool one_line);
/* How many bytes that would be, with all of them. */
uint64_t profile_written_size(const struct profile *profile);
/* For documents that embed a part of one: its `meta`, `totals` and `lost`, all indented alike. */
void profile_write_summary(struct json_writer *out, const struct profile *profile, bool trimmed);
/* Those that a profile with that meta has measured. */
void profile_write_figures(struct json_writer *out, const struct meta *meta,
			   const struct figures *figures);
void profile_write_over_time(struct json_writer *out, const struct series *series);
json_t *profile_keys_json(const struct keys *keys);

/*
 * Reads a profile, for the caller to free, from a file whose first bytes the caller has read
 * already. `name` is for messages.
 */
enum status profile_load(const char *name, int fd, const void *start, size_t start_size,
			 struct profile **profile);
/* The same from memory. */
enum status profile_parse(const char *name, const char *text, size_t size,
			  struct profile **profile);
/* The same from a stream of its entries. If that fails, saying why is left to the caller. */
enum status profile_read(const char *name, struct json_stream *stream, struct profile **profile);
/* How messages refer to a path, for the caller to free. */
char *profile_source_name(const char *path);

#endif
