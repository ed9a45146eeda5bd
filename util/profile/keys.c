#include "util/profile/keys.h"

#include <string.h>

#include "util/base/text.h"

#define KEY_ROW(id, name, kind, words, ...) { name, kind, words, .field = __VA_ARGS__ },

const struct key_info all_keys[NR_KEYS] = { KEY_TABLE(KEY_ROW) };

const struct keys blocked_keys = { { KEY_TASK, KEY_ADDR, KEY_OWNER }, 3 };

const char *key_name(enum key key)
{
	return all_keys[key].name;
}

enum key key_of_name(const char *name)
{
	enum key key = 0;

	while (key < NR_KEYS && strcmp(name, all_keys[key].name) != 0 &&
	       text_compare(name, all_keys[key].alias) != 0)
		key++;
	return key;
}

bool key_is_code(enum key key)
{
	return all_keys[key].kind == NAMES_CODE;
}

bool key_is_lock(enum key key)
{
	return all_keys[key].kind == NAMES_LOCKS;
}

bool keys_have(const struct keys *keys, enum key key)
{
	for (size_t i = 0; i < keys->nr; i++)
		if (keys->items[i] == key)
			return true;
	return false;
}

bool keys_name(const struct keys *keys, enum key_kind kind)
{
	for (size_t i = 0; i < keys->nr; i++)
		if (all_keys[keys->items[i]].kind == kind)
			return true;
	return false;
}

void keys_add(struct keys *keys, enum key key)
{
	if (!keys_have(keys, key))
		keys->items[keys->nr++] = key;
}

bool keys_split_types(const struct keys *keys)
{
	return keys_have(keys, KEY_CALLER) || keys_have(keys, KEY_TYPE);
}

bool keys_name_locks(const struct keys *keys)
{
	return keys_name(keys, NAMES_LOCKS);
}

bool keys_show_holder_stacks(const struct keys *keys)
{
	return keys_have(keys, KEY_HOLDER) && !keys_have(keys, KEY_CALLER) &&
	       !keys_have(keys, KEY_UCALLER);
}

bool keys_answer(const struct keys *keys, enum key key)
{
	if (key == KEY_TYPE)
		return keys_split_types(keys);
	return key == KEY_LOCK ? keys_name_locks(keys) : keys_have(keys, key);
}

char *keys_text(const struct keys *keys)
{
	char *text = NULL;

	for (size_t i = 0; i < keys->nr; i++)
		text_append(&text, ",", key_name(keys->items[i]));
	return text ?: must_strdup("");
}

enum status keys_parse(const char *list, struct keys *keys)
{
	AUTO_FREE char *known = NULL;
	AUTO_STRINGS names = { 0 };

	array_for_each(row, all_keys)
		text_append(&known, ", ", row->name);
	text_split(list, &names);
	vec_for_each(name, &names) {
		if (key_of_name(*name) == NR_KEYS)
			return fail_usage("unknown key '%s': -a takes %s", *name, known);
		keys_add(keys, key_of_name(*name));
	}
	return STATUS_OK;
}
