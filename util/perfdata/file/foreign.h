/* Each of these refuses a file that is not from a recent perf, given one part of its header. */
#ifndef UTIL_PERFDATA_FILE_FOREIGN_H
#define UTIL_PERFDATA_FILE_FOREIGN_H

#include "util/perfdata/file/recording.h"

#define PERFDATA_MAGIC_BYTES 8

/* Whether a file that starts with these bytes is perf.data, or could be taken for it. */
bool perfdata_recognise(const void *start, size_t size);
enum status foreign_check_magic(const char *name, const void *magic);
enum status foreign_check_header_size(const char *name, uint64_t size);
enum status foreign_check_features(const char *name, const uint64_t *bits);

#endif
