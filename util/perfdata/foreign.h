/* Each of these refuses a file that is not from a recent perf, given one part of its header. */
#ifndef UTIL_PERFDATA_FOREIGN_H
#define UTIL_PERFDATA_FOREIGN_H

#include "util/perfdata/recording.h"

enum status foreign_check_magic(const char *name, const void *magic);
enum status foreign_check_header_size(const char *name, uint64_t size);
enum status foreign_check_features(const char *name, const uint64_t *bits);

#endif
