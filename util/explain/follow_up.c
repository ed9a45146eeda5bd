#include "util/explain/follow_up.h"

#include <inttypes.h>

#include "util/base/clock.h"
#include "util/base/text.h"

#define PLAIN_IN_SHELL "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789%+,-./:=@_"

static void add_word(char **command, const char *word)
{
	if (*word && !word[strspn(word, PLAIN_IN_SHELL)]) {
		text_append(command, " ", word);
		return;
	}
	text_append(command, " ", "'");
	for (; *word; word++)
		text_append(command, "", *word == '\'' ? "'\\''" : (char[]){ *word, '\0' });
	text_append(command, "", "'");
}

static void add_option(char **command, const char *option, const char *value)
{
	text_append(command, " ", option);
	add_word(command, value);
}

static void add_each(char **command, const char *option, const struct strings *values)
{
	vec_for_each(value, values)
		add_option(command, option, *value);
}

static void add_numbers(char **command, const char *option, const struct numbers *numbers)
{
	AUTO_FREE char *list = NULL;

	vec_for_each(number, numbers)
		text_append(&list, ",", text_of_count(*number).text);
	if (list)
		add_option(command, option, list);
}

/* With the options that decide what counts as a lock, and whose wait it is. */
static void add_scope(char **command, const struct meta *meta)
{
	const struct meta_scope *scope = &meta->scope;
	uint64_t seconds = MAX((meta->duration_ns + NS_PER_S / 2) / NS_PER_S, 1);

	add_each(command, "--rules", &meta->rules.files);
	add_each(command, "--lock-frame", &meta->rules.lock_frames);
	add_each(command, "--idle-frame", &meta->rules.idle_frames);
	add_each(command, "--skip-frame", &meta->filters.skip_frames);
	if (meta->rules.no_builtin)
		add_word(command, "--no-builtin-rules");
	add_numbers(command, "-p", &scope->pids);
	if (scope->children)
		add_word(command, "--children");
	add_numbers(command, "--tid", &scope->tids);
	add_numbers(command, "-C", &scope->cpus);
	add_each(command, "--comm", &scope->comms);
	add_each(command, "-G", &scope->cgroups);
	if (scope->command.nr)
		add_word(command, "--");
	else
		add_option(command, "-d", text_of_count(seconds).text);
	vec_for_each(word, &scope->command)
		add_word(command, *word);
}

static char *start(const struct report *report, const char *options_of_tracing)
{
	AUTO_FREE char *path = report->saved_as ? text_escaped(report->saved_as) : NULL;
	char *command = must_strdup("lockstat contention");

	if (path)
		add_option(&command, "-i", path);
	else
		text_append(&command, " ", options_of_tracing);
	return command;
}

static char *finish(const struct report *report, char *command, const char *options)
{
	text_append(&command, " ", options);
	if (!report->saved_as)
		add_scope(&command, &report->profile->meta);
	return command;
}

char *follow_up_on_lock(const struct report *report, const struct finding *finding)
{
	const struct keys *keys = &report->profile->keys;
	const struct entry *entry = finding->lock.largest;
	bool has_blame =
		!report->saved_as || (keys_have(keys, KEY_HOLDER) && keys_have(keys, KEY_CAUSE));
	char *command = start(report, entry->types & TYPES_USER ? "-u" : "--user-stacks");
	const char *name = finding_lock_name(finding);

	/* An address will be another in the command's next run. */
	if (name && name_is_address(name) && !report->saved_as &&
	    report->profile->meta.scope.command.nr)
		name = NULL;
	if (name)
		add_option(&command, "-L", name);
	if ((!name || entry->unsure) && !entry->later_type.name &&
	    __builtin_popcount(finding->types) == 1 &&
	    (!report->saved_as || keys_split_types(keys)))
		add_option(&command, "-Y", entry_kind_name(entry));
	return finish(report, command, has_blame ? "-a holder,cause -v" : "-v");
}

char *follow_up_on_deadlock(const struct report *report)
{
	const struct keys *keys = &report->profile->keys;
	bool has_keys =
		!report->saved_as || (keys_have(keys, KEY_TASK) && keys_have(keys, KEY_CALLER));

	return finish(report, start(report, "--locks kernel,user --user-stacks -o"),
		      has_keys ? "-a task,caller -v" : "-v");
}

char *follow_up_on_all(const struct report *report)
{
	bool has_callers = !report->saved_as || keys_have(&report->profile->keys, KEY_CALLER);

	return finish(report, start(report, "--locks kernel,user"),
		      has_callers ? "-a caller" : "-v");
}

char *follow_up_explanation(const struct report *report)
{
	char *command = must_strdup("lockstat explain");

	add_scope(&command, &report->profile->meta);
	return command;
}

char *follow_up_page(const struct report *report)
{
	char *command = must_strdup("lockstat explain --format html --output explained.html");

	add_scope(&command, &report->profile->meta);
	return command;
}
