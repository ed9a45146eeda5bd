/*
 * Messages to the user, one line each on stderr. The layer that knows the cause reports an error,
 * once, and returns the status that the log function gives back; its callers only pass that on.
 * Every message is escaped, so it may quote anything.
 */
#ifndef UTIL_BASE_LOG_H
#define UTIL_BASE_LOG_H

#include <stdbool.h>

#include "util/base/status.h"

#define PRINTF_LIKE(n) __attribute__((format(printf, n, (n) + 1)))

enum log_level {
	LOG_ALWAYS = -1, /* errors, and warnings that figures are missing */
	LOG_NORMAL,
	LOG_VERBOSE,
	LOG_DEBUG,
};

typedef void log_sink_fn(const char *prefix, const char *message);

/* Sends messages to a function instead of stderr, until it is called with NULL. */
void log_divert(log_sink_fn *sink);
void log_set_level(enum log_level level);
bool log_enabled(enum log_level level);
void log_line(enum log_level level, const char *prefix, const char *format, ...) PRINTF_LIKE(3);
/* A line that the next one replaces, shown only on a terminal. */
void log_progress(const char *format, ...) PRINTF_LIKE(1);
void log_progress_end(void);

#define fail_with(status, ...) (log_line(LOG_ALWAYS, "", __VA_ARGS__), (status))
#define fail_usage(...)	       fail_with(STATUS_USAGE, __VA_ARGS__)
#define fail_cannot(...)       fail_with(STATUS_CANNOT, __VA_ARGS__)

#define log_loss(...)	 log_line(LOG_ALWAYS, "warning: ", __VA_ARGS__)
#define log_warning(...) log_line(LOG_NORMAL, "warning: ", __VA_ARGS__)
#define log_note(...)	 log_line(LOG_NORMAL, "", __VA_ARGS__)
#define log_verbose(...) log_line(LOG_VERBOSE, "", __VA_ARGS__)

#endif
