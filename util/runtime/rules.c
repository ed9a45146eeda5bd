#include "util/runtime/rules.h"

#include <errno.h>

#include "util/base/embed.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/profile/types.h"

/* Fifty times the size of the built-in file. */
#define MAX_FILE_BYTES MIB
#define MAX_KIND_BYTES 64
#define SPACES	       " \t\v\f"

EMBED(builtin_rules, FILE_BYTES("util/runtime/builtin.rules"));

struct parser {
	struct rules *rules;
	const char *name;
	size_t line;
};

#define mistake(parser, format, ...) \
	fail_usage("%s:%zu: " format, (parser)->name, (parser)->line, ##__VA_ARGS__)

/* These look like a space or a quote, and would make a rule that never matches. */
static enum status check_lookalikes(const struct parser *parser, const char *word)
{
	static const struct {
		const char *bytes, *name;
	} lookalikes[] = {
		{ "\xc2\xa0", "a no-break space" },   { "\u200b", "a zero-width space" },
		{ "\u3000", "an ideographic space" }, { UTF8_BOM, "a byte order mark" },
		{ "\u201c", "a curly quote" },	      { "\u201d", "a curly quote" },
		{ "\u2018", "a curly quote" },	      { "\u2019", "a curly quote" },
	};

	array_for_each(lookalike, lookalikes)
		if (strstr(word, lookalike->bytes))
			return mistake(parser, "'%s' has %s in it: type plain spaces and quotes",
				       word, lookalike->name);
	return STATUS_OK;
}

struct word {
	char *text;
	bool is_quoted; /* from its start, so it is no condition and no comment */
};

struct words {
	VEC_MEMBERS(struct word);
};

/* Splits the line in place. Quotes may be around a whole word, or around a condition's value. */
static enum status split_words(const struct parser *parser, char *line, struct words *words)
{
	while (*(line += strspn(line, SPACES)) && *line != '#') {
		struct word word = { line, *line == '"' || *line == '\'' };
		char *out = line, quote = 0;

		for (; *line && (quote || !strchr(SPACES, *line)); line++) {
			if (*line == quote)
				quote = 0;
			else if (!quote && strchr("\"'", *line))
				quote = *line;
			else
				*out++ = *line;
		}
		line += *line != '\0';
		*out = '\0';
		if (quote)
			return mistake(parser, "a quote is not closed");
		if (!*word.text)
			return mistake(parser, "there is nothing between two quotes");
		if (!word.is_quoted && check_lookalikes(parser, word.text))
			return STATUS_USAGE;
		vec_push(words, word);
	}
	return STATUS_OK;
}

/* Returns `nr` if it is none of them. */
static size_t index_of(const char *word, const char *const *choices, size_t nr)
{
	size_t index = 0;

	while (index < nr && strcasecmp(word, choices[index]) != 0)
		index++;
	return index;
}

static enum status add_language(const struct parser *parser, struct rule *rule, const char *name)
{
	const char *names[NR_LANGUAGES + 1] = { [NR_LANGUAGES] = "kernel" };
	size_t index;

	for (enum language language = 0; language < NR_LANGUAGES; language++)
		names[language] = language_names[language] ?: "c";
	index = index_of(name, names, ARRAY_SIZE(names));
	if (index == ARRAY_SIZE(names))
		return mistake(parser, "unknown language '%s': use c, c++, rust, go or kernel",
			       name);
	rule->languages |= 1U << index;
	return STATUS_OK;
}

static enum status add_type(const struct parser *parser, struct rule *rule, const char *name)
{
	AUTO_FREE char *advice = types_of_name(name) & TYPES_ALL ? NULL : types_advice();

	rule->types |= types_of_name(name);
	return advice ? mistake(parser, "unknown type '%s': %s", name, advice) : STATUS_OK;
}

static enum status set_depth(const struct parser *parser, struct rule *rule, const char *name)
{
	static const char *const names[] = { "any", "direct", "first" };
	size_t index = index_of(name, names, ARRAY_SIZE(names));

	if (index == ARRAY_SIZE(names))
		return mistake(parser, "unknown depth '%s': use any, direct or first", name);
	rule->depth = (enum rule_depth)index;
	return STATUS_OK;
}

static enum status set_note(const struct parser *parser, struct rule *rule, const char *name)
{
	rule->note = NULL;
	vec_for_each(note, &parser->rules->notes)
		if (strcmp(note->name, name) == 0)
			rule->note = note->text;
	if (!rule->note)
		return mistake(
			parser,
			"no note is called '%s': put a line 'note %s \"TEXT\"' before this one",
			name, name);
	return STATUS_OK;
}

static enum status add_condition(const struct parser *parser, struct rule *rule, char *word)
{
	const struct {
		const char *name;
		struct strings *list;
		enum status (*add)(const struct parser *parser, struct rule *rule,
				   const char *value);
	} conditions[] = {
		{ "file", &rule->files, NULL },	    { "dso", &rule->files, NULL },
		{ "calls", &rule->calls, NULL },    { "jumped-from", &rule->jumped_from, NULL },
		{ "language", NULL, add_language }, { "type", NULL, add_type },
		{ "depth", NULL, set_depth },	    { "note", NULL, set_note },
	};
	const char *name = strsep(&word, "=");
	enum status status = STATUS_OK;
	AUTO_STRINGS values = { 0 };

	text_split(word, &values);
	array_for_each(condition, conditions) {
		if (strcasecmp(name, condition->name) != 0)
			continue;
		vec_for_each(value, &values) {
			if (!status && !**value)
				status = mistake(
					parser,
					"%s= lacks a value: write its values with commas and no spaces",
					name);
			if (condition->add)
				status = status ?: condition->add(parser, rule, *value);
			else
				strings_add(condition->list, *value);
		}
		return status;
	}
	return mistake(
		parser,
		"unknown condition '%s=': use file, language, type, depth, calls, jumped-from or note with no space around the =, or put a function's name in quotes",
		name);
}

static enum status set_kind(const struct parser *parser, struct rule *rule,
			    const struct words *words)
{
	const char *kind = words->nr > 2 ? words->items[1].text : NULL;

	if (!kind || strpbrk(kind, "=*?") || strstr(kind, "::"))
		return mistake(
			parser,
			"a lock rule has a kind and then what it matches, as in 'lock my-lock my_lock_wait'");
	if (strlen(kind) > MAX_KIND_BYTES || strchr(kind, ','))
		return mistake(parser, "a kind has no comma, and at most %d bytes", MAX_KIND_BYTES);
	if (types_of_name(kind))
		return mistake(
			parser,
			"'%s' is a type, so -Y could not tell this kind from it: choose another name",
			kind);
	rule->kind = text_escaped(kind);
	return STATUS_OK;
}

static void free_rule(struct rule *rule)
{
	free(rule->kind);
	strings_free(&rule->functions);
	strings_free(&rule->files);
	strings_free(&rule->calls);
	strings_free(&rule->jumped_from);
}

/* Takes over the rule. */
static void add_rule(struct rules *rules, struct rule rule)
{
	rule.languages = rule.languages ?: IN_USER_CODE;
	rule.types = rule.types ?: TYPES_ALL;
	rule.initials = rule.functions.nr ? 0 : UINT64_MAX;
	vec_for_each(glob, &rule.functions)
		rule.initials |= glob_starts_plainly(*glob) ? name_initial(*glob) : UINT64_MAX;
	rules->reads_kernel_frames |= !!(rule.languages & IN_KERNEL);
	rules->sees_kernel |= rule.languages & IN_KERNEL && rule.action != RULE_SKIP;
	vec_push(&rules->list, rule);
}

static enum status read_rule(const struct parser *parser, struct rule *rule,
			     const struct words *words)
{
	enum status status = rule->action == RULE_LOCK ? set_kind(parser, rule, words) : STATUS_OK;

	for (size_t i = rule->action == RULE_LOCK ? 2 : 1; i < words->nr && !status; i++) {
		const struct word *word = &words->items[i];

		if (!word->is_quoted && strchr(word->text, '='))
			status = add_condition(parser, rule, word->text);
		else if (!word->is_quoted && strchr(word->text, ','))
			status = mistake(
				parser,
				"'%s' has a comma: put spaces between functions, or quotes around a name that has one",
				word->text);
		else
			strings_add(&rule->functions, word->text);
	}
	if (!status && !rule->functions.nr && !rule->files.nr)
		return mistake(
			parser,
			"the rule matches nothing: give it a function, a file=GLOB, or both");
	return status;
}

static enum status parse_words(const struct parser *parser, const struct words *words)
{
	static const char *const actions[] = { "skip", "lock", "idle", "unsure" };
	const char *first = words->items[0].text;
	size_t action = index_of(first, actions, ARRAY_SIZE(actions));
	struct rule rule = { .action = (enum rule_action)action };
	struct rules *rules = parser->rules;
	enum status status;

	if (strcasecmp(first, "note") == 0) {
		if (words->nr != 3)
			return mistake(parser, "a note has a name, and then its text in quotes");
		vec_push(&rules->notes, (struct rule_note){ must_strdup(words->items[1].text),
							    text_escaped(words->items[2].text) });
		return STATUS_OK;
	}
	if (action == ARRAY_SIZE(actions))
		return mistake(
			parser,
			"a line starts with lock, idle, unsure, skip, note or #, and not with '%.40s'",
			first);
	vec_for_each(word, words)
		rules->digest = hash_string(rules->digest, word->text);
	status = read_rule(parser, &rule, words);
	if (status)
		free_rule(&rule);
	else
		add_rule(rules, rule);
	return status;
}

enum status rules_parse(struct rules *rules, const char *name, char *text, size_t size)
{
	struct parser parser = { rules, name, 0 };
	enum status status = STATUS_OK;

	if (strlen(text) != size)
		return fail_usage(
			"%s has NUL bytes, so it is binary or in UTF-16: save it as UTF-8", name);
	while (*text && !status) {
		char *line = text + (text_starts_with(text, UTF8_BOM) ? strlen(UTF8_BOM) : 0);
		char *end = line + strcspn(line, "\r\n");
		struct words words = { 0 };

		text = end + (text_starts_with(end, "\r\n") ? 2 : *end != '\0');
		*end = '\0';
		parser.line++;
		status = split_words(&parser, line, &words);
		if (!status && words.nr)
			status = parse_words(&parser, &words);
		vec_free(&words);
	}
	return status;
}

static enum status add_builtin(struct rules *rules)
{
	AUTO_FREE char *text = must_strdup(builtin_rules);
	enum status status = rules_parse(rules, "builtin.rules", text, strlen(text));

	vec_for_each(rule, &rules->list)
		rule->is_builtin = true;
	return status;
}

/* For the rules from that index on. It takes over the name. */
static void set_origin(struct rules *rules, size_t first, char *name)
{
	struct rule_origin *origin = must_alloc(1, sizeof(*origin));

	origin->name = name;
	origin->has_matched = first == rules->list.nr;
	vec_push(&rules->origins, origin);
	for (size_t i = first; i < rules->list.nr; i++)
		rules->list.items[i].origin = origin;
}

static enum status add_file(struct rules *rules, const char *path)
{
	size_t size = 0, first = rules->list.nr;
	enum status status;
	AUTO_FREE char *text = file_read(path, MAX_FILE_BYTES, &size);

	if (!text && errno == EFBIG)
		return fail_usage("%s is over 1 MiB, which is too large for a file of rules", path);
	if (!text)
		return fail_cannot("cannot read the rules in %s: %s", path, strerror(errno));
	status = rules_parse(rules, path, text, size);
	set_origin(rules, first, must_format("--rules %s", path));
	return status;
}

void rules_add_frames(struct rules *rules, enum rule_action action, const struct strings *globs)
{
	vec_for_each(glob, globs) {
		struct rule rule = { .action = action, .languages = IN_USER_CODE | IN_KERNEL };

		strings_add(&rule.functions, *glob);
		rules->digest = hash_string(rules->digest + action, *glob);
		add_rule(rules, rule);
		if (action != RULE_SKIP)
			set_origin(rules, rules->list.nr - 1,
				   must_format("--%s-frame '%s'",
					       action == RULE_LOCK ? "lock" : "idle", *glob));
	}
}

void rules_warn_of_unmatched(const struct rules *rules)
{
	vec_for_each(origin, &rules->origins) {
		if (!(*origin)->has_matched)
			log_warning(
				"%s matched no stack: a glob must match a function's whole name, with its namespace, as -v shows it",
				(*origin)->name);
		(*origin)->has_matched = true;
	}
}

enum status rules_load(struct rules *rules, const struct rule_sources *sources,
		       const struct strings *skip_frames)
{
	enum status status = sources->no_builtin ? STATUS_OK : add_builtin(rules);

	vec_for_each(path, &sources->files)
		status = status ?: add_file(rules, *path);
	rules_add_frames(rules, RULE_SKIP, skip_frames);
	rules_add_frames(rules, RULE_IDLE, &sources->idle_frames);
	rules_add_frames(rules, RULE_LOCK, &sources->lock_frames);
	return status;
}

void rules_free(struct rules *rules)
{
	vec_for_each(rule, &rules->list)
		free_rule(rule);
	vec_for_each(note, &rules->notes) {
		free(note->name);
		free(note->text);
	}
	vec_for_each(origin, &rules->origins) {
		free((*origin)->name);
		free(*origin);
	}
	vec_free(&rules->origins);
	vec_free(&rules->list);
	vec_free(&rules->notes);
	*rules = (struct rules){ 0 };
}

void rule_sources_free(struct rule_sources *sources)
{
	strings_free(&sources->files);
	strings_free(&sources->lock_frames);
	strings_free(&sources->idle_frames);
}

void rules_list_kinds(const struct rules *rules, struct strings *kinds)
{
	vec_for_each(rule, &rules->list)
		if (rule->kind)
			strings_add_once(kinds, rule->kind);
}
