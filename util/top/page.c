#include "util/top/page.h"

#include <langinfo.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "util/base/text.h"

#define EIGHTHS	    8
#define WRAP_INDENT 4

static bool has_unicode(void)
{
	return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

/* Returns the bytes of the first character, or 0 if the terminal cannot show it. */
static size_t next_character(const char *text, size_t *columns)
{
	mbstate_t state = { 0 };
	wchar_t character;
	size_t length;

	*columns = 1;
	if (!(*text & 0x80))
		return *text >= ' ' && *text != 0x7f;
	/* Names are UTF-8, so any other encoding would show them as something else. */
	if (!has_unicode())
		return 0;
	length = mbrtowc(&character, text, strnlen(text, MB_CUR_MAX), &state);
	if (length > MB_CUR_MAX || wcwidth(character) < 0)
		return 0;
	*columns = (size_t)wcwidth(character);
	return length;
}

/* Goes through as much text as fits, and copies it to `out` unless that is NULL. */
static size_t fit(const char **text, size_t width, char *out)
{
	size_t used = 0;

	while (**text) {
		size_t columns, length = next_character(*text, &columns);

		if (!length)
			columns = ESCAPE_LENGTH;
		if (columns > width - used)
			break;
		if (out && length)
			out = mempcpy(out, *text, length);
		else if (out)
			out += snprintf(out, ESCAPE_LENGTH + 1, "\\x%02x", (unsigned char)**text);
		used += columns;
		*text += length ?: 1;
	}
	return used;
}

size_t page_columns(const char *text)
{
	return fit(&text, SIZE_MAX, NULL);
}

void page_new_line(struct page *page)
{
	vec_push(&page->lines, (struct page_line){ 0 });
}

size_t page_room(const struct page *page)
{
	return page->width - page->lines.items[page->lines.nr - 1].used;
}

static size_t add_span(struct page *page, enum style style, size_t width, const char *text)
{
	struct page_line *line = &page->lines.items[page->lines.nr - 1];
	char *shown = must_alloc(strlen(text) + 1, ESCAPE_LENGTH);
	size_t used = fit(&text, width, shown);

	vec_push(&line->spans, (struct page_span){ shown, style });
	line->used += used;
	return used;
}

/* Marks where it cuts the text. Returns the columns taken. */
static size_t add_text(struct page *page, enum style style, size_t width, const char *text)
{
	size_t used;

	width = MIN(width, page_room(page));
	if (!width)
		return 0;
	if (page_columns(text) <= width)
		return add_span(page, style, width, text);
	used = add_span(page, style, width - 1, text);
	return used + add_span(page, style, 1, has_unicode() ? "…" : "~");
}

static void add_spaces(struct page *page, enum style style, size_t count)
{
	AUTO_FREE char *spaces = must_format("%*s", (int)MIN(count, page_room(page)), "");

	add_text(page, style, count, spaces);
}

void page_put(struct page *page, enum style style, const char *format, ...)
{
	AUTO_FREE char *text = NULL;
	va_list args;

	va_start(args, format);
	text = must_vformat(format, args);
	va_end(args);
	add_text(page, style, SIZE_MAX, text);
}

void page_left(struct page *page, enum style style, size_t width, const char *text)
{
	add_spaces(page, style, width - add_text(page, style, width, text));
}

void page_right(struct page *page, enum style style, size_t width, const char *text)
{
	size_t columns = MIN(page_columns(text), width);

	add_spaces(page, style, width - columns);
	page_left(page, style, columns, text);
}

void page_fill(struct page *page, enum style style)
{
	add_spaces(page, style, page_room(page));
}

void page_bar(struct page *page, enum style style, size_t width, double part)
{
	static const char *const blocks[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	size_t eighths = (size_t)ceil(MIN(part, 1) * (double)(width * EIGHTHS));
	AUTO_FREE char *bar = NULL;

	for (; eighths; eighths -= MIN(eighths, EIGHTHS))
		text_append(&bar, "", has_unicode() ? blocks[MIN(eighths, EIGHTHS)] : "#");
	page_left(page, style, width, bar ?: "");
}

void page_sparkline(struct page *page, enum style style, const uint64_t *values, size_t nr)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const plain[] = { " ", "_", ".", ":", "-", "=", "+", "*", "#" };
	AUTO_FREE char *graph = NULL;
	uint64_t highest = 1;

	for (size_t i = 0; i < nr; i++)
		highest = MAX(highest, values[i]);
	/* Rounding up keeps the blank for intervals with no waits at all. */
	for (size_t i = 0; i < nr; i++) {
		size_t level = (size_t)ceil((double)values[i] / (double)highest * EIGHTHS);

		text_append(&graph, "", has_unicode() ? blocks[level] : plain[level]);
	}
	page_left(page, style, nr, graph ?: "");
}

static void wrap_line(struct page *page, enum style style, const char *text)
{
	size_t indent = 0;

	do {
		const char *end = text, *space;
		AUTO_FREE char *part = NULL;

		page_new_line(page);
		add_spaces(page, style, indent);
		fit(&end, page_room(page), NULL);
		space = memrchr(text, ' ', (size_t)(end - text));
		if (*end && *end != ' ' && space && space > text + strspn(text, " "))
			end = space;
		/* The page is narrower than one character. */
		if (end == text)
			return;
		part = must(strndup(text, (size_t)(end - text)));
		add_text(page, style, SIZE_MAX, part);
		text = end + strspn(end, " ");
		indent = WRAP_INDENT;
	} while (*text);
}

void page_wrap(struct page *page, enum style style, const char *text)
{
	AUTO_FREE char *copy = must_strdup(text);

	for (char *rest = copy; rest;)
		wrap_line(page, style, strsep(&rest, "\n"));
}

void page_take(struct page *page, struct page *from, size_t first, size_t count)
{
	for (size_t i = first; i < first + count; i++) {
		if (i < from->lines.nr) {
			vec_push(&page->lines, from->lines.items[i]);
			from->lines.items[i] = (struct page_line){ 0 };
		} else {
			page_new_line(page);
		}
	}
}

void page_free(struct page *page)
{
	vec_for_each(line, &page->lines) {
		vec_for_each(span, &line->spans)
			free(span->text);
		vec_free(&line->spans);
	}
	vec_free(&page->lines);
}
