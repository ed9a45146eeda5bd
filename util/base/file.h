/* Reading whole files, finding programs, and making temporary files. */
#ifndef UTIL_BASE_FILE_H
#define UTIL_BASE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Return the contents with a NUL after them, for the caller to free, or NULL with errno set: EFBIG
 * if there are more than `limit` bytes. `size` may be NULL.
 */
char *file_read(const char *path, size_t limit, size_t *size);
/* The same for a file whose first bytes the caller has read already. */
char *file_read_rest(int fd, const void *start, size_t used, size_t limit, size_t *size);

/* The first line of a small file such as a sysctl, for the caller to free, or NULL. */
char *file_read_line(const char *path);
bool file_read_number(const char *path, long *value);

/* Whether execvp() would find something to run by that name. */
bool file_is_program(const char *name);

/* TMPDIR, or else a directory that is likely to be on a disk. */
const char *file_temporary_directory(void);
/* A new file there that has no name, or -1 with errno set. */
int file_temporary(const char *directory);
/* How much may be written to that directory's file system, so that some room is left for others. */
uint64_t file_room_in(const char *directory);
/* Closes a descriptor unless it is -1, and leaves it so. */
void close_if_open(int *fd);
/* Returns false with errno set. */
bool file_write_all(int fd, const void *bytes, size_t size);

#endif
