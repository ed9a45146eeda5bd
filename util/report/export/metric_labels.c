#include "util/report/export/metric_labels.h"

#include <string.h>

#include "util/base/text.h"
#include "util/profile/names.h"

#define OTHER "other"

static bool is_nameless(const char *name)
{
	static const char *const stand_ins[] = { NAME_OTHER, NAME_NO_STACK, NAME_UNKNOWN };

	if (!name || !*name || name_is_address(name) || text_starts_with(name, NAME_CGROUP_ID))
		return true;
	array_for_each(stand_in, stand_ins)
		if (strcmp(name, *stand_in) == 0)
			return true;
	return false;
}

/* The caller frees it. */
static char *stable_name(const struct entry *entry, enum key key)
{
	const char *name = key == KEY_LOCK ? entry_lock_name(entry) : entry->labels[key].name;

	if (key != KEY_CAUSE && is_nameless(name))
		return must_strdup(OTHER);
	if (key_is_code(key) || key_is_lock(key))
		return name_of_function(name);
	return must_strdup(name);
}

/* Escaped text has no newlines, which leaves two characters to quote. */
static void add_label(char **labels, enum key key, const char *value)
{
	AUTO_FREE char *quoted = must_alloc(strlen(value) + 1, 2);
	AUTO_FREE char *label = NULL;

	for (char *out = quoted; *value; value++) {
		if (*value == '"' || *value == '\\')
			*out++ = '\\';
		*out++ = *value;
	}
	label = must_format("%s=\"%s\"", key_name(key), quoted);
	text_append(labels, ",", label);
}

/* An address is labelled with its lock's name. */
static bool has_label(const struct keys *keys, enum key key)
{
	if (key == KEY_LOCK)
		return keys_name_locks(keys);
	return key != KEY_ADDR && key != KEY_TYPE && keys_have(keys, key);
}

char *metric_labels(const struct keys *keys, const struct entry *entry, bool named)
{
	char *labels = NULL;

	/* Otherwise a row's type is that of whatever it waited for, and changes by the interval. */
	if (keys_split_types(keys))
		add_label(&labels, KEY_TYPE, entry_type_name(entry));
	for (enum key key = 0; key < NR_KEYS; key++) {
		if (has_label(keys, key)) {
			AUTO_FREE char *name = named ? stable_name(entry, key) : NULL;

			add_label(&labels, key, name ?: OTHER);
		}
	}
	return labels ?: must_strdup("");
}
