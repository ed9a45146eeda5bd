/*
 * Taking checked values from the fields of a document that is not trusted. What these return
 * belongs to the document. A field that is null counts as not set.
 */
#ifndef UTIL_PROFILE_READING_H
#define UTIL_PROFILE_READING_H

#include "util/profile/profile.h"

/* The first problem is kept, and later reads give harmless values, so callers check it once. */
struct reading {
	struct profile *profile;
	char *problem;
};

void complain(struct reading *reading, const char *field, const char *problem);
const json_t *typed(struct reading *reading, const json_t *object, const char *field,
		    json_type type);
bool is_set(const json_t *object, const char *field);
const char *text_at(struct reading *reading, const json_t *object, const char *field);
const char *optional_text_at(struct reading *reading, const json_t *object, const char *field);
uint64_t count_of(struct reading *reading, const json_t *value, const char *field);
uint64_t count_at(struct reading *reading, const json_t *object, const char *field);
uint64_t hex_at(struct reading *reading, const json_t *object, const char *field);
int32_t id_at(struct reading *reading, const json_t *object, const char *field);

#endif
