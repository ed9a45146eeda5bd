/*
 * Taking checked values from the fields of a document that is not trusted. What these return
 * belongs to the document. A field that is null counts as not set.
 */
#ifndef UTIL_PROFILE_FILE_READING_H
#define UTIL_PROFILE_FILE_READING_H

#include "util/json/tree.h"
#include "util/profile/profile.h"

/* The first problem is kept, and later reads give harmless values, so callers check it once. */
struct reading {
	struct profile *profile;
	char *problem;
	/* These keep their memory from one entry to the next. */
	struct figures whole, part, held;
	struct run_log runs;
};

void complain(struct reading *reading, const char *field, const char *problem);
const char *text_at(struct reading *reading, const struct node *object, const char *field);
const char *optional_text_at(struct reading *reading, const struct node *object, const char *field);
uint64_t hex_at(struct reading *reading, const struct node *object, const char *field);
int32_t id_at(struct reading *reading, const struct node *object, const char *field);

/* These are inline so that the length of a field's name is known when it is compiled. */

static inline const struct node *value_at(const struct node *object, const char *field)
{
	const struct node *value = field ? node_member(object, field) : NULL;

	return node_is(value, NODE_NULL) ? NULL : value;
}

static inline const struct node *typed(struct reading *reading, const struct node *object,
				       const char *field, enum node_type type)
{
	const struct node *value = node_member(object, field);

	if (node_is(value, type))
		return value;
	complain(reading, field, value ? "has the wrong type" : "is missing");
	return NULL;
}

static inline const struct node *optional(struct reading *reading, const struct node *object,
					  const char *field, enum node_type type)
{
	return value_at(object, field) ? typed(reading, object, field, type) : NULL;
}

static inline uint64_t count_of(struct reading *reading, const struct node *value,
				const char *field)
{
	if (node_is(value, NODE_COUNT))
		return value->count;
	complain(reading, field, value ? "is not a whole number from 0 up" : "is missing");
	return 0;
}

static inline bool flag_at(const struct node *object, const char *field)
{
	return node_is(node_member(object, field), NODE_TRUE);
}

static inline uint64_t count_at(struct reading *reading, const struct node *object,
				const char *field)
{
	return count_of(reading, node_member(object, field), field);
}

/* For a counter that not every release writes: it is 0 unless it is set. */
static inline uint64_t counter_at(struct reading *reading, const struct node *object,
				  const char *field)
{
	const struct node *value = value_at(object, field);

	return value ? count_of(reading, value, field) : 0;
}

#endif
