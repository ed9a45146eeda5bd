#include "util/symbol/kallsyms.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "util/base/macros.h"
#include "util/base/parse.h"
#include "util/base/text.h"

#define KALLSYMS_MAX_BYTES (512 * MIB)
/* The file is read a piece at a time, as little of its text is kept. No true line is this long. */
#define PIECE_BYTES (64 * KIB)

struct parser {
	struct ksyms *ksyms;
	bool modules_only;
	size_t lines;
	struct kallsyms_summary summary;
};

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

static void parse_line(struct parser *parser, char *line)
{
	struct kallsyms_summary *summary = &parser->summary;
	const char *address, *type, *module;
	struct ksym symbol = { 0 };

	if (!parser->lines++ && text_starts_with(line, UTF8_BOM))
		line += strlen(UTF8_BOM);
	address = next_word(&line);
	type = next_word(&line);
	symbol.name = next_word(&line);
	module = next_word(&line);
	if (!*address)
		return;
	if (!parse_hex(address, &symbol.start) || !*symbol.name || type[1] ||
	    (*module && *module != '[')) {
		summary->bad_line = summary->bad_line ?: parser->lines;
		return;
	}
	summary->symbols++;
	/* Absolute symbols are not addresses, and local labels would split their function. */
	if (!symbol.start || strchr("aAU", *type) || strchr(".$", *symbol.name) ||
	    (parser->modules_only && !*module))
		return;
	symbol.module = *module ? module : NULL;
	symbol.is_code = strchr("tTwW", *type);
	symbol.is_global = isupper((unsigned char)*type) && *type != 'W';
	ksyms_add(parser->ksyms, symbol);
}

/* Returns what follows the last whole line. */
static char *parse_lines(struct parser *parser, char *text, size_t size)
{
	const char *limit = text + size;

	for (char *end; (end = memchr(text, '\n', (size_t)(limit - text))); text = end + 1) {
		*end = '\0';
		parse_line(parser, text);
	}
	return text;
}

/* Returns an errno value. */
static int parse_file(struct parser *parser, int fd)
{
	AUTO_FREE char *piece = must_alloc(PIECE_BYTES + 1, 1);
	size_t used = 0, total = 0;

	for (ssize_t got;
	     used < PIECE_BYTES && (got = read(fd, piece + used, PIECE_BYTES - used));) {
		const char *rest;

		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0 || (total += (size_t)got) > KALLSYMS_MAX_BYTES)
			return got < 0 ? errno : EFBIG;
		used += (size_t)got;
		rest = parse_lines(parser, piece, used);
		used -= (size_t)(rest - piece);
		memmove(piece, rest, used);
	}
	piece[used] = '\0';
	if (used < PIECE_BYTES)
		parse_line(parser, piece);
	else
		parser->summary.bad_line = parser->summary.bad_line ?: parser->lines + 1;
	return 0;
}

int kallsyms_read(struct ksyms *ksyms, const char *path, bool modules_only,
		  struct kallsyms_summary *summary)
{
	struct parser parser = { .ksyms = ksyms, .modules_only = modules_only };
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY), error;

	if (fd < 0)
		return errno;
	error = parse_file(&parser, fd);
	close(fd);
	*summary = parser.summary;
	return error;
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
