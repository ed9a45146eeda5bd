#include "util/profile/json_tree.h"

#include "util/profile/json_value.h"

/* A number of this many digits cannot overflow. */
#define SAFE_DIGITS 18
/* The names of an object with more members than this are checked by jansson, which hashes them. */
#define FEW_MEMBERS 32

struct parser {
	struct json_tree *tree;
	const char *at;
	const char *end;
	char *free_string;
};

static bool parse_value(struct parser *parser, const char *name, size_t name_length, int depth);

char json_peek(const char **at, const char *end)
{
	for (const char *c = *at; c < end; c++) {
		if (*c > ' ' || (*c != ' ' && *c != '\n' && *c != '\r' && *c != '\t')) {
			*at = c;
			return *c;
		}
	}
	*at = end;
	return '\0';
}

static bool take(struct parser *parser, char c)
{
	if (json_peek(&parser->at, parser->end) != c)
		return false;
	parser->at++;
	return true;
}

static bool take_word(struct parser *parser, const char *word)
{
	size_t length = strlen(word);

	if ((size_t)(parser->end - parser->at) < length || memcmp(parser->at, word, length) != 0)
		return false;
	parser->at += length;
	return true;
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

static const char *take_rare_string(struct parser *parser, size_t *length)
{
	const char *at = parser->at + 1, *text = NULL;
	json_t *value;

	for (; at < parser->end && *at != '"'; at++)
		at += *at == '\\' && at + 1 < parser->end;
	value = at < parser->end ? parse_rare(parser->at, ++at) : NULL;
	*length = json_string_length(value);
	if (value)
		text = keep_string(parser, json_string_value(value), *length);
	json_decref(value);
	parser->at = at;
	return text;
}

/* Returns NULL for a bad one. There may be no NUL after a good one. */
static const char *take_string(struct parser *parser, size_t *length)
{
	const char *start = parser->at + 1, *at = start;

	while (at < parser->end && *at >= ' ' && *at <= '~' && *at != '"' && *at != '\\')
		at++;
	if (at == parser->end || *at != '"')
		return take_rare_string(parser, length);
	*length = (size_t)(at - start);
	parser->at = at + 1;
	return start;
}

static bool parse_text(struct parser *parser, struct node *node)
{
	const char *source = parser->at + 1;
	size_t length;

	node->type = NODE_TEXT;
	node->text = take_string(parser, &length);
	if (node->text == source)
		node->text = keep_string(parser, source, length);
	return node->text;
}

static bool is_in_number(char c)
{
	return (c >= '0' && c <= '9') || c == '.' || c == '-' || c == '+' || c == 'e' || c == 'E';
}

static bool parse_number(struct parser *parser, struct node *node)
{
	const char *start = parser->at, *at = start;
	uint64_t count = 0;
	json_t *value;

	for (; at < parser->end && *at >= '0' && *at <= '9'; at++)
		count = count * 10 + (uint64_t)(*at - '0');
	for (parser->at = at; parser->at < parser->end && is_in_number(*parser->at);)
		parser->at++;
	node->type = NODE_COUNT;
	node->count = count;
	if (parser->at == at && at != start && at - start <= SAFE_DIGITS &&
	    (*start != '0' || at - start == 1))
		return true;
	value = parse_rare(start, parser->at);
	if (json_is_integer(value) && json_integer_value(value) >= 0)
		node->count = (uint64_t)json_integer_value(value);
	else if (json_is_whole_real(value))
		node->count = (uint64_t)json_real_value(value);
	else
		node->type = NODE_NUMBER;
	json_decref(value);
	return value;
}

/* Whether the name is that of a member before it. `seen` has a bit for each of those. */
static bool is_repeated(const struct json_tree *tree, size_t object, const char *name,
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

static bool parse_array(struct parser *parser, size_t self, int depth)
{
	uint32_t items = 0;

	parser->at++;
	if (take(parser, ']'))
		return true;
	do {
		if (!parse_value(parser, NULL, 0, depth))
			return false;
		items++;
	} while (take(parser, ','));
	parser->tree->nodes.items[self].length = items;
	return take(parser, ']');
}

static bool parse_members(struct parser *parser, size_t self, int depth, size_t *members)
{
	uint64_t seen = 0;

	do {
		size_t length;
		const char *name = json_peek(&parser->at, parser->end) == '"' ?
					   take_string(parser, &length) :
					   NULL;

		if (!name || !take(parser, ':') ||
		    (++*members <= FEW_MEMBERS &&
		     is_repeated(parser->tree, self, name, length, &seen)) ||
		    !parse_value(parser, name, length, depth))
			return false;
	} while (take(parser, ','));
	return take(parser, '}');
}

static bool parse_object(struct parser *parser, size_t self, int depth)
{
	const char *start = parser->at++;
	size_t members = 0;
	json_t *checked;

	if (!take(parser, '}') && !parse_members(parser, self, depth, &members))
		return false;
	parser->tree->nodes.items[self].text = start;
	parser->tree->nodes.items[self].length = (uint32_t)(parser->at - start);
	if (members <= FEW_MEMBERS)
		return true;
	checked = parse_rare(start, parser->at);
	json_decref(checked);
	return checked;
}

static bool parse_value(struct parser *parser, const char *name, size_t name_length, int depth)
{
	struct json_tree *tree = parser->tree;
	char first = json_peek(&parser->at, parser->end);
	size_t self = tree->nodes.nr;
	struct node *node;
	bool good;

	vec_push(&tree->nodes,
		 (struct node){ .name = name, .name_length = (uint32_t)name_length, .span = 1 });
	node = &tree->nodes.items[self];
	switch (first) {
	case '{':
	case '[':
		node->type = first == '{' ? NODE_OBJECT : NODE_ARRAY;
		tree->is_too_deep = depth >= JSON_TREE_MAX_DEPTH;
		good = !tree->is_too_deep && (first == '{' ? parse_object(parser, self, depth + 1) :
							     parse_array(parser, self, depth + 1));
		tree->nodes.items[self].span = (uint32_t)(tree->nodes.nr - self);
		return good;
	case '"':
		return parse_text(parser, node);
	case 't':
		node->type = NODE_TRUE;
		return take_word(parser, "true");
	case 'f':
		node->type = NODE_FALSE;
		return take_word(parser, "false");
	case 'n':
		return take_word(parser, "null");
	default:
		return parse_number(parser, node);
	}
}

/* NOLINTEND(misc-no-recursion) */

const struct node *json_tree_parse(struct json_tree *tree, const char **at, const char *end,
				   int depth)
{
	struct parser parser = { tree, *at, end, NULL };

	/* Only the part that is used takes up memory. */
	if (tree->room < (size_t)(end - *at)) {
		free(tree->strings);
		tree->room = (size_t)(end - *at);
		tree->strings = must(malloc(tree->room));
	}
	parser.free_string = tree->strings;
	tree->nodes.nr = 0;
	tree->is_too_deep = false;
	if (!parse_value(&parser, NULL, 0, depth))
		return NULL;
	*at = parser.at;
	return tree->nodes.items;
}

void json_tree_free(struct json_tree *tree)
{
	vec_free(&tree->nodes);
	free(tree->strings);
	*tree = (struct json_tree){ 0 };
}
