#include "util/base/alloc.h"

#include <string.h>

void out_of_memory(void)
{
	exit(fail_cannot("out of memory: aggregate by fewer keys, or narrow the scope"));
}

void *must(void *allocated)
{
	if (!allocated)
		out_of_memory();
	return allocated;
}

void *must_alloc(size_t count, size_t size)
{
	return must(calloc(count ?: 1, size ?: 1));
}

void *must_resize(void *memory, size_t count, size_t size)
{
	return must(reallocarray(memory, count ?: 1, size ?: 1));
}

void *must_copy(const void *memory, size_t size)
{
	void *copy = must(malloc(size ?: 1));

	return size ? memcpy(copy, memory, size) : copy;
}

char *must_strdup(const char *string)
{
	return must(strdup(string));
}

char *must_vformat(const char *format, va_list args)
{
	char *string;

	if (vasprintf(&string, format, args) < 0)
		out_of_memory();
	return string;
}

char *must_format(const char *format, ...)
{
	va_list args;
	char *string;

	va_start(args, format);
	string = must_vformat(format, args);
	va_end(args);
	return string;
}

void must_close_memory(FILE *stream)
{
	bool failed = ferror(stream);

	if (fclose(stream) || failed)
		out_of_memory();
}

void free_pointer(void *address_of_pointer)
{
	free(*(void **)address_of_pointer);
}
