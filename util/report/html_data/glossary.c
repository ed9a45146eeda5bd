#include "util/report/html_data/glossary.h"

#include "util/base/text.h"
#include "util/report/html_data/rows.h"
#include "util/report/paths.h"

#define ANY_KEY NR_KEYS

struct term {
	const char *name; /* or how it starts, if it has no closing bracket */
	enum key key;
	const char *meaning;
};

/* The first that fits a name explains it. */
static const struct term terms[] = {
	{ NAME_READERS, ANY_KEY,
	  "Readers held the lock, and the kernel does not keep track of which. Try -a holder, which names the code that held it." },
	{ NAME_UNKNOWN, KEY_OWNER,
	  "No owner is known, since most types of lock do not record one. Try -a owner,holder, which blames the thread that let the lock go." },
	{ NAME_UNKNOWN, KEY_HOLDER,
	  "No holder was seen, or its code has no name. The lock may spin, be polled or never be released, or its holder may be outside the scope. Try a wider scope." },
	{ NAME_UNKNOWN, KEY_CAUSE,
	  "What the holder was doing is not known. It was not seen, was outside the scope, or was an interrupt. Try a wider scope." },
	{ NAME_UNKNOWN, ANY_KEY,
	  "The name could not be found. For code, the line on missing names says why, and what to try." },
	{ NAME_NONE, ANY_KEY,
	  "Nobody held the lock: a waiter had been woken and had no CPU yet. Try more CPUs, or taking the lock less often." },
	{ NAME_NO_STACK, ANY_KEY,
	  "No stack was taken for this time, as when nobody held the lock, or it was lost. If the page warns of waits without a stack, raise -M or --max-stack." },
	{ NAME_TRUNCATED, ANY_KEY,
	  "The stack goes on beyond the frames that were recorded. Try a higher --max-stack." },
	{ NAME_OTHER, ANY_KEY, "There was no room for these waits' own rows. Try a higher -M." },
	{ NAME_KERNEL, ANY_KEY,
	  "These waits have no user code, as in an interrupt, an exec or an exit. Try -a caller for the kernel's function." },
	{ NAME_RUNTIME, ANY_KEY,
	  "These stacks have only a runtime's code, and none of the program's own. The flame graph shows that code." },
	{ NAME_UNNAMED, ANY_KEY,
	  "These have no name, and are added up in one row. For locks, try -a caller,addr, which tells them apart." },
	{ NAME_CGROUP_ID, ANY_KEY,
	  "This cgroup was gone before its path could be read, so only its id is known. Try -a cgroup,process to see what ran in it." },
};

struct glossary {
	const char *names[ARRAY_SIZE(terms)]; /* of each term, the first that was met */
};

static void meet(struct glossary *glossary, const char *name, enum key key)
{
	for (size_t i = 0; name && name[0] == '[' && i < ARRAY_SIZE(terms); i++) {
		if (text_starts_with(name, terms[i].name) &&
		    (terms[i].key == key || terms[i].key == ANY_KEY)) {
			glossary->names[i] = glossary->names[i] ?: name;
			return;
		}
	}
}

static void meet_row(struct glossary *glossary, const struct entry *entry)
{
	for (enum key key = 0; key < NR_KEYS; key++)
		meet(glossary, entry->labels[key].name, key);
}

static void meet_path(const struct path *path, void *glossary)
{
	vec_for_each(frame, &path->frames)
		meet(glossary, (*frame)->function, ANY_KEY);
}

void html_write_glossary(struct json_writer *out, const struct report *report)
{
	const struct profile *profile = report->profile;
	struct glossary glossary = { 0 };

	for (size_t row = 0; row < report_rows(report); row++)
		meet_row(&glossary, profile_entry_at(profile, row));
	for (size_t row = 0; row < html_unsure_rows(report); row++)
		meet_row(&glossary, profile->unsure.items[row]);
	vec_for_each(wait, &profile->meta.blocked)
		meet(&glossary, wait->owner ?: NAME_UNKNOWN, KEY_OWNER);
	vec_for_each(wait, &profile->longest) {
		meet(&glossary, wait->holder, KEY_HOLDER);
		meet(&glossary, wait->cause, KEY_CAUSE);
	}
	paths_visit(report, meet_path, &glossary);
	if (paths_have_holders(report))
		paths_visit_holders(report, meet_path, &glossary);

	json_open(out, "glossary", '[');
	for (size_t i = 0; i < ARRAY_SIZE(terms); i++) {
		if (!glossary.names[i])
			continue;
		json_open(out, NULL, '{');
		json_write_text(out, "name", glossary.names[i]);
		json_write_text(out, "key",
				terms[i].key == ANY_KEY ? NULL : key_name(terms[i].key));
		json_write_text(out, "meaning", terms[i].meaning);
		json_close(out, '}');
	}
	json_close(out, ']');
}
