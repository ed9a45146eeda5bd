/*
 * Allocation that cannot fail: when memory runs out, lockstat says so and exits with STATUS_CANNOT.
 * That is safe at any moment, because nothing that it puts in the kernel outlives it. The caller
 * frees what these return.
 */
#ifndef UTIL_BASE_ALLOC_H
#define UTIL_BASE_ALLOC_H

#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/base/log.h"
#include "util/base/macros.h"

#define NEVER_NULL __attribute__((returns_nonnull, warn_unused_result))

_Noreturn void out_of_memory(void);
/* Checks the result of a library's allocation. */
void *must(void *allocated) NEVER_NULL;
void *must_alloc(size_t count, size_t size) NEVER_NULL; /* zeroed */
void *must_resize(void *memory, size_t count, size_t size) NEVER_NULL;
void *must_copy(const void *memory, size_t size) NEVER_NULL;
char *must_strdup(const char *string) NEVER_NULL;
char *must_format(const char *format, ...) PRINTF_LIKE(1) NEVER_NULL;
char *must_vformat(const char *format, va_list args)
	__attribute__((format(printf, 1, 0))) NEVER_NULL;
/* Closes a stream from open_memstream(), and checks all that was written to it. */
void must_close_memory(FILE *stream);

void free_pointer(void *address_of_pointer);
/* Frees a variable's memory when it goes out of scope. */
#define AUTO_FREE __attribute__((cleanup(free_pointer)))

#endif
