/*
 * The one way that a perf.data file's bytes are read. A read past the end gives zeros and marks the
 * cursor as failed, so a parser reads a whole structure and checks once. It owns nothing.
 */
#ifndef UTIL_PERFDATA_FILE_CURSOR_H
#define UTIL_PERFDATA_FILE_CURSOR_H

#include <inttypes.h>
#include <string.h>

#include "util/base/log.h"

struct cursor {
	const unsigned char *at;
	size_t left;
	uint64_t offset; /* in the file, of the record or section that these bytes are part of */
	bool failed;
};

/* `what` is a string literal, and may have conversions. */
#define fail_corrupt(name, offset, what, ...)                                                 \
	fail_cannot("%s is damaged at offset %" PRIu64 ": " what "; copy or record it again", \
		    name, (uint64_t)(offset), ##__VA_ARGS__)

static inline struct cursor cursor_over(const void *bytes, size_t size, uint64_t offset)
{
	return (struct cursor){ bytes, size, offset, false };
}

/* Returns NULL if there are not that many. */
static inline const void *cursor_take(struct cursor *cursor, uint64_t size)
{
	const unsigned char *bytes = cursor->at;

	if (__builtin_expect(size > cursor->left, 0)) {
		cursor->failed = true;
		cursor->left = 0;
		return NULL;
	}
	if (size)
		cursor->at += size;
	cursor->left -= size;
	return bytes;
}

/* The next `count` items of that size, as a cursor of their own. */
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t count, size_t item_size)
{
	uint64_t size;
	const void *bytes;

	if (__builtin_mul_overflow(count, item_size, &size))
		size = UINT64_MAX;
	bytes = cursor_take(cursor, size);
	return (struct cursor){ bytes, cursor->failed ? 0 : size, cursor->offset, cursor->failed };
}

/* Cuts the last bytes off, as a cursor of their own. */
static inline struct cursor cursor_tail(struct cursor *cursor, size_t size)
{
	struct cursor tail = *cursor;

	cursor_take(&tail, size <= tail.left ? tail.left - size : UINT64_MAX);
	cursor->left = tail.failed ? 0 : cursor->left - size;
	cursor->failed = tail.failed;
	return tail;
}

/* `value` is left as it is if there are not that many bytes. */
static inline void cursor_copy(struct cursor *cursor, void *value, size_t size)
{
	const void *bytes = cursor_take(cursor, size);

	if (bytes)
		memcpy(value, bytes, size);
}

#define CURSOR_READER(name, type)                           \
	static inline type name(struct cursor *cursor)      \
	{                                                   \
		type value = 0;                             \
                                                            \
		cursor_copy(cursor, &value, sizeof(value)); \
		return value;                               \
	}

CURSOR_READER(cursor_u8, uint8_t)
CURSOR_READER(cursor_u16, uint16_t)
CURSOR_READER(cursor_u32, uint32_t)
CURSOR_READER(cursor_u64, uint64_t)

/* Reads without moving, and gives `absent` for a word that is not there. */
static inline uint64_t cursor_word_at(const struct cursor *cursor, size_t index, uint64_t absent)
{
	if (cursor->at && index < cursor->left / sizeof(absent))
		memcpy(&absent, cursor->at + index * sizeof(absent), sizeof(absent));
	return absent;
}

/* Text that ends with a NUL. Never NULL. */
static inline const char *cursor_string(struct cursor *cursor)
{
	size_t length = cursor->left ? strnlen((const char *)cursor->at, cursor->left) : 0;

	return cursor_take(cursor, length + 1) ?: "";
}

#endif
