#include "util/json/object.h"

#include <string.h>

#include "util/base/text.h"

/* NOLINTBEGIN(misc-no-recursion): tables are shallow, and a file that nests deeply is refused */

/* Any VEC(). */
struct __attribute__((may_alias)) list {
	VEC_MEMBERS(char);
};

static bool is_list(const struct member *member)
{
	return member->kind > MEMBER_TEXT && member->kind != MEMBER_OBJECT;
}

static struct member item_of(const struct member *list)
{
	if (list->kind == MEMBER_COUNTS)
		return (struct member){ .kind = MEMBER_COUNT, .size = sizeof(uint64_t) };
	if (list->kind == MEMBER_TEXTS)
		return (struct member){ .kind = MEMBER_TEXT, .size = sizeof(char *) };
	return (struct member){ .kind = MEMBER_OBJECT,
				.size = list->item_size,
				.members = list->members };
}

bool member_is_set(const struct member *member, const void *value)
{
	const struct object_head *head = value;

	if (is_list(member))
		return ((const struct list *)value)->nr;
	if (member->kind == MEMBER_COUNT)
		return *(const uint64_t *)value;
	if (member->kind == MEMBER_TEXT)
		return *(char *const *)value;
	if (member->kind != MEMBER_OBJECT)
		return *(const bool *)value;
	for_each_member(inner, member->members)
		if (member_is_set(inner, MEMBER_OF(value, inner)))
			return true;
	return head->given || json_object_size(head->others);
}

bool member_equal(const struct member *member, const void *a, const void *b)
{
	json_auto_t *first = member_to_json(member, a), *second = member_to_json(member, b);

	return member_is_set(member, a) == member_is_set(member, b) && json_equal(first, second);
}

void member_unset(const struct member *member, void *value)
{
	struct member item = item_of(member);
	struct list *list = value;

	if (is_list(member)) {
		for (size_t i = 0; i < list->nr; i++)
			member_unset(&item, list->items + i * item.size);
		free(list->items);
	} else if (member->kind == MEMBER_OBJECT) {
		for_each_member(inner, member->members)
			member_unset(inner, MEMBER_OF(value, inner));
		json_decref(((struct object_head *)value)->others);
	} else if (member->kind == MEMBER_TEXT) {
		free(*(char **)value);
	}
	memset(value, 0, member->size);
}

/* Has a value that was copied byte for byte point to copies of its own. */
static void take_copies(const struct member *member, void *value)
{
	struct member item = item_of(member);
	struct list *list = value;

	if (is_list(member)) {
		list->items = list->nr ? must_copy(list->items, list->nr * item.size) : NULL;
		list->capacity = list->nr;
		for (size_t i = 0; i < list->nr; i++)
			take_copies(&item, list->items + i * item.size);
	} else if (member->kind == MEMBER_OBJECT) {
		for_each_member(inner, member->members)
			take_copies(inner, MEMBER_OF(value, inner));
		json_incref(((struct object_head *)value)->others);
	} else if (member->kind == MEMBER_TEXT && *(char **)value) {
		*(char **)value = text_escaped(*(char **)value);
	}
}

/* `from` may point into the old value. */
void member_copy(const struct member *member, void *value, const void *from)
{
	AUTO_FREE void *copy = must_copy(from, member->size);

	take_copies(member, copy);
	member_unset(member, value);
	memcpy(value, copy, member->size);
}

static json_t *object_to_json(const struct member *members, const struct object_head *head)
{
	json_t *object = must(json_object());

	for_each_member(member, members)
		if (member_is_set(member, MEMBER_OF(head, member)) ||
		    (member->always && !json_object_get(head->others, member->name)))
			json_put(object, member->name,
				 member_to_json(member, MEMBER_OF(head, member)));
	if (head->others && json_object_update_missing(object, head->others))
		out_of_memory();
	return object;
}

json_t *member_to_json(const struct member *member, const void *value)
{
	const struct maybe_number *maybe = value;
	struct member item = item_of(member);
	const struct list *list = value;
	json_t *array;

	switch (member->kind) {
	case MEMBER_FLAG:
		return json_boolean(*(const bool *)value);
	case MEMBER_COUNT:
		return json_count(*(const uint64_t *)value);
	case MEMBER_MAYBE:
		return maybe->known ? must(json_integer(maybe->value)) : json_null();
	case MEMBER_TEXT:
		return json_text(*(char *const *)value);
	case MEMBER_OBJECT:
		return object_to_json(member->members, value);
	case MEMBER_NESTED:
		return list->nr ? member_to_json(&item, list->items) : json_null();
	default:
		array = must(json_array());
		for (size_t i = 0; i < list->nr; i++)
			json_push(array, member_to_json(&item, list->items + i * item.size));
		return array;
	}
}

static void object_from_json(const struct member *members, struct object_head *head, json_t *object)
{
	json_auto_t *rest = must(json_copy(object));

	head->given = true;
	for_each_member(member, members) {
		json_t *json = json_object_get(object, member->name);

		if (json &&
		    (json_is_null(json) || member_from_json(member, MEMBER_OF(head, member), json)))
			json_object_del(rest, member->name);
	}
	head->others = json_object_size(rest) ? json_incref(rest) : NULL;
}

static bool list_from_json(const struct member *member, struct list *list, json_t *json)
{
	bool nested = member->kind == MEMBER_NESTED, fits = nested || json_is_array(json);
	struct member item = item_of(member);

	list->nr = list->capacity = nested ? 1 : json_array_size(json);
	list->items = must_alloc(list->nr, item.size);
	for (size_t i = 0; i < list->nr && fits; i++)
		fits = member_from_json(&item, list->items + i * item.size,
					nested ? json : json_array_get(json, i));
	if (!fits)
		member_unset(member, list);
	return fits;
}

bool member_from_json(const struct member *member, void *value, json_t *json)
{
	if (is_list(member))
		return list_from_json(member, value, json);
	if (member->kind == MEMBER_FLAG && json_is_boolean(json))
		*(bool *)value = json_is_true(json);
	else if (member->kind == MEMBER_COUNT && json_is_integer(json) &&
		 json_integer_value(json) >= 0)
		*(uint64_t *)value = (uint64_t)json_integer_value(json);
	else if (member->kind == MEMBER_MAYBE && json_is_integer(json))
		*(struct maybe_number *)value =
			(struct maybe_number){ true, json_integer_value(json) };
	else if (member->kind == MEMBER_TEXT && json_is_string(json))
		*(char **)value = must_strdup(json_string_value(json));
	else if (member->kind == MEMBER_OBJECT && json_is_object(json))
		object_from_json(member->members, value, json);
	else
		return false;
	return true;
}

/* NOLINTEND(misc-no-recursion) */
