/* Building jansson values, with every allocation checked. Containers take what they are given. */
#ifndef UTIL_JSON_VALUE_H
#define UTIL_JSON_VALUE_H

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

/* Prints a value and releases it. Write errors stay in the stream. */
void json_print(FILE *stream, json_t *value, size_t flags);

#endif
