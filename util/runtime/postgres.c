#include "util/runtime/postgres.h"

#include <ctype.h>

#include "util/base/text.h"

/* Every release has fewer than 100 tranches of its own, and an extension's get higher numbers. */
#define MAX_NAMES	256
#define MAX_NAME_SIZE	64
#define EVENT_ID(event) ((event)&0xffff)

struct tables {
	struct dso *dso;
	struct dso_words words; /* the section that has the program's constant pointers */
};

bool postgres_may_be(const char *path)
{
	return strstr(basename(path), "postgres") || strstr(basename(path), "postmaster");
}

/* The kernel takes a program's code to reach from its first executable segment to its last. */
bool postgres_recognise(struct postgres *postgres, struct dso *dso)
{
	struct dso_symbol pointer = dso_symbol_named(dso, "my_wait_event_info");
	uint64_t start = dso_code_after(dso, 0).address, end = 0;

	for (struct code_segment code;
	     (code = dso_code_after(dso, end)).size && code.address + code.size > end;)
		end = code.address + code.size;
	*postgres = (struct postgres){ .announcer = { end - start, pointer.address - start } };
	return pointer.name && end;
}

/* The text that a word points to, for the caller to free, or NULL unless that is one plain word. */
static char *name_at(const struct tables *tables, size_t index)
{
	char text[MAX_NAME_SIZE];
	size_t length = 0;

	if (index >= tables->words.nr || !tables->words.items[index] ||
	    !dso_read(tables->dso, tables->words.items[index], text, sizeof(text)))
		return NULL;
	while (length + 1 < sizeof(text) && isalnum((unsigned char)text[length]))
		length++;
	return length && !text[length] ? must_strdup(text) : NULL;
}

static bool names_are(const struct tables *tables, size_t index, const char *first,
		      const char *second)
{
	AUTO_FREE char *name = name_at(tables, index);
	AUTO_FREE char *next = text_compare(name, first) ? NULL : name_at(tables, index + 1);

	return text_compare(next, second) == 0;
}

/* A table that has no symbol is found by its first two names. Returns words.nr if there is none. */
static size_t find_table(const struct tables *tables, const char *first, const char *second)
{
	size_t index = 0;

	while (index < tables->words.nr && !names_are(tables, index, first, second))
		index++;
	return index;
}

static void add_names(struct strings *names, const struct tables *tables, size_t index, size_t nr)
{
	for (size_t i = 0; i < MIN(nr, MAX_NAMES); i++)
		vec_push(names, name_at(tables, index + i));
}

static void add_exported(struct strings *names, const struct tables *tables,
			 struct dso_symbol table)
{
	add_names(names, tables, (table.address - tables->words.address) / sizeof(uint64_t),
		  table.size / sizeof(uint64_t));
}

static bool is_camel_case(const char *name)
{
	return name && isupper((unsigned char)*name) && strpbrk(name, "abcdefghijklmnopqrstuvwxyz");
}

/*
 * The single locks are numbered first, and then come the tranches of many. Up to release 16 those
 * are two tables. Later there is one, in which ShmemIndex is number 1.
 */
static void read_tranches(struct strings *names, const struct tables *tables)
{
	struct dso_symbol singles = dso_symbol_named(tables->dso, "IndividualLWLockNames");
	size_t next = find_table(tables, "XactBuffer", "CommitTsBuffer"), first;

	if (singles.name) {
		add_exported(names, tables, singles);
	} else {
		first = find_table(tables, "ShmemIndex", "OidGen") - 1;
		if (next == tables->words.nr || next - first >= MAX_NAMES)
			return;
		add_names(names, tables, first, next - first);
	}
	/* Nothing gives this table's length, but no other table's names are written this way. */
	for (; names->nr < MAX_NAMES; next++) {
		AUTO_FREE char *name = name_at(tables, next);

		if (!is_camel_case(name))
			break;
		strings_add(names, name);
	}
}

void postgres_read_names(struct postgres *postgres, struct dso *dso)
{
	struct dso_symbol lock_types = dso_symbol_named(dso, "LockTagTypeNames");
	struct tables tables = { dso, dso_words_around(dso, lock_types.address) };

	if (lock_types.name) {
		add_exported(&postgres->lock_types, &tables, lock_types);
		read_tranches(&postgres->tranches, &tables);
	}
	free(tables.words.items);
}

void postgres_free(struct postgres *postgres)
{
	strings_free(&postgres->tranches);
	strings_free(&postgres->lock_types);
}

static char *event_name(const char *class, const struct strings *names, uint32_t id)
{
	if (id < names->nr && names->items[id])
		return must_format("%s:%s", class, names->items[id]);
	return must_format("%s:%u", class, id);
}

char *postgres_lock_name(const struct postgres *postgres, uint32_t event)
{
	if (EVENT_CLASS(event) == EVENT_LWLOCK)
		return event_name("LWLock", &postgres->tranches, EVENT_ID(event));
	if (EVENT_CLASS(event) == EVENT_LOCK)
		return event_name("Lock", &postgres->lock_types, EVENT_ID(event));
	return EVENT_CLASS(event) == EVENT_BUFFER_PIN ? must_strdup("BufferPin") : NULL;
}
