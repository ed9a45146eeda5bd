/*
 * Structs that a table describes, so that copying, freeing, reading and writing them is written
 * once. Such a struct starts with the members of struct object_head.
 */
#ifndef UTIL_JSON_OBJECT_H
#define UTIL_JSON_OBJECT_H

#include "util/json/value.h"

struct __attribute__((may_alias)) object_head {
	bool given;	/* it is written even if it is empty */
	json_t *others; /* what was read and fits no member */
};

struct maybe_number {
	bool known;
	int64_t value; /* 0 unless it is known */
};

enum member_kind {
	MEMBER_FLAG,   /* bool */
	MEMBER_COUNT,  /* uint64_t */
	MEMBER_MAYBE,  /* struct maybe_number */
	MEMBER_TEXT,   /* char *, or NULL */
	MEMBER_COUNTS, /* struct numbers */
	MEMBER_TEXTS,  /* struct strings */
	MEMBER_OBJECT, /* a struct that `members` describes */
	MEMBER_LIST,   /* a VEC() of those */
	MEMBER_NESTED, /* a VEC() of at most one, which is written as that one */
};

struct member {
	const char *name; /* NULL ends a table */
	size_t offset;
	size_t size;
	enum member_kind kind;
	bool always; /* it is written even if it is not set */
	/* Adds a value to another, for whoever sums such structs. */
	void (*add)(const struct member *member, void *sum, const void *part);
	const struct member *members;
	size_t item_size;
};

/* Each of these takes the address of a value of that member. One that is not set is all zeros. */
bool member_is_set(const struct member *member, const void *value);
bool member_equal(const struct member *member, const void *a, const void *b);
void member_unset(const struct member *member, void *value);
/* Replaces the value by a copy of another, with its text escaped. */
void member_copy(const struct member *member, void *value, const void *from);
/* The caller releases the result. */
json_t *member_to_json(const struct member *member, const void *value);
/* For a value that is not set. Returns false, and leaves it so, if the JSON is of another type. */
bool member_from_json(const struct member *member, void *value, json_t *json);

#define for_each_member(item, table) \
	for (const struct member *(item) = (table); (item)->name; (item)++)
#define MEMBER_OF(object, member) ((void *)((const char *)(object) + (member)->offset))

#endif
