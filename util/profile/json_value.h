/* Building jansson values with every allocation checked. Containers take over what they are given.
 */
#ifndef UTIL_PROFILE_JSON_VALUE_H
#define UTIL_PROFILE_JSON_VALUE_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

#include "util/base/vec.h"

void json_put(json_t *object, const char *name, json_t *value);
void json_push(json_t *array, json_t *value);

/* Escapes the text, which makes any bytes valid. NULL gives null. */
json_t *json_text(const char *text);
json_t *json_texts(const struct strings *texts);
/* Programs that hold every number as a double may write a count as 2.0 or 1e+17. */
bool json_is_whole_real(const json_t *value);
/* A copy of the value, with all its names and strings escaped, and such counts as integers. */
json_t *json_escaped(json_t *value);
json_t *json_count(uint64_t number);
/* null for a negative one, which is not known. */
json_t *json_id(int32_t id);
json_t *json_counts(const struct numbers *numbers);
/* "0x...": JSON numbers lose the low bits of an address in most readers. */
json_t *json_hex(uint64_t number);
/* A time of day in nanoseconds, as 2026-01-02T03:04:05Z. */
json_t *json_date(uint64_t ns);

/* Prints a value and releases it. Write errors stay in the stream. */
void json_print(FILE *stream, json_t *value, size_t flags);

#endif
