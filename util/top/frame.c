#include "util/top/frame.h"

#include <inttypes.h>
#include <string.h>

static const char *span_name(const struct model *model)
{
	if (model->is_file)
		return "profile";
	return model->whole_run ? "whole run" : "last interval";
}

void frame_draw_title(struct page *page, const struct model *model)
{
	page_new_line(page);
	page_put(page, STYLE_STRONG, "lockstat top  ");
	if (model->paused)
		page_put(page, STYLE_WARNING, "PAUSED  ");
	if (model->has_ended)
		page_put(page, STYLE_WARNING, "ENDED  ");
	page_put(page, STYLE_PLAIN, "%s, %s", span_name(model),
		 text_of_time(model_profile(model)->meta.duration_ns).text);
	page_put(page, STYLE_FAINT, "  %s", model->source);
}

static void draw_open_row_name(struct page *page, const struct model *model)
{
	size_t width = MIN(page->width / 4, HISTORY_INTERVALS);
	const struct history *history = model_history(model);
	uint64_t values[HISTORY_INTERVALS];

	page_new_line(page);
	if (!history || page_columns(model->open.title) + width >= page->width) {
		page_put(page, STYLE_STRONG, "%s", model->open.title);
		return;
	}
	page_left(page, STYLE_STRONG, page->width - width, model->open.title);
	history_of(history, model->open.id, values, width);
	page_sparkline(page, STYLE_GRAPH, values, width);
}

void frame_draw_summary(struct page *page, const struct model *model)
{
	const struct profile *profile = model_profile(model);
	const struct profile *shown = model->open.entries ?: profile;
	bool is_unsure = model->open.entries && shown->unsure.nr;
	struct profile unsure = profile_of_unsure(shown);
	struct figures sum = profile_totals(is_unsure ? &unsure : shown);

	if (model->open.title)
		draw_open_row_name(page, model);
	page_new_line(page);
	page_put(page, STYLE_PLAIN, "%" PRIu64 " wait%s (%s/s), %s", sum.contended,
		 plural(sum.contended), text_of_rate(sum.contended, profile->meta.duration_ns).text,
		 text_of_time(sum.total).text);
	if (model->open.title)
		page_put(page, STYLE_PLAIN, " (%s)",
			 is_unsure ? "unsure" : text_of_share(sum.total, model->table->total).text);
	else
		page_put(page, STYLE_PLAIN, " in all");
	if (sum.unfinished)
		page_put(page, STYLE_WARNING, ", %" PRIu64 " still waiting", sum.unfinished);
	if (sum.contended)
		page_put(page, STYLE_PLAIN, ", p50 %s, max %s",
			 text_of_time(figures_percentile(&sum, 50)).text,
			 text_of_time(sum.max).text);
	figures_free(&sum);
}

static void draw_losses(struct page *page, const struct profile *profile)
{
	uint64_t lost = profile_lost_total(profile), missed = profile->lost[LOST_MISSED_EVENTS];
	const char *separator = "Lost in the run:";

	if (!lost && !missed)
		return;
	page_new_line(page);
	for (enum loss loss = 0; loss < LOST_MISSED_EVENTS; loss++) {
		if (!profile->lost[loss])
			continue;
		page_put(page, STYLE_WARNING, "%s %s %" PRIu64, separator, loss_name(loss),
			 profile->lost[loss]);
		separator = ",";
	}
	/* These are machine-wide, and may have had nothing to do with what is traced. */
	if (missed)
		page_put(page, STYLE_FAINT, "%sThe kernel skipped %" PRIu64 " lock event%s.",
			 lost ? ". " : "", missed, plural(missed));
}

void frame_draw_alerts(struct page *page, const struct model *model)
{
	const struct timeline *timeline = model_timeline(model);
	size_t threads = meta_deadlocked(&model_profile(model)->meta);

	if (threads) {
		page_new_line(page);
		page_put(page, STYLE_ALARM, "DEADLOCK of %zu thread%s: b shows who blocks whom",
			 threads, plural(threads));
	}
	/* The whole run's, since one interval's would be gone before they were read. */
	draw_losses(page, timeline->whole);
	if (timeline->is_folded && model->whole_run) {
		page_new_line(page);
		page_put(page, STYLE_WARNING,
			 "Folded: %" PRIu64 " wait%s of small rows, into " NAME_OTHER
			 "; a larger -M keeps more",
			 timeline->folded_waits, plural(timeline->folded_waits));
	}
}

void frame_draw_tabs(struct page *page, const struct model *model)
{
	const struct views *views = model->open.title ? &model->open.views : &model->views;
	size_t current = model->open.title ? model->open.tab : model->view;
	size_t first = current, needed = 0;
	struct strings names = { 0 };

	if (model->open.title) {
		strings_add(&names, "stacks");
		strings_add(&names, "histogram");
	}
	for (size_t i = 0; i < views->nr; i++)
		vec_push(&names, keys_text(&views->items[i]));
	/* Those on the left give way to the current one. */
	for (size_t i = MIN(current + 1, names.nr); i--;) {
		needed += strlen(names.items[i]) + strlen("[]");
		if (needed <= page->width)
			first = i;
	}
	page_new_line(page);
	for (size_t i = first; i < names.nr; i++)
		page_put(page, i == current ? STYLE_STRONG : STYLE_FAINT,
			 i == current ? "[%s]" : " %s ", names.items[i]);
	strings_free(&names);
}

/* The end of the text is what is being typed, so that is what stays in sight. */
static void draw_input(struct page *page, const char *text)
{
	while (*text && page_columns(text) >= page_room(page))
		text++;
	page_put(page, STYLE_PLAIN, "%s", text);
	page_put(page, STYLE_CHOSEN, " ");
}

static void draw_prompt(struct page *page, const struct model *model)
{
	if (model->prompt == PROMPT_FILTER) {
		page_put(page, STYLE_STRONG, "Filter: ");
		draw_input(page, model->filter);
	} else if (model->prompt == PROMPT_SAVE) {
		page_put(page, STYLE_STRONG, "Save the %s as: ", span_name(model));
		draw_input(page, model->path);
	} else {
		page_put(page, STYLE_WARNING, "Replace it (y/n)? There is already a '%s'",
			 model->path);
	}
}

static void draw_hints(struct page *page, const struct model *model, size_t spare)
{
	bool in_table = !model->overlay && !model->open.title;
	const struct {
		const char *key, *action;
		bool applies;
	} hints[] = {
		{ "?", "help", true },
		{ "q", "quit", true },
		{ "Esc", "back", !in_table },
		{ "Enter", "open", in_table },
		{ "Tab", "view", !model->overlay },
		{ "s", "sort", in_table },
		{ "/", "filter", in_table },
		{ "w", model->whole_run ? "interval" : "whole run", !model->is_file },
		{ "p", model->paused ? "resume" : "pause", !model->is_file && !model->has_ended },
		{ "S", "save", true },
	};

	array_for_each(hint, hints) {
		if (!hint->applies)
			continue;
		if (strlen(hint->key) + strlen(hint->action) + strlen("   ") + spare >
		    page_room(page))
			return;
		page_put(page, STYLE_STRONG, "%s", hint->key);
		page_put(page, STYLE_FAINT, " %s  ", hint->action);
	}
}

void frame_draw_footer(struct page *page, const struct model *model, const char *position)
{
	uint64_t unseen = model->messages.count - model->messages_seen;

	page_new_line(page);
	if (model->prompt) {
		draw_prompt(page, model);
	} else if (unseen) {
		const char *message = backlog_line(&model->messages, model->messages.count - 1);

		if (unseen > 1 || page_columns(message) > page->width)
			page_put(page, STYLE_STRONG, "(m for more) ");
		page_put(page, STYLE_WARNING, "%s", message);
	} else {
		draw_hints(page, model, page_columns(position));
		page_right(page, STYLE_PLAIN, page_room(page), position);
	}
}
