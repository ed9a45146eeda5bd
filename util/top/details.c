#include "util/top/details.h"

#include <inttypes.h>

#include "util/report/blocked.h"
#include "util/top/table.h"

/* The text is made anew for every key, and nobody scrolls further. */
#define MAX_STACKS  200
#define TIME_WIDTH  9
#define COUNT_WIDTH 9

void details_draw_stacks(struct page *page, const struct entry *row)
{
	AUTO_FREE char *holds = row->figures.holds && row->labels[KEY_HOLDER].name ?
					holds_text(&row->figures) :
					NULL;

	if (holds) {
		page_wrap(page, STYLE_STRONG, holds);
		page_new_line(page);
	}
	if (!row->stacks.nr)
		page_wrap(page, STYLE_PLAIN,
			  "The profile has no stacks: record it with -a caller.");
	for (size_t i = 0; i < MIN(row->stacks.nr, MAX_STACKS); i++) {
		const struct figures *figures = &row->stacks.items[i]->figures;
		AUTO_FREE char *frames = stack_cell(row->stacks.items[i]->stack, "\n  ");
		AUTO_FREE char *indented = must_format("  %s", frames);

		if (i)
			page_new_line(page);
		page_new_line(page);
		page_put(page, STYLE_STRONG, "%s: %" PRIu64 " wait%s, %s",
			 text_of_share(figures->total, row->figures.total).text, figures->contended,
			 plural(figures->contended), text_of_time(figures->total).text);
		if (figures->unfinished)
			page_put(page, STYLE_WARNING, ", %" PRIu64 " open", figures->unfinished);
		page_wrap(page, STYLE_PLAIN, indented);
	}
	if (row->stacks.nr > MAX_STACKS) {
		page_new_line(page);
		page_put(page, STYLE_FAINT, "and %zu more stacks, which S saves",
			 row->stacks.nr - MAX_STACKS);
	}
}

void details_draw_histogram(struct page *page, const struct figures *figures)
{
	struct doublings doublings = figures_doublings(figures);

	if (doublings.first > doublings.last)
		page_wrap(page, STYLE_PLAIN, "None of these waits has ended yet.");
	for (int i = doublings.first; i <= doublings.last; i++) {
		page_new_line(page);
		page_right(page, STYLE_PLAIN, TIME_WIDTH,
			   text_of_time(i ? UINT64_C(1) << i : 0).text);
		page_put(page, STYLE_FAINT, " to ");
		page_right(page, STYLE_PLAIN, TIME_WIDTH, text_of_time(UINT64_C(2) << i).text);
		page_put(page, STYLE_PLAIN, " %*" PRIu64 " ", COUNT_WIDTH, doublings.counts[i]);
		page_bar(page, STYLE_GRAPH, page_room(page),
			 (double)doublings.counts[i] / (double)doublings.highest);
	}
}

void details_draw_blocked(struct page *page, const struct profile *profile)
{
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *stream = must(open_memstream(&text, &size));

	blocked_print(stream, &profile->meta);
	must_close_memory(stream);
	if (size)
		page_wrap(page, STYLE_PLAIN, text + (*text == '\n'));
	else if (keys_have(&profile->keys, KEY_OWNER))
		page_wrap(page, STYLE_PLAIN, "Nothing is blocked.");
	else
		page_wrap(page, STYLE_PLAIN, "The profile has no owners: record it with -a owner.");
}

void details_draw_backlog(struct page *page, const struct backlog *backlog)
{
	uint64_t first = backlog_first(backlog);

	if (!backlog->count)
		page_wrap(page, STYLE_PLAIN, "Nothing so far.");
	if (first) {
		page_new_line(page);
		page_put(page, STYLE_FAINT, "%" PRIu64 " earlier line%s dropped", first,
			 plural(first));
	}
	for (uint64_t i = first; i < backlog->count; i++) {
		AUTO_FREE char *line = text_escaped(backlog_line(backlog, i));

		page_wrap(page, STYLE_PLAIN, line);
	}
}
