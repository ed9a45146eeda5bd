#include "util/base/names.h"

#include <string.h>

#include "util/base/text.h"

/* The most commas that one path is taken to have. */
#define MAX_COMMAS 16

static size_t next_comma(const char *list, size_t at)
{
	while (list[at] && (list[at] != ',' || (at && list[at - 1] == '\\')))
		at++;
	return at;
}

/* For the caller to free. */
static char *item_between(const char *list, size_t start, size_t end)
{
	char *item = text_trimmed(list + start, end - start);

	for (char *at = item; (at = strstr(at, "\\,")); at++)
		memmove(at, at + 1, strlen(at));
	return item;
}

/* How many characters there look like brackets and are none. */
static size_t operator_length(const char *text)
{
	if (text_starts_with(text, "operator"))
		return strlen("operator") + strspn(text + strlen("operator"), "<>=-");
	return text_starts_with(text, "->") ? strlen("->") : 0;
}

/*
 * Lists the commas that split. In a part of a name a bracket may lack its other half, and it then
 * takes in only the commas that have a space after them, as a demangler writes them.
 */
static void find_separators(const char *list, struct numbers *commas)
{
	struct numbers opened = { 0 }; /* how many commas came before each open bracket */
	size_t kept;

	for (size_t at = 0; list[at]; at++) {
		size_t skip = operator_length(list + at);

		if (skip) {
			at += skip - 1;
		} else if (list[at] == ',' && (!at || list[at - 1] != '\\')) {
			vec_push(commas, at);
		} else if (strchr("<([{", list[at])) {
			vec_push(&opened, commas->nr);
		} else if (strchr(">)]}", list[at]) && opened.nr) {
			commas->nr = opened.items[--opened.nr];
		} else if (strchr(">)]}", list[at])) {
			while (commas->nr && list[commas->items[commas->nr - 1] + 1] == ' ')
				commas->nr--;
		}
	}
	kept = opened.nr ? opened.items[0] : commas->nr;
	for (size_t i = kept; i < commas->nr; i++)
		if (list[commas->items[i] + 1] != ' ')
			commas->items[kept++] = commas->items[i];
	commas->nr = kept;
	vec_free(&opened);
}

void names_split_symbols(const char *list, struct strings *items)
{
	struct numbers commas = { 0 };
	size_t start = 0;

	find_separators(list, &commas);
	vec_push(&commas, strlen(list));
	vec_for_each(comma, &commas) {
		vec_push(items, item_between(list, start, *comma));
		start = *comma + 1;
	}
	vec_free(&commas);
}

void names_split_known(const char *list, bool (*exists)(const char *name, const void *context),
		       const void *context, struct strings *items)
{
	for (size_t start = 0;;) {
		size_t end = next_comma(list, start), further = end;

		for (int commas = 0; list[further] && commas < MAX_COMMAS; commas++) {
			AUTO_FREE char *longer = NULL;

			further = next_comma(list, further + 1);
			longer = item_between(list, start, further);
			if (exists(longer, context))
				end = further;
		}
		vec_push(items, item_between(list, start, end));
		if (!list[end])
			return;
		start = end + 1;
	}
}
