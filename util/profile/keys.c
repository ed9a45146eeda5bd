#include "util/profile/keys.h"

#include <string.h>

#include "util/base/text.h"

static const struct {
	const char *name;
	const char *alias;
} names[NR_KEYS] = {
	[KEY_CALLER] = { "caller", NULL },   [KEY_TASK] = { "task", NULL },
	[KEY_ADDR] = { "addr", "address" },  [KEY_PROCESS] = { "process", NULL },
	[KEY_CGROUP] = { "cgroup", NULL },   [KEY_TYPE] = { "type", NULL },
	[KEY_UCALLER] = { "ucaller", NULL }, [KEY_LOCK] = { "lock", NULL },
	[KEY_OWNER] = { "owner", NULL },     [KEY_HOLDER] = { "holder", NULL },
};

const struct keys blocked_keys = { { KEY_TASK, KEY_ADDR, KEY_OWNER }, 3 };

const char *key_name(enum key key)
{
	return names[key].name;
}

enum key key_of_name(const char *name)
{
	enum key key = 0;

	while (key < NR_KEYS && strcmp(name, names[key].name) != 0 &&
	       text_compare(name, names[key].alias) != 0)
		key++;
	return key;
}

bool key_is_code(enum key key)
{
	return key == KEY_CALLER || key == KEY_UCALLER || key == KEY_HOLDER;
}

bool key_is_lock(enum key key)
{
	return key == KEY_ADDR || key == KEY_LOCK;
}

bool keys_have(const struct keys *keys, enum key key)
{
	for (size_t i = 0; i < keys->nr; i++)
		if (keys->items[i] == key)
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
	return keys_have(keys, KEY_ADDR) || keys_have(keys, KEY_LOCK);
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

static enum status unknown_key(const char *name)
{
	AUTO_FREE char *known = NULL;

	array_for_each(row, names)
		text_append(&known, ", ", row->name);
	return fail_usage("unknown key '%s': -a takes %s (perf's -a is --all-cpus here)", name,
			  known);
}

enum status keys_parse(const char *list, struct keys *keys)
{
	struct strings items = { 0 };
	enum status status = STATUS_OK;

	text_split(list, &items);
	for (size_t i = 0; i < items.nr && !status; i++) {
		enum key key = key_of_name(items.items[i]);

		if (key == NR_KEYS)
			status = unknown_key(items.items[i]);
		else
			keys_add(keys, key);
	}
	strings_free(&items);
	return status;
}
