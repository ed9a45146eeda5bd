/*
 * Lines of styled text that fit a width: what the screen should show, without a terminal. Widths
 * are those of the locale's LC_CTYPE. A page owns its text.
 */
#ifndef UTIL_TOP_PAGE_H
#define UTIL_TOP_PAGE_H

#include "util/base/vec.h"

enum style {
	STYLE_PLAIN,
	STYLE_STRONG,
	STYLE_FAINT,
	STYLE_HEADING,
	STYLE_CHOSEN,
	STYLE_GRAPH,
	STYLE_WARNING,
	STYLE_ALARM,
	NR_STYLES,
};

struct page_span {
	char *text;
	enum style style;
};

struct page_line {
	VEC(struct page_span) spans;
	size_t used; /* columns */
};

struct page {
	size_t width;
	VEC(struct page_line) lines;
};

/* Starts the line that the calls below add to. They cut off what does not fit. */
void page_new_line(struct page *page);
void page_put(struct page *page, enum style style, const char *format, ...) PRINTF_LIKE(3);
/* Text that is padded or cut to exactly that many columns. */
void page_left(struct page *page, enum style style, size_t width, const char *text);
void page_right(struct page *page, enum style style, size_t width, const char *text);
void page_fill(struct page *page, enum style style);
/* The columns that the line has left. */
size_t page_room(const struct page *page);

/* A bar of that part of `width` columns, and a graph of one column for each value. */
void page_bar(struct page *page, enum style style, size_t width, double part);
void page_sparkline(struct page *page, enum style style, const uint64_t *values, size_t nr);

/* Adds as many lines as the text takes, breaking it at newlines, and at spaces where it must. */
void page_wrap(struct page *page, enum style style, const char *text);
/* Moves `count` lines over from another page, and adds empty ones if that has too few. */
void page_take(struct page *page, struct page *from, size_t first, size_t count);
void page_free(struct page *page);

/* The columns that text takes on a page, where what the locale cannot show becomes \xNN. */
size_t page_columns(const char *text);

#endif
