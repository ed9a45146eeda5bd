#include "util/profile/reading.h"

#include "util/base/parse.h"
#include "util/profile/json_value.h"

void complain(struct reading *reading, const char *field, const char *problem)
{
	if (!reading->problem)
		reading->problem = must_format("'%s' %s", field, problem);
}

const json_t *typed(struct reading *reading, const json_t *object, const char *field,
		    json_type type)
{
	const json_t *value = json_object_get(object, field);

	if (value && json_typeof(value) == type)
		return value;
	complain(reading, field, value ? "has the wrong type" : "is missing");
	return NULL;
}

bool is_set(const json_t *object, const char *field)
{
	const json_t *value = field ? json_object_get(object, field) : NULL;

	return value && !json_is_null(value);
}

const char *text_at(struct reading *reading, const json_t *object, const char *field)
{
	return json_string_value(typed(reading, object, field, JSON_STRING)) ?: "";
}

const char *optional_text_at(struct reading *reading, const json_t *object, const char *field)
{
	return is_set(object, field) ? text_at(reading, object, field) : NULL;
}

uint64_t count_of(struct reading *reading, const json_t *value, const char *field)
{
	if (json_is_integer(value) && json_integer_value(value) >= 0)
		return (uint64_t)json_integer_value(value);
	if (json_is_whole_real(value))
		return (uint64_t)json_real_value(value);
	complain(reading, field, value ? "is not a whole number from 0 up" : "is missing");
	return 0;
}

uint64_t count_at(struct reading *reading, const json_t *object, const char *field)
{
	return count_of(reading, json_object_get(object, field), field);
}

uint64_t hex_at(struct reading *reading, const json_t *object, const char *field)
{
	uint64_t number = 0;

	if (is_set(object, field) && !parse_hex(text_at(reading, object, field), &number))
		complain(reading, field, "is not a hexadecimal number");
	return number;
}

int32_t id_at(struct reading *reading, const json_t *object, const char *field)
{
	uint64_t id = is_set(object, field) ? count_at(reading, object, field) : 0;

	if (id > INT32_MAX)
		complain(reading, field, "is too large");
	return is_set(object, field) ? (int32_t)id : NO_ID;
}
