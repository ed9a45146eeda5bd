#include "util/top/screen.h"

#include "util/top/actions.h"
#include "util/top/details.h"
#include "util/top/frame.h"

/* On a low screen, the lines above give way to a heading and a row, and to the footer. */
#define LEAST_BODY 2

/* The lines that are in sight, out of `count`. */
struct sight {
	size_t first;
	size_t height;
	size_t count;
};

static struct sight scroll_to(size_t *scroll, size_t height, size_t count)
{
	*scroll = MIN(*scroll, count - MIN(count, height));
	return (struct sight){ *scroll, height, count };
}

static void draw_emptiness(struct page *page, const struct model *model)
{
	page_new_line(page);
	if (!model->is_file && !model_timeline(model)->last)
		page_put(page, STYLE_FAINT, "Waiting for the first interval.");
	else if ((!model->open.title && model->table->profile->entries.nr) ||
		 (*model->filter && model->table->profile->unsure.nr))
		page_put(page, STYLE_FAINT, "No row matches the filter: Esc clears it.");
	else if (model->table->profile->unsure.nr)
		page_put(page, STYLE_FAINT, "No certain lock contention, and some unsure sleeps.");
	else if (model_shows_whole_run(model))
		page_put(page, STYLE_FAINT, "No lock contention seen.");
	else
		page_put(page, STYLE_FAINT, "No waits in this interval: w shows the whole run.");
}

/* These follow the last row, so they are in sight only where there is room. */
static void draw_footnotes(struct page *page, const struct meta *meta)
{
	if (meta->idle.total) {
		page_new_line(page);
		page_put(page, STYLE_FAINT, "Left out as idle: %s",
			 text_of_time(meta->idle.total).text);
	}
	vec_for_each(note, &meta->notes)
		page_wrap(page, STYLE_FAINT, *note);
}

static struct sight draw_table(struct page *body, struct model *model, size_t height)
{
	bool is_main = !model->open.title;
	const struct top_table *table = is_main ? model->table : model->open.table;
	const struct history *history = is_main ? model_history(model) : NULL;
	size_t *scroll = is_main ? &model->scroll : &model->open.scroll;
	bool has_unsure = table->first_unsure < table->rows.nr && height > LEAST_BODY;
	struct sight sight;

	if (height >= LEAST_BODY) {
		table_draw_heading(body, table, history);
		height -= 1 + has_unsure;
	}
	if (is_main && model->cursor < *scroll)
		*scroll = model->cursor;
	else if (is_main && model->cursor >= *scroll + height)
		*scroll = model->cursor + 1 - height;
	sight = scroll_to(scroll, height, table->rows.nr);
	for (size_t i = sight.first; i < MIN(sight.count, sight.first + height); i++) {
		if (has_unsure && i == MAX(table->first_unsure, sight.first)) {
			page_new_line(body);
			page_put(body, STYLE_WARNING, UNSURE_HEADING);
		}
		table_draw_row(body, table, history, i, is_main && i == model->cursor);
	}
	/* They are below the last row in sight, and would otherwise go unnoticed. */
	if (has_unsure && table->first_unsure >= sight.first + height) {
		page_new_line(body);
		page_put(body, STYLE_WARNING, "Unsure sleeps outweigh these rows: End shows them.");
	}
	if (!sight.count)
		draw_emptiness(body, model);
	if (is_main)
		draw_footnotes(body, &model_profile(model)->meta);
	return sight;
}

static void draw_text(struct page *text, const struct model *model)
{
	const struct top_table *open = model->open.table;

	if (model->overlay == OVERLAY_HELP)
		actions_draw_help(text);
	else if (model->overlay == OVERLAY_BLOCKED)
		details_draw_blocked(text, model_profile(model));
	else if (model->overlay == OVERLAY_MESSAGES)
		details_draw_backlog(text, &model->messages);
	else if (model->overlay == OVERLAY_OUTPUT)
		details_draw_backlog(text, &model->output);
	else if (!open->rows.nr)
		draw_emptiness(text, model);
	else if (model->open.tab == TAB_STACKS)
		details_draw_stacks(text, open->rows.items[0].entry);
	else
		details_draw_histogram(text, &open->rows.items[0].entry->figures);
}

static struct sight draw_body(struct page *body, struct model *model, size_t height)
{
	size_t *scroll = model->overlay ? &model->overlay_scroll : &model->open.scroll;
	struct page text = { .width = body->width };
	struct sight sight;

	if (!model->overlay && (!model->open.title || model->open.tab >= NR_FIXED_TABS))
		return draw_table(body, model, height);
	draw_text(&text, model);
	sight = scroll_to(scroll, height, text.lines.nr);
	page_take(body, &text, sight.first, height);
	page_free(&text);
	return sight;
}

static void draw_header(struct page *header, const struct model *model)
{
	static const char *const titles[] = {
		[OVERLAY_HELP] = "Keys",
		[OVERLAY_BLOCKED] = "Who blocks whom",
		[OVERLAY_MESSAGES] = "Messages",
		[OVERLAY_OUTPUT] = "The command's output",
	};

	frame_draw_title(header, model);
	frame_draw_alerts(header, model);
	if (model->overlay) {
		page_new_line(header);
		page_left(header, STYLE_HEADING, header->width, titles[model->overlay]);
		return;
	}
	frame_draw_summary(header, model);
	frame_draw_tabs(header, model);
}

static char *position_text(const struct model *model, struct sight sight)
{
	char *text = NULL;

	if (*model->filter && !model->overlay && !model->open.title)
		return must_format("/%s: %zu of %zu", model->filter, sight.count,
				   model->table->profile->entries.nr + model->table->rows.nr -
					   model->table->first_unsure);
	if (sight.count > sight.height)
		text = must_format("%zu-%zu/%zu", sight.first + 1, sight.first + sight.height,
				   sight.count);
	return text ?: must_strdup("");
}

struct page screen_draw(struct model *model, size_t width, size_t height)
{
	struct page screen = { .width = width }, header = screen, body = screen;
	size_t footer = height > 1, above = height - footer, body_height;
	AUTO_FREE char *position = NULL;
	struct sight sight;

	draw_header(&header, model);
	body_height = above - MIN(header.lines.nr, above - MIN(above, LEAST_BODY));
	sight = draw_body(&body, model, body_height);
	model->body_height = sight.height;
	position = position_text(model, sight);

	page_take(&screen, &header, 0, above - body_height);
	page_take(&screen, &body, 0, body_height);
	if (footer)
		frame_draw_footer(&screen, model, position);
	page_free(&header);
	page_free(&body);
	return screen;
}
