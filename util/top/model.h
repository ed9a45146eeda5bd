/*
 * The state of `lockstat top`: the run so far, and what the user is looking at. Nothing here or in
 * the files that draw it and act on keys knows of a terminal. The model owns what it points to.
 */
#ifndef UTIL_TOP_MODEL_H
#define UTIL_TOP_MODEL_H

#include "util/top/backlog.h"
#include "util/top/table.h"
#include "util/top/timeline.h"

#define INPUT_BYTES 256

/* What is shown over the table, or over the open row. */
enum overlay {
	OVERLAY_NONE,
	OVERLAY_HELP,
	OVERLAY_BLOCKED,
	OVERLAY_MESSAGES,
	OVERLAY_OUTPUT,
};

enum prompt {
	PROMPT_NONE,
	PROMPT_FILTER,
	PROMPT_SAVE,
	PROMPT_REPLACE,
};

/* An open row's first tabs. The views that break it down follow them. */
enum {
	TAB_STACKS,
	TAB_HISTOGRAM,
	NR_FIXED_TABS,
};

struct open_row {
	char *title; /* NULL if no row is open */
	uint64_t id;
	struct views views;
	size_t tab;
	size_t scroll;
	struct profile *entries; /* its part of the profile, by every key */
	struct top_table *table; /* those by the tab's view, or as one row for a fixed tab */
};

struct model {
	char *source; /* a file's name, or what is traced */
	size_t limit; /* of the whole run's rows and stacks */
	struct timeline *timeline;
	struct timeline *paused; /* a copy that stands still, or NULL */
	struct backlog messages;
	struct backlog output; /* the command's */

	struct views views;
	size_t view;
	size_t sort;
	char filter[INPUT_BYTES];
	struct top_table *table;
	size_t cursor;
	size_t scroll;
	size_t body_height; /* as last drawn */
	struct open_row open;

	enum overlay overlay;
	size_t overlay_scroll;
	enum prompt prompt;
	char path[INPUT_BYTES];
	uint64_t messages_seen;

	bool is_file;
	bool has_ended;
	bool whole_run;
	bool cursor_follows; /* it keeps to its row as the order changes */
	bool wants_quit;
};

/* It can take messages at once, and the rest after model_start(). */
struct model *model_new(void);
/*
 * Takes over the profile, which is a file's, or an empty one for model_add() to add to. `first` is
 * the view to start with, if it has keys.
 */
void model_start(struct model *model, const char *source, struct profile *profile,
		 const struct keys *first);
void model_free(struct model *model);
/* Takes over the interval. */
void model_add(struct model *model, struct profile *interval);
/* Turns to the whole run, since no more intervals will come. */
void model_end(struct model *model);

const struct timeline *model_timeline(const struct model *model);
/* The last interval or the whole run, by every key. */
const struct profile *model_profile(const struct model *model);
bool model_shows_whole_run(const struct model *model);
/* The current view's, or NULL for a file. */
const struct history *model_history(const struct model *model);

/* Makes the tables anew, after a change to what they are made from. */
void model_refresh(struct model *model);
void model_toggle_pause(struct model *model);
void model_open_row(struct model *model);
void model_close_row(struct model *model);

#endif
