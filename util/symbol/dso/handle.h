/*
 * Holding a traced program's file without getting in the way of its mount. An ordinary descriptor
 * makes `umount` fail with "target is busy". One that goes through a private copy of the mount does
 * not, though the file system itself lives on until the descriptor is closed.
 */
#ifndef UTIL_SYMBOL_DSO_HANDLE_H
#define UTIL_SYMBOL_DSO_HANDLE_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

struct handle {
	int fd;		/* -1 for none; its owner ends it with close_if_open() */
	uint64_t mount; /* the id of the mount that the file was found on */
	bool may_stay;	/* open for as long as the file is in use, rather than only to be read */
};

#define NO_HANDLE ((struct handle){ .fd = -1 })

/*
 * Trades an O_PATH descriptor, or -1, for a readable one if it is a regular file's. `pid` is the
 * process in whose mount namespace it was found, or 0 for lockstat's own.
 */
struct handle handle_of_file(int found, int pid, struct stat *status);
/* The same for a directory to look for files in. Other mounts beneath it may be out of sight. */
struct handle handle_of_directory(int found, int pid);
/* The id of the mount that a descriptor is on, or 0. */
uint64_t handle_mount_of(int fd);
bool handle_is_own_mount(uint64_t mount);

#endif
