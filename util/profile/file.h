/* The profile as a JSON document: see tools/Documentation/profile-format.md. */
#ifndef UTIL_PROFILE_FILE_H
#define UTIL_PROFILE_FILE_H

#include <stdio.h>

#include "util/profile/json_cursor.h"
#include "util/profile/json_writer.h"
#include "util/profile/profile.h"

#define PROFILE_FORMAT	"lockstat"
#define PROFILE_VERSION 1

#define PROFILE_MAX_BYTES (UINT64_C(1) << 30)
#define PROFILE_MAX_DEPTH 32

/* The fields that hold a key's label. An id or a DSO is left out where there is none. */
struct label_fields {
	const char *name;
	const char *id;
	const char *dso;
};

extern const struct label_fields label_fields[NR_KEYS];

/* Writes the first max_entries entries, one a line. Write errors stay in the stream. */
void profile_write(FILE *stream, const struct profile *profile, size_t max_entries);
/* The same on one line, for a profile without runs. */
void profile_write_line(FILE *stream, const struct profile *profile, size_t max_entries);
/* For documents that embed a part of one: its `meta`, `totals` and `lost`, all indented alike. */
void profile_write_summary(struct json_writer *out, const struct profile *profile, bool trimmed);
void profile_write_figures(struct json_writer *out, const struct figures *figures);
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
/* The same from json_parse_around(). If `entries` fails, saying why is left to the caller. */
enum status profile_read(const char *name, const json_t *document, struct json_cursor *entries,
			 struct profile **profile);
/* How messages refer to a path, for the caller to free. */
char *profile_source_name(const char *path);

#endif
