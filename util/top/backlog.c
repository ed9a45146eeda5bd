#include "util/top/backlog.h"

void backlog_add(struct backlog *backlog, const char *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		char *line;

		if (!bytes[i])
			continue;
		if (!backlog->open ||
		    (backlog->open == BACKLOG_LINE_BYTES - 1 && bytes[i] != '\n')) {
			backlog->lines[backlog->count++ % BACKLOG_LINES][0] = '\0';
			backlog->open = 0;
		}
		if (bytes[i] == '\n') {
			backlog->open = 0;
			continue;
		}
		line = backlog->lines[(backlog->count - 1) % BACKLOG_LINES];
		line[backlog->open++] = bytes[i];
		line[backlog->open] = '\0';
	}
}

uint64_t backlog_first(const struct backlog *backlog)
{
	return backlog->count > BACKLOG_LINES ? backlog->count - BACKLOG_LINES : 0;
}

const char *backlog_line(const struct backlog *backlog, uint64_t number)
{
	return backlog->lines[number % BACKLOG_LINES];
}
