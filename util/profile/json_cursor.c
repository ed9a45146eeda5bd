#include "util/profile/json_cursor.h"

#include <string.h>

#include "util/profile/json_value.h"

/* A number of this many digits cannot overflow. */
#define SAFE_DIGITS 18

/* The array to leave for later. */
struct deferral {
	const char *name;
	struct json_cursor *items;
};

static json_t *parse_value(struct json_cursor *cursor);

/* The next character that is not white space, or 0. */
static char peek(struct json_cursor *cursor)
{
	for (; cursor->at < cursor->end; cursor->at++) {
		char c = *cursor->at;

		if (c != ' ' && c != '\n' && c != '\r' && c != '\t')
			return c;
	}
	return '\0';
}

static bool take(struct json_cursor *cursor, char c)
{
	if (peek(cursor) != c)
		return false;
	cursor->at++;
	return true;
}

static bool take_word(struct json_cursor *cursor, const char *word)
{
	size_t length = strlen(word);

	if ((size_t)(cursor->end - cursor->at) < length || memcmp(cursor->at, word, length) != 0)
		return false;
	cursor->at += length;
	return true;
}

/* Escapes, UTF-8 and fractions are rare, and jansson knows their rules. */
static json_t *parse_rare(const char *start, const char *end)
{
	return json_loadb(start, (size_t)(end - start), JSON_DECODE_ANY, NULL);
}

/* Moves past a string. Returns whether it is whole, and all ASCII that stands for itself. */
static bool skip_string(struct json_cursor *cursor)
{
	const char *at = cursor->at + 1;
	bool plain = true;

	for (; at < cursor->end && *at != '"'; at++) {
		plain &= *at >= ' ' && *at <= '~' && *at != '\\';
		if (*at == '\\' && at + 1 < cursor->end)
			at++;
	}
	cursor->at = at < cursor->end ? at + 1 : at;
	return plain && at < cursor->end;
}

static json_t *parse_string(struct json_cursor *cursor)
{
	const char *start = cursor->at;

	if (!skip_string(cursor))
		return parse_rare(start, cursor->at);
	return must(json_stringn_nocheck(start + 1, (size_t)(cursor->at - start) - 2));
}

static json_t *parse_number(struct json_cursor *cursor)
{
	const char *start = cursor->at, *at = start;
	json_int_t number = 0;

	for (; at < cursor->end && at - start < SAFE_DIGITS && *at >= '0' && *at <= '9'; at++)
		number = number * 10 + (*at - '0');
	cursor->at = at;
	while (cursor->at < cursor->end && *cursor->at && strchr("0123456789+-.eE", *cursor->at))
		cursor->at++;
	if (cursor->at != at || at == start || (*start == '0' && at - start > 1))
		return parse_rare(start, cursor->at);
	return must(json_integer(number));
}

/* NOLINTBEGIN(misc-no-recursion): text that nests deeply is refused before it is parsed */

json_t *json_cursor_next(struct json_cursor *items)
{
	json_t *item = NULL;

	if (take(items, ']'))
		return NULL;
	if (!items->started || take(items, ','))
		item = parse_value(items);
	items->started = true;
	items->failed = !item;
	return item;
}

static json_t *parse_array(struct json_cursor *cursor)
{
	struct json_cursor items = { .at = cursor->at + 1, .end = cursor->end };
	json_t *array = must(json_array()), *item;

	while ((item = json_cursor_next(&items)))
		json_push(array, item);
	cursor->at = items.at;
	if (!items.failed)
		return array;
	json_decref(array);
	return NULL;
}

/* Only the brackets are looked at. An array that is never closed leaves nothing to go on with. */
static json_t *defer_array(struct json_cursor *cursor, struct json_cursor *items)
{
	*items = (struct json_cursor){ .at = ++cursor->at };
	for (long depth = 1; depth && cursor->at < cursor->end;) {
		char c = *cursor->at;

		depth += (c == '[') - (c == ']');
		if (c == '"')
			skip_string(cursor);
		else
			cursor->at++;
	}
	items->end = cursor->at;
	return must(json_array());
}

static bool parse_member(struct json_cursor *cursor, json_t *object, const struct deferral *later)
{
	size_t size = json_object_size(object), length;
	json_t *decoded = NULL, *value = NULL;
	const char *name;

	if (peek(cursor) != '"')
		return false;
	name = cursor->at;
	if (skip_string(cursor)) {
		length = (size_t)(cursor->at - name) - 2;
		name++;
	} else {
		decoded = parse_rare(name, cursor->at);
		name = json_string_value(decoded);
		length = json_string_length(decoded);
	}
	if (name && take(cursor, ':')) {
		bool deferred = later && length == strlen(later->name) &&
				memcmp(name, later->name, length) == 0 && peek(cursor) == '[';

		value = deferred ? defer_array(cursor, later->items) : parse_value(cursor);
	}
	if (value && json_object_setn_new_nocheck(object, name, length, value))
		out_of_memory();
	json_decref(decoded);
	/* A name that comes twice adds nothing, and is a fault too. */
	return json_object_size(object) > size;
}

static json_t *parse_object(struct json_cursor *cursor, const struct deferral *later)
{
	json_t *object = must(json_object());
	bool good;

	cursor->at++;
	if (take(cursor, '}'))
		return object;
	do
		good = parse_member(cursor, object, later);
	while (good && take(cursor, ','));
	if (good && take(cursor, '}'))
		return object;
	json_decref(object);
	return NULL;
}

static json_t *parse_value(struct json_cursor *cursor)
{
	switch (peek(cursor)) {
	case '{':
		return parse_object(cursor, NULL);
	case '[':
		return parse_array(cursor);
	case '"':
		return parse_string(cursor);
	case 't':
		return take_word(cursor, "true") ? json_true() : NULL;
	case 'f':
		return take_word(cursor, "false") ? json_false() : NULL;
	case 'n':
		return take_word(cursor, "null") ? json_null() : NULL;
	default:
		return parse_number(cursor);
	}
}

/* NOLINTEND(misc-no-recursion) */

json_t *json_parse_around(const char *text, size_t size, const char *name,
			  struct json_cursor *items)
{
	struct json_cursor cursor = { .at = text, .end = text + size };
	struct deferral later = { name, items };
	json_t *object;

	*items = (struct json_cursor){ 0 };
	object = peek(&cursor) == '{' ? parse_object(&cursor, &later) : NULL;
	peek(&cursor);
	if (cursor.at == cursor.end)
		return object;
	json_decref(object);
	return NULL;
}
