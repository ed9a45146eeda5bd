/*
 * Parsing one JSON value into a flat tree that is used once and overwritten by the next. A profile
 * can have ten million numbers, and jansson, which allocates each, takes ten times as long. This
 * accepts exactly what jansson does, and leaves it to jansson to say what is wrong with the rest.
 */
#ifndef UTIL_JSON_TREE_H
#define UTIL_JSON_TREE_H

#include <stdbool.h>
#include <string.h>

#include "util/base/vec.h"

#define JSON_TREE_MAX_DEPTH 32

enum node_type {
	NODE_NULL,
	NODE_FALSE,
	NODE_TRUE,
	NODE_COUNT,  /* a whole number from 0 up, however it was written */
	NODE_NUMBER, /* any other */
	NODE_TEXT,
	NODE_ARRAY,
	NODE_OBJECT,
};

/* What is in an array or an object comes straight after it. */
struct node {
	const char *name; /* of a member, without a NUL after it */
	union {
		uint64_t count;
		const char *text; /* a string's value, or the source of an object */
	};
	uint32_t name_length;
	uint32_t length; /* an array's items, or the bytes of an object's source */
	uint32_t span;	 /* how many nodes it takes, with itself */
	enum node_type type;
};

/* All zeros is ready for use. */
struct json_tree {
	VEC(struct node) nodes;
	char *strings;
	size_t room; /* in `strings` */
	bool is_too_deep;
};

/*
 * Parses the value at *at, which lies `depth` deep in its document, and moves past it. The result
 * is NULL for bad text, and otherwise lasts until the next call, as long as the text does.
 */
const struct node *json_tree_parse(struct json_tree *tree, const char **at, const char *end,
				   int depth);
void json_tree_free(struct json_tree *tree);
/* Moves past white space. Returns the character after it, or 0 at the end. */
char json_peek(const char **at, const char *end);

/* The container may be NULL. */
#define node_for_each(item, container)                                         \
	for (const struct node *(item) = (container) ? (container) + 1 : NULL; \
	     (item) && (item) < (container) + (container)->span; (item) += (item)->span)

static inline bool node_is(const struct node *node, enum node_type type)
{
	return node && node->type == type;
}

/* NULL if there is none, or that is no object. */
static inline const struct node *node_member(const struct node *object, const char *name)
{
	size_t length = strlen(name);

	if (node_is(object, NODE_OBJECT))
		node_for_each(member, object)
			if (member->name_length == length &&
			    memcmp(member->name, name, length) == 0)
				return member;
	return NULL;
}

/* 0 if it is no array. */
static inline size_t node_items(const struct node *array)
{
	return node_is(array, NODE_ARRAY) ? array->length : 0;
}

/* NULL if it is no string. */
static inline const char *node_text(const struct node *node)
{
	return node_is(node, NODE_TEXT) ? node->text : NULL;
}

#endif
