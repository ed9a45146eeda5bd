#include "util/json/tree.h"

#include <endian.h>

#include "util/json/value.h"

/* A number of this many digits cannot overflow. */
#define SAFE_DIGITS 18
/* The names of an object with more members than this are checked by jansson, which hashes them. */
#define FEW_MEMBERS	32
#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* The functions below take the place in the text, and return the place after what they parse, or
 * NULL. */
struct parser {
	struct json_tree *tree;
	const char *end;
	char *free_string;
};

struct name {
	const char *text; /* there may be no NUL after it */
	size_t length;
};

static const char *parse_container(struct parser *parser, const char *start, size_t self,
				   int depth);

static inline const char *skip_spaces(const char *at, const char *end)
{
	while (at < end && *at <= ' ' && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
		at++;
	return at;
}

char json_peek(const char **at, const char *end)
{
	*at = skip_spaces(*at, end);
	if (*at >= end)
		return '\0';
	return **at;
}

static inline const char *take(const struct parser *parser, const char *at, char c)
{
	at = skip_spaces(at, parser->end);
	return at < parser->end && *at == c ? at + 1 : NULL;
}

static const char *take_word(const struct parser *parser, const char *at, const char *word)
{
	size_t length = strlen(word);

	return (size_t)(parser->end - at) >= length && memcmp(at, word, length) == 0 ? at + length :
										       NULL;
}

/* Escapes, UTF-8 and fractions are rare, and jansson knows their rules. */
static json_t *parse_rare(const char *start, const char *end)
{
	json_error_t error;
	json_t *value = json_loadb(start, (size_t)(end - start),
				   JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &error);

	if (!value && json_error_code(&error) == json_error_out_of_memory)
		out_of_memory();
	return value;
}

/* No string is longer than its source, so there is always room. */
static const char *keep_string(struct parser *parser, const char *text, size_t length)
{
	char *kept = memcpy(parser->free_string, text, length);

	kept[length] = '\0';
	parser->free_string += length + 1;
	return kept;
}

static const char *parse_rare_string(struct parser *parser, const char *start, struct name *string)
{
	const char *at = start;
	json_auto_t *value = NULL;

	for (; at < parser->end && *at != '"'; at++)
		at += *at == '\\' && at + 1 < parser->end;
	value = at < parser->end ? parse_rare(start - 1, at + 1) : NULL;
	if (!value)
		return NULL;
	string->length = json_string_length(value);
	string->text = keep_string(parser, json_string_value(value), string->length);
	return at + 1;
}

/* Goes past the ASCII characters that stand for themselves in a string, eight at a time. */
static inline const char *skip_plain(const char *at, const char *end)
{
	for (uint64_t word; end - at >= (ptrdiff_t)sizeof(word); at += sizeof(word)) {
		uint64_t stops;

		memcpy(&word, at, sizeof(word));
		word = le64toh(word);
		/* The top bit of a byte is set if it is not ASCII, or goes below zero. */
		stops = (word | (word - EACH_BYTE(' ')) | ((word ^ EACH_BYTE('"')) - EACH_BYTE(1)) |
			 ((word ^ EACH_BYTE('\\')) - EACH_BYTE(1))) &
			EACH_BYTE(0x80);
		if (stops)
			return at + __builtin_ctzll(stops) / 8;
	}
	while (at < end && *at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
		at++;
	return at;
}

/* From just after the opening quote. */
static inline const char *parse_string(struct parser *parser, const char *start,
				       struct name *string)
{
	const char *at = skip_plain(start, parser->end);

	if (at == parser->end || *at != '"')
		return parse_rare_string(parser, start, string);
	*string = (struct name){ start, (size_t)(at - start) };
	return at + 1;
}

static const char *parse_text(struct parser *parser, const char *start, struct node *node)
{
	struct name string = { 0 };
	const char *at = parse_string(parser, start, &string);

	node->type = NODE_TEXT;
	node->text = string.text == start ? keep_string(parser, start, string.length) : string.text;
	return at;
}

static const char *parse_rare_number(const struct parser *parser, const char *start,
				     struct node *node)
{
	const char *at = start;
	json_auto_t *value = NULL;

	while (at < parser->end && *at && strchr("0123456789+-.eE", *at))
		at++;
	value = parse_rare(start, at);
	if (json_is_integer(value) && json_integer_value(value) >= 0)
		node->count = (uint64_t)json_integer_value(value);
	else if (json_is_whole_real(value))
		node->count = (uint64_t)json_real_value(value);
	else
		node->type = NODE_NUMBER;
	return value ? at : NULL;
}

static inline const char *parse_number(const struct parser *parser, const char *start,
				       struct node *node)
{
	const char *at = start, *end = parser->end;
	uint64_t count = 0;

	for (; at < end && (unsigned char)(*at - '0') <= 9; at++)
		count = count * 10 + (uint64_t)(*at - '0');
	node->type = NODE_COUNT;
	node->count = count;
	if (at == start || at - start > SAFE_DIGITS || (*start == '0' && at - start > 1) ||
	    (at < end && (*at == '.' || *at == 'e' || *at == 'E')))
		return parse_rare_number(parser, start, node);
	return at;
}

static const char *parse_word(const struct parser *parser, const char *at, struct node *node)
{
	node->type = *at == 't' ? NODE_TRUE : *at == 'f' ? NODE_FALSE : NODE_NULL;
	return take_word(parser, at, *at == 't' ? "true" : *at == 'f' ? "false" : "null");
}

/* Whether the name is that of a member before it. `seen` has a bit for each of those. */
static inline bool is_repeated(const struct json_tree *tree, size_t object, const char *name,
			       size_t length, uint64_t *seen)
{
	uint64_t bit = UINT64_C(1)
		       << (length * 7 + (length ? (unsigned char)name[length / 2] : 0)) % 64;

	for (size_t i = object + 1; *seen & bit && i < tree->nodes.nr;
	     i += tree->nodes.items[i].span)
		if (tree->nodes.items[i].name_length == length &&
		    memcmp(tree->nodes.items[i].name, name, length) == 0)
			return true;
	*seen |= bit;
	return false;
}

/* NOLINTBEGIN(misc-no-recursion): the depth is limited */

/* Most values are short numbers, for which a call would cost as much as the parsing. */
__attribute__((always_inline)) static inline const char *
parse_value(struct parser *parser, const char *at, struct name name, int depth)
{
	struct json_tree *tree = parser->tree;
	struct node *node;

	at = skip_spaces(at, parser->end);
	if (at == parser->end)
		return NULL;
	vec_push(&tree->nodes, (struct node){ .name = name.text,
					      .name_length = (uint32_t)name.length,
					      .span = 1 });
	node = &tree->nodes.items[tree->nodes.nr - 1];
	if (*at >= '-' && *at <= '9')
		return parse_number(parser, at, node);
	if (*at == '{' || *at == '[')
		return parse_container(parser, at, tree->nodes.nr - 1, depth + 1);
	return *at == '"' ? parse_text(parser, at + 1, node) : parse_word(parser, at, node);
}

static const char *parse_items(struct parser *parser, const char *at, int depth, size_t *nr)
{
	for (;; at++) {
		at = parse_value(parser, at, (struct name){ 0 }, depth);
		if (!at)
			return NULL;
		++*nr;
		at = skip_spaces(at, parser->end);
		if (at == parser->end || *at != ',')
			return take(parser, at, ']');
	}
}

static const char *parse_members(struct parser *parser, const char *at, int depth, size_t *nr)
{
	size_t self = parser->tree->nodes.nr - 1;

	for (uint64_t seen = 0;; at++) {
		struct name name = { 0 };

		at = take(parser, at, '"');
		at = at ? parse_string(parser, at, &name) : NULL;
		at = at ? take(parser, at, ':') : NULL;
		if (!at || (++*nr <= FEW_MEMBERS &&
			    is_repeated(parser->tree, self, name.text, name.length, &seen)))
			return NULL;
		at = parse_value(parser, at, name, depth);
		if (!at)
			return NULL;
		at = skip_spaces(at, parser->end);
		if (at == parser->end || *at != ',')
			return take(parser, at, '}');
	}
}

static const char *parse_container(struct parser *parser, const char *start, size_t self, int depth)
{
	struct json_tree *tree = parser->tree;
	bool is_object = *start == '{';
	const char *at = take(parser, start + 1, is_object ? '}' : ']');
	json_auto_t *checked = NULL;
	struct node *node;
	size_t nr = 0;

	tree->is_too_deep = depth > JSON_TREE_MAX_DEPTH;
	if (tree->is_too_deep)
		return NULL;
	at = at		       ?:
		     is_object ? parse_members(parser, start + 1, depth, &nr) :
				 parse_items(parser, start + 1, depth, &nr);
	if (!at)
		return NULL;
	node = &tree->nodes.items[self];
	node->type = is_object ? NODE_OBJECT : NODE_ARRAY;
	node->text = start;
	node->length = (uint32_t)(is_object ? (size_t)(at - start) : nr);
	node->span = (uint32_t)(tree->nodes.nr - self);
	if (!is_object || nr <= FEW_MEMBERS)
		return at;
	checked = parse_rare(start, at);
	return checked ? at : NULL;
}

/* NOLINTEND(misc-no-recursion) */

const struct node *json_tree_parse(struct json_tree *tree, const char **at, const char *end,
				   int depth)
{
	struct parser parser = { tree, end, NULL };
	const char *after;

	/* Only the part that is used takes up memory. */
	if (tree->room < (size_t)(end - *at)) {
		free(tree->strings);
		tree->room = (size_t)(end - *at);
		tree->strings = must(malloc(tree->room));
	}
	parser.free_string = tree->strings;
	tree->nodes.nr = 0;
	tree->is_too_deep = false;
	after = parse_value(&parser, *at, (struct name){ 0 }, depth);
	if (!after)
		return NULL;
	*at = after;
	return tree->nodes.items;
}

void json_tree_free(struct json_tree *tree)
{
	vec_free(&tree->nodes);
	free(tree->strings);
	*tree = (struct json_tree){ 0 };
}
