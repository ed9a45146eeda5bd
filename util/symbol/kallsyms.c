#include "util/symbol/kallsyms.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "util/base/file.h"
#include "util/base/parse.h"
#include "util/base/text.h"

#define KALLSYMS_MAX_BYTES (512U << 20)

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

/* Cuts the next word out of a line. Returns "" at the end. */
static char *next_word(char **line)
{
	char *word = *line, *end;

	while (is_blank(*word))
		word++;
	for (end = word; *end && !is_blank(*end);)
		end++;
	*line = *end ? end + 1 : end;
	*end = '\0';
	return word;
}

static void parse_line(struct ksyms *ksyms, char *line, bool modules_only, size_t number,
		       struct kallsyms_summary *summary)
{
	const char *address = next_word(&line), *type = next_word(&line);
	struct ksym symbol = { .name = next_word(&line) };
	const char *module = next_word(&line);

	if (!*address)
		return;
	if (!parse_hex(address, &symbol.start) || !*symbol.name || type[1] ||
	    (*module && *module != '[')) {
		summary->bad_line = summary->bad_line ?: number;
		return;
	}
	summary->symbols++;
	summary->hidden += !symbol.start;
	/* Absolute symbols are not addresses, and local labels would split their function. */
	if (!symbol.start || strchr("aAU", *type) || strchr(".$", *symbol.name) ||
	    (modules_only && !*module))
		return;
	symbol.module = *module ? module : NULL;
	symbol.is_code = strchr("tTwW", *type);
	symbol.is_global = isupper((unsigned char)*type) && *type != 'W';
	vec_push(&ksyms->symbols, symbol);
}

struct kallsyms_summary kallsyms_parse(struct ksyms *ksyms, char *text, bool modules_only)
{
	struct kallsyms_summary summary = { 0 };
	char *rest = text_starts_with(text, UTF8_BOM) ? text + strlen(UTF8_BOM) : text;

	vec_push(&ksyms->storage, text);
	for (size_t number = 1; rest; number++)
		parse_line(ksyms, strsep(&rest, "\n"), modules_only, number, &summary);
	return summary;
}

int kallsyms_read(struct ksyms *ksyms, const char *path, bool modules_only,
		  struct kallsyms_summary *summary)
{
	char *text = file_read(path, KALLSYMS_MAX_BYTES, NULL);

	if (!text)
		return errno;
	*summary = kallsyms_parse(ksyms, text, modules_only);
	return 0;
}

enum status kallsyms_read_given(struct ksyms *ksyms, const char *path,
				struct kallsyms_summary *summary)
{
	struct kallsyms_summary found = { 0 };
	int error = kallsyms_read(ksyms, path, false, &found);

	if (error)
		return fail_cannot("cannot read '%s': %s; check the path given to --kallsyms", path,
				   strerror(error));
	if (found.bad_line)
		return fail_cannot(
			"line %zu of '%s' is not 'ADDRESS TYPE NAME': give --kallsyms a copy of %s",
			found.bad_line, path, PROC_KALLSYMS);
	if (summary)
		*summary = found;
	return STATUS_OK;
}
