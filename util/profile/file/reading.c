#include "util/profile/file/reading.h"

#include "util/base/parse.h"

void complain(struct reading *reading, const char *field, const char *problem)
{
	if (!reading->problem)
		reading->problem = must_format("'%s' %s", field, problem);
}

const char *text_at(struct reading *reading, const struct node *object, const char *field)
{
	return node_text(typed(reading, object, field, NODE_TEXT)) ?: "";
}

const char *optional_text_at(struct reading *reading, const struct node *object, const char *field)
{
	return value_at(object, field) ? text_at(reading, object, field) : NULL;
}

uint64_t hex_at(struct reading *reading, const struct node *object, const char *field)
{
	const char *text = optional_text_at(reading, object, field);
	uint64_t number = 0;

	if (text && !parse_hex(text, &number))
		complain(reading, field, "is not a hexadecimal number");
	return number;
}

int32_t id_at(struct reading *reading, const struct node *object, const char *field)
{
	const struct node *value = value_at(object, field);
	uint64_t id = value ? count_of(reading, value, field) : 0;

	if (id > INT32_MAX)
		complain(reading, field, "is too large");
	return value ? (int32_t)id : NO_ID;
}
