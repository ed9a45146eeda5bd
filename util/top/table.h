/* A profile regrouped, sorted and filtered for the screen. It owns all that it points to. */
#ifndef UTIL_TOP_TABLE_H
#define UTIL_TOP_TABLE_H

#include "util/base/text.h"
#include "util/report/columns.h"
#include "util/top/history.h"
#include "util/top/page.h"

struct table_row {
	const struct entry *entry;
	uint64_t id;	      /* from profile_row_id() */
	struct strings names; /* one for each of the table's columns */
};

struct top_table {
	struct profile *profile;
	struct columns columns;
	size_t widths[MAX_COLUMNS];
	VEC(struct table_row) rows; /* those that pass the filter */
	size_t first_unsure;	    /* the rows from this one on are the first few unsure ones */
	uint64_t total;		    /* what shares are of: the wait time of all the rows */
	uint64_t duration;
	size_t sort;
};

/* The figures to sort by are numbered from the left. */
extern const size_t table_nr_sorts, table_default_sort;

/* Keeps the rows that have the filter in one of their names, in either case. */
struct top_table *table_new(const struct profile *source, const struct keys *keys, size_t sort,
			    const char *filter);
void table_free(struct top_table *table);
/* What a row is, in one line, for the caller to free. */
char *table_row_title(const struct table_row *row);

/* Each adds one line. With no history there is no sparkline. */
void table_draw_heading(struct page *page, const struct top_table *table,
			const struct history *history);
void table_draw_row(struct page *page, const struct top_table *table, const struct history *history,
		    size_t index, bool chosen);

/* "12.3k" and "45.6%". */
struct short_text text_of_rate(uint64_t count, uint64_t duration);
struct short_text text_of_share(uint64_t part, uint64_t total);

#endif
