#include "util/top/actions.h"

#include <string.h>

#include "util/top/save.h"

#define HELP_KEYS_WIDTH 19
#define FAR		INT32_MAX

/* Drawing knows how long a text is, and brings its position back within that. */
static void move_by(struct model *model, int lines)
{
	size_t *position = &model->cursor;

	if (model->overlay)
		position = &model->overlay_scroll;
	else if (model->open.title)
		position = &model->open.scroll;
	if (lines < 0)
		*position -= MIN(*position, (size_t)-lines);
	else
		*position += (size_t)lines;
	if (position == &model->cursor) {
		model->cursor = MIN(model->cursor, (model->table->rows.nr ?: 1) - 1);
		model->cursor_follows = model->cursor;
	}
}

static void move_by_page(struct model *model, int pages)
{
	move_by(model, pages * (int)(model->body_height ?: 1));
}

static size_t step(size_t position, int by, size_t count)
{
	return (position + (by < 0 ? count - 1 : 1)) % count;
}

static void start_at_top(struct model *model)
{
	model->cursor = 0;
	model->cursor_follows = false;
	model_refresh(model);
}

static void pick_tab(struct model *model, size_t tab)
{
	model->overlay = OVERLAY_NONE;
	if (model->open.title && tab < NR_FIXED_TABS + model->open.views.nr) {
		model->open.tab = tab;
		model->open.scroll = 0;
		model_refresh(model);
	} else if (!model->open.title && tab < model->views.nr) {
		model->view = tab;
		start_at_top(model);
	}
}

static void change_tab(struct model *model, int by)
{
	if (model->open.title)
		pick_tab(model, step(model->open.tab, by, NR_FIXED_TABS + model->open.views.nr));
	else
		pick_tab(model, step(model->view, by, model->views.nr));
}

static void change_sort(struct model *model, int by)
{
	model->sort = step(model->sort, by, table_nr_sorts);
	if (model->open.title)
		model_refresh(model);
	else
		start_at_top(model);
}

static void toggle_overlay(struct model *model, int overlay)
{
	bool is_log = overlay == OVERLAY_MESSAGES || overlay == OVERLAY_OUTPUT;

	model->overlay = (int)model->overlay == overlay ? OVERLAY_NONE : (enum overlay)overlay;
	model->overlay_scroll = is_log ? FAR : 0;
}

#define ACTION(name) static void name(struct model *model, int unused UNUSED)

ACTION(open_row)
{
	if (!model->overlay)
		model_open_row(model);
}

ACTION(go_back)
{
	if (model->overlay) {
		model->overlay = OVERLAY_NONE;
	} else if (model->open.title) {
		model_close_row(model);
	} else {
		model->filter[0] = '\0';
		model_refresh(model);
	}
}

ACTION(ask_for_filter)
{
	model->overlay = OVERLAY_NONE;
	model_close_row(model);
	model->prompt = PROMPT_FILTER;
}

ACTION(ask_for_path)
{
	save_suggest_path(model);
	model->prompt = PROMPT_SAVE;
}

ACTION(toggle_pause)
{
	if (model->paused || !(model->is_file || model->has_ended))
		model_toggle_pause(model);
}

ACTION(toggle_span)
{
	model->whole_run = !model->whole_run;
	model_refresh(model);
}

ACTION(quit)
{
	model->wants_quit = true;
}

static const struct binding {
	int presses[3];
	int argument;
	void (*act)(struct model *model, int argument);
	const char *keys; /* NULL if the help has it with the one before */
	const char *help;
} bindings[] = {
	{ { PRESS_UP, 'k' }, -1, move_by, "Up Down k j", "move; also PgUp, PgDn, Home and End" },
	{ { PRESS_DOWN, 'j' }, 1, move_by, NULL, NULL },
	{ { PRESS_PAGE_UP }, -1, move_by_page, NULL, NULL },
	{ { PRESS_PAGE_DOWN }, 1, move_by_page, NULL, NULL },
	{ { PRESS_HOME, 'g' }, -FAR, move_by, NULL, NULL },
	{ { PRESS_END, 'G' }, FAR, move_by, NULL, NULL },
	{ { PRESS_RIGHT, PRESS_TAB, 'a' },
	  1,
	  change_tab,
	  "Left Right Tab 1-9",
	  "change what a row is, or an open row's tab" },
	{ { PRESS_LEFT, PRESS_BACK_TAB, 'A' }, -1, change_tab, NULL, NULL },
	{ { '>', 's' }, 1, change_sort, "< > s", "sort by another column, which is marked *" },
	{ { '<' }, -1, change_sort, NULL, NULL },
	{ { PRESS_ENTER }, 0, open_row, "Enter", "open a row: stacks, histogram, locks, owners" },
	{ { PRESS_ESCAPE, PRESS_BACKSPACE }, 0, go_back, "Esc", "go back, or clear the filter" },
	{ { '/' }, 0, ask_for_filter, "/", "show only the rows with some text" },
	{ { 'w' }, 0, toggle_span, "w", "the whole run, or the last interval" },
	{ { ' ', 'p' }, 0, toggle_pause, "Space p", "pause the screen; tracing goes on" },
	{ { 'S' }, 0, ask_for_path, "S", "save the run or interval shown, as a profile" },
	{ { 'b' }, OVERLAY_BLOCKED, toggle_overlay, "b", "who blocks whom, and deadlocks" },
	{ { 'm' }, OVERLAY_MESSAGES, toggle_overlay, "m", "lockstat's messages" },
	{ { 'o' }, OVERLAY_OUTPUT, toggle_overlay, "o", "the command's output" },
	{ { '?', 'h' }, OVERLAY_HELP, toggle_overlay, "? h", "this help" },
	{ { 'q' }, 0, quit, "q", "quit" },
};

void actions_draw_help(struct page *page)
{
	array_for_each(binding, bindings) {
		if (!binding->keys)
			continue;
		page_new_line(page);
		page_left(page, STYLE_STRONG, HELP_KEYS_WIDTH, binding->keys);
		page_put(page, STYLE_PLAIN, " %s", binding->help);
	}
	page_wrap(page, STYLE_PLAIN,
		  "\nshare is a row's part of all the wait time.\n"
		  "trend is its wait time in each of the latest intervals, to its own scale.\n"
		  "! marks a row with waits that are still open.");
}

static void edit(char text[INPUT_BYTES], int press)
{
	size_t length = strlen(text);

	if (press == PRESS_CLEAR) {
		length = 0;
	} else if (press == PRESS_BACKSPACE) {
		/* A character of UTF-8 goes whole. */
		while (length && (text[--length] & 0xc0) == 0x80)
			;
	} else if (press >= ' ' && press <= UINT8_MAX && length + 1 < INPUT_BYTES) {
		text[length++] = (char)press;
	}
	text[length] = '\0';
}

static void answer_prompt(struct model *model, int press)
{
	enum prompt prompt = model->prompt;

	if (press == PRESS_ENTER || press == PRESS_ESCAPE || prompt == PROMPT_REPLACE)
		model->prompt = PROMPT_NONE;
	if (prompt == PROMPT_FILTER) {
		edit(model->filter, press == PRESS_ESCAPE ? PRESS_CLEAR : press);
		start_at_top(model);
	} else if (prompt == PROMPT_SAVE) {
		edit(model->path, press);
		if (press == PRESS_ENTER && *model->path && !save_shown(model, false))
			model->prompt = PROMPT_REPLACE;
	} else if (press == 'y') {
		save_shown(model, true);
	}
}

void actions_press(struct model *model, int press)
{
	model->messages_seen = model->messages.count;
	if (model->prompt) {
		answer_prompt(model, press);
		return;
	}
	if (press >= '1' && press <= '9')
		pick_tab(model, (size_t)(press - '1'));
	array_for_each(binding, bindings)
		array_for_each(bound, binding->presses)
			if (press && *bound == press)
				binding->act(model, binding->argument);
}
