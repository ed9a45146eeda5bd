#include "util/json/value.h"

#include "util/base/text.h"

void json_put(json_t *object, const char *name, json_t *value)
{
	if (json_object_set_new_nocheck(object, name, value))
		out_of_memory();
}

void json_push(json_t *array, json_t *value)
{
	if (json_array_append_new(array, value))
		out_of_memory();
}

json_t *json_text(const char *text)
{
	AUTO_FREE char *escaped = text ? text_escaped(text) : NULL;

	return text ? must(json_string_nocheck(escaped)) : json_null();
}

json_t *json_texts(const struct strings *texts)
{
	json_t *array = must(json_array());

	vec_for_each(text, texts)
		json_push(array, json_text(*text));
	return array;
}

bool json_is_whole_real(const json_t *value)
{
	double real = json_real_value(value);

	return json_is_real(value) && real >= 0 && real < 0x1p63 &&
	       !((double)(uint64_t)real < real);
}

/* NOLINTNEXTLINE(misc-no-recursion): a file that nests deeply is refused before it is parsed */
json_t *json_escaped(json_t *value)
{
	const char *name;
	json_t *copy, *item;
	size_t i;

	if (json_is_string(value))
		return json_text(json_string_value(value));
	if (json_is_whole_real(value))
		return json_count((uint64_t)json_real_value(value));
	if (json_is_array(value)) {
		copy = must(json_array());
		json_array_foreach(value, i, item)
			json_push(copy, json_escaped(item));
		return copy;
	}
	if (!json_is_object(value))
		return json_incref(value);
	copy = must(json_object());
	json_object_foreach(value, name, item) {
		AUTO_FREE char *escaped = text_escaped(name);

		json_put(copy, escaped, json_escaped(item));
	}
	return copy;
}

json_t *json_count(uint64_t number)
{
	return must(json_integer((json_int_t)MIN(number, (uint64_t)INT64_MAX)));
}

void json_print(FILE *stream, json_t *value, size_t flags)
{
	if (json_dumpf(value, stream, flags) && !ferror(stream))
		out_of_memory();
	json_decref(value);
}
