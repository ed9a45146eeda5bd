#include "tools/options/values.h"

#include <glob.h>
#include <string.h>

#include "util/base/file.h"
#include "util/base/text.h"
#include "util/profile/types.h"
#include "util/report/report.h"
#include "util/runtime/rules.h"
#include "util/symbol/cgroups.h"

static void list_keys(struct strings *words)
{
	for (enum key key = 0; key < NR_KEYS; key++)
		strings_add(words, key_name(key));
}

static bool keys_begin(const char *text)
{
	AUTO_FREE char *first = must(strndup(text, strcspn(text, ",")));

	return key_of_name(first) != NR_KEYS;
}

static void list_figures(struct strings *words)
{
	array_for_each(field, all_fields)
		strings_add(words, field->name);
}

static void list_types(struct strings *words)
{
	struct rules rules = { 0 };

	types_list(words);
	if (!rules_load(&rules, &(struct rule_sources){ 0 }, &(struct strings){ 0 }))
		rules_list_kinds(&rules, words);
	rules_free(&rules);
}

static void list_formats(struct strings *words)
{
	for (size_t i = 0; format_at(i); i++)
		strings_add(words, format_at(i)->name);
}

/* The pattern matches the comm files of tasks. Those that exit meanwhile are left out. */
static void find_tasks(struct strings *words, const char *pattern, bool by_id)
{
	glob_t found;

	if (glob(pattern, 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		char *path = found.gl_pathv[i];
		AUTO_FREE char *comm = file_read_line(path);
		AUTO_FREE char *name = comm ? text_escaped(comm) : NULL;

		path[strlen(path) - strlen("/comm")] = '\0';
		if (name && by_id)
			vec_push(words, must_format("%s\t%s", basename(path), name));
		else if (name && strcmp(name, comm) == 0)
			strings_add(words, name);
	}
	globfree(&found);
}

#define PROCESSES "/proc/[0-9]*/comm"
#define THREADS	  "/proc/[0-9]*/task/*/comm"

static void find_pids(struct strings *words, const char *typed UNUSED)
{
	find_tasks(words, PROCESSES, true);
}

static void find_tids(struct strings *words, const char *typed UNUSED)
{
	find_tasks(words, THREADS, true);
}

static void find_comms(struct strings *words, const char *typed UNUSED)
{
	find_tasks(words, THREADS, false);
}

/* One level at a time, as a shell does directories. */
static void find_cgroups(struct strings *words, const char *typed)
{
	AUTO_FREE char *mount = cgroups_mount_point();
	const char *slash = *typed == '/' ? "" : "/";
	AUTO_FREE char *pattern = must_format("%s%s%s*/", mount ?: "", slash, typed);
	glob_t found;

	if (!mount || glob(pattern, GLOB_NOESCAPE, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i] + strlen(mount) + (*typed ? strlen(slash) : 0);
		AUTO_FREE char *escaped = text_escaped(path);

		if (strcmp(escaped, path) == 0)
			strings_add(words, path);
	}
	globfree(&found);
}

const struct values key_values = { .shape = VALUE_LIST, .list = list_keys, .begin = keys_begin };
const struct values figure_values = { .shape = VALUE_LIST, .list = list_figures };
const struct values limit_values = { .shape = VALUE_START, .list = list_figures };
const struct values type_values = { .shape = VALUE_LIST, .list = list_types };
const struct values format_values = { .shape = VALUE_WORD, .list = list_formats };
const struct values file_values = { .shape = VALUE_FILE };
const struct values command_values = { .shape = VALUE_COMMAND };
const struct values pid_values = { .shape = VALUE_LIST, .find = find_pids };
const struct values tid_values = { .shape = VALUE_LIST, .find = find_tids };
const struct values comm_values = { .shape = VALUE_WORD, .find = find_comms };
const struct values cgroup_values = { .shape = VALUE_LIST, .find = find_cgroups };

char *values_text(const struct values *values)
{
	AUTO_STRINGS words = { 0 };

	values->list(&words);
	return strings_joined(&words, ", ");
}

const struct values optional_value = { 0 };
