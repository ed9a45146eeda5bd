#include "util/base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "util/base/escape.h"
#include "util/base/stall.h"

#define MESSAGE_MAX  4096
#define PROGRESS_MAX 64
#define PREFIX_MAX   32

static enum log_level current_level = LOG_NORMAL;
static int progress_width;
static log_sink_fn *current_sink;

void log_divert(log_sink_fn *sink)
{
	current_sink = sink;
}

void log_set_level(enum log_level level)
{
	current_level = level;
}

bool log_enabled(enum log_level level)
{
	return level <= current_level;
}

/* If this fails, there is nobody to tell. It must not allocate, since memory may have run out. */
static PRINTF_LIKE(1) int print(const char *format, ...)
{
	char text[PREFIX_MAX + MESSAGE_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return stall_write(STDERR_FILENO, text, strlen(text)) ? (int)strlen(text) : 0;
}

void log_line(enum log_level level, const char *prefix, const char *format, ...)
{
	char message[MESSAGE_MAX], safe[MESSAGE_MAX];
	int saved_errno = errno;
	va_list args;

	if (!log_enabled(level))
		return;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	text_escape(safe, sizeof(safe), message);
	log_progress_end();
	if (current_sink)
		current_sink(prefix, safe);
	else
		print("lockstat: %s%s\n", prefix, safe);
	errno = saved_errno;
}

void log_progress(const char *format, ...)
{
	char message[PROGRESS_MAX];
	va_list args;

	if (!log_enabled(LOG_NORMAL) || !isatty(STDERR_FILENO))
		return;
	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	log_progress_end();
	progress_width = print("lockstat: %s", message);
}

void log_progress_end(void)
{
	if (progress_width > 0)
		print("\r%*s\r", progress_width, "");
	progress_width = 0;
}
