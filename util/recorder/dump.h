/*
 * Saving a window as a profile and a timeline. A process of its own does that, so the tracing goes
 * on however slow the disk is. No file is ever deleted or replaced to make room.
 */
#ifndef UTIL_RECORDER_DUMP_H
#define UTIL_RECORDER_DUMP_H

#include <sys/types.h>

#include "util/recorder/window.h"

/* The limits are on all the dumps in the directory, whichever run has left them. */
struct dump_place {
	const char *directory;
	size_t max_dumps;
	uint64_t max_bytes;
};

/* All zeros is none. */
struct dump {
	pid_t writer; /* 0 if it could not be started, or has ended */
	int error;
	char *stem; /* the files' path, without their endings */
};

/* Finds out whether the directory can be written to. */
enum status dump_check_place(const struct dump_place *place);
void dump_start(struct dump *dump, const struct dump_place *place, const struct window *window,
		const struct found_stall *stall);
/*
 * Returns NULL if it is still being written. Otherwise it says what has come of it, for the caller
 * to free, and leaves the dump all zeros.
 */
char *dump_outcome(struct dump *dump, bool *is_saved);

#endif
