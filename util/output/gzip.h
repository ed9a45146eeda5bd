/* The gzip format, through zlib. */
#ifndef UTIL_OUTPUT_GZIP_H
#define UTIL_OUTPUT_GZIP_H

#include <stdio.h>

/* Writes a whole file, with no name or time in it. Write errors stay in the stream. */
void gzip_write(FILE *stream, const void *bytes, size_t size);

#endif
