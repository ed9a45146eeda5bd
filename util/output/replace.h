/*
 * Writing a regular file whole or not at all. The contents go to a draft that has no name, so
 * nothing is left of it whatever ends lockstat, and the draft then takes the file's place. Where it
 * cannot, as for a bind-mounted file, it is copied into the file instead.
 *
 * The path must have no links in it. These return an errno value.
 */
#ifndef UTIL_OUTPUT_REPLACE_H
#define UTIL_OUTPUT_REPLACE_H

#include <stdbool.h>
#include <stdio.h>

/* Finds out whether the file could be written, and leaves no trace. */
int replace_try(const char *path);
/* The file keeps its owner and its mode, except that a `secret` one is for its owner alone. */
int replace_file(const char *path, bool secret, void (*write)(FILE *stream, const void *data),
		 const void *data);

#endif
