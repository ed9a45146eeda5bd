/*
 * What the fuzz targets share. A target is one file that defines the first two functions below, and
 * its name in FUZZ_TARGETS. NAME.dict, if there is one, is its dictionary.
 */
#ifndef TESTS_FUZZ_SUPPORT_H
#define TESTS_FUZZ_SUPPORT_H

#include <stdbool.h>
#include <stdio.h>

#include "tests/replace.h"
#include "util/profile/profile.h"

/* What is left of an input. */
struct input {
	const uint8_t *bytes;
	size_t size;
};

void fuzz_one(struct input input);
/* Makes the first inputs, with the seed_ functions. */
void fuzz_seeds(void);

/* Stops the run as a crash would. */
#define expect(condition) ((condition) ? (void)0 : expect_failed(__FILE__, __LINE__, #condition))
_Noreturn void expect_failed(const char *file, int line, const char *condition);

/* Between the parts of an input that stands for several files. */
#define NEXT_PART "\n-next-\n"

/* Each takes from the front, and gives zeros or nothing once the input is used up. */
void take_bytes(struct input *input, void *bytes, size_t size);
uint8_t take_byte(struct input *input);
uint64_t take_number(struct input *input);
struct input take_part(struct input *input);
/* A part with a NUL after it, for the caller to free. */
char *take_text(struct input *input);

struct memory_file {
	int fd;
	char path[32];
};

struct memory_file memory_file_new(struct input contents);
void memory_file_free(struct memory_file *file);

/* A seed is all that was added since the last one ended. */
void seed_add(const void *bytes, size_t size);
/* A relative path is from the top of the source tree. */
void seed_add_file(const char *path);
/* One that the build has made, from $(O). */
void seed_add_built(const char *path);
void seed_end(void);

/* These take string literals, which may hold NULs. */
#define seed_add_text(text) seed_add(text, sizeof(text) - 1)
#define seed_text(text)	    (seed_add_text(text), seed_end())

/* Reads all of the text, so that ASan sees a bad pointer. NULL is allowed. */
void touch_text(const char *text);
/* What print() writes, which must be safe for a terminal, for the caller to free. */
char *printed(void (*print)(FILE *stream, const void *data), const void *data);
/* Sorts the profile and prints it in every format. Its JSON must read back. */
void print_every_format(struct profile *profile);

#endif
