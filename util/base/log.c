#include "util/base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "util/base/text.h"

#define MESSAGE_MAX 4096

static enum log_level current_level = LOG_NORMAL;

void log_set_level(enum log_level level)
{
	current_level = level;
}

bool log_enabled(enum log_level level)
{
	return level <= current_level;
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
	fprintf(stderr, "lockstat: %s%s\n", prefix, safe);
	errno = saved_errno;
}
