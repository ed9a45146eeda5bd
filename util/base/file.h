/* Reading whole files. */
#ifndef UTIL_BASE_FILE_H
#define UTIL_BASE_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Return the contents with a NUL after them, for the caller to free, or NULL with errno set: EFBIG
 * if there are more than `limit` bytes. `size` may be NULL.
 */
char *file_read_fd(int fd, size_t limit, size_t *size);
char *file_read(const char *path, size_t limit, size_t *size);

/* The first line of a small file such as a sysctl, for the caller to free, or NULL. */
char *file_read_line(const char *path);
bool file_read_number(const char *path, long *value);

#endif
