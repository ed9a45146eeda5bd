/*
 * Writing to a reader that may have stopped reading. While lockstat traces, the signals that end a
 * run are blocked, so without this nothing but SIGKILL would end a write to a full pipe.
 */
#ifndef UTIL_BASE_STALL_H
#define UTIL_BASE_STALL_H

#include <stdbool.h>
#include <stddef.h>

/*
 * From now on, a descriptor that takes nothing for a second is given up, if SIGINT, SIGTERM or
 * SIGHUP is pending or stall_lose_patience() has been called. Returns false with errno set.
 */
bool stall_guard_writes(void);
void stall_lose_patience(void);
/* Has `tend` called several times a second while stall_write() waits, until it is set to NULL. */
void stall_meanwhile(void (*tend)(void *context), void *context);

/* Writes it all, or returns false with errno set: ECANCELED if the descriptor was given up. */
bool stall_write(int fd, const void *bytes, size_t size);
/* These go around a library's writes. The second says whether the descriptor was given up. */
void stall_watch(int fd);
bool stall_unwatch(void);

#endif
