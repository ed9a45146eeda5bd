#include "util/top/model.h"

#include "util/profile/combine/regroup.h"

struct model *model_new(void)
{
	struct model *model = must_alloc(1, sizeof(*model));

	model->sort = table_default_sort;
	model->limit = SIZE_MAX;
	return model;
}

void model_start(struct model *model, const char *source, struct profile *profile,
		 const struct keys *first)
{
	model->source = text_escaped(source);
	model->views = views_for(&profile->keys, first);
	model->timeline =
		must_copy(&(struct timeline){ .whole = profile }, sizeof(struct timeline));
	model_refresh(model);
}

void model_free(struct model *model)
{
	model_close_row(model);
	table_free(model->table);
	timeline_free(model->timeline);
	timeline_free(model->paused);
	free(model->source);
	free(model);
}

void model_add(struct model *model, struct profile *interval)
{
	timeline_add(model->timeline, interval, &model->views, model->limit);
	if (!model->paused)
		model_refresh(model);
}

void model_end(struct model *model)
{
	model->has_ended = true;
	if (model->paused)
		return;
	model->whole_run = true;
	model_refresh(model);
}

const struct timeline *model_timeline(const struct model *model)
{
	return model->paused ?: model->timeline;
}

bool model_shows_whole_run(const struct model *model)
{
	return model->whole_run || model->is_file;
}

const struct profile *model_profile(const struct model *model)
{
	const struct timeline *timeline = model_timeline(model);

	return model_shows_whole_run(model) || !timeline->last ? timeline->whole : timeline->last;
}

const struct history *model_history(const struct model *model)
{
	return model->is_file ? NULL : &model_timeline(model)->histories[model->view];
}

static void refresh_open_row(struct model *model)
{
	const struct keys *keys = &model->views.items[model->view];
	struct open_row *open = &model->open;

	profile_free(open->entries);
	table_free(open->table);
	open->entries = profile_select_row(model_profile(model), keys, open->id);
	if (open->tab >= NR_FIXED_TABS)
		keys = &open->views.items[open->tab - NR_FIXED_TABS];
	open->table = table_new(open->entries, keys, model->sort, "");
}

void model_refresh(struct model *model)
{
	struct top_table *old = model->table;
	struct top_table *table = table_new(model_profile(model), &model->views.items[model->view],
					    model->sort, model->filter);

	if (model->cursor_follows && old && model->cursor < old->rows.nr) {
		uint64_t id = old->rows.items[model->cursor].id;

		vec_for_each(row, &table->rows)
			if (row->id == id)
				model->cursor = (size_t)(row - table->rows.items);
	}
	model->cursor = MIN(model->cursor, (table->rows.nr ?: 1) - 1);
	model->table = table;
	table_free(old);
	if (model->open.title)
		refresh_open_row(model);
}

void model_toggle_pause(struct model *model)
{
	struct timeline *copy = model->paused ? NULL : timeline_copy(model->timeline);

	timeline_free(model->paused);
	model->paused = copy;
	model_refresh(model);
}

void model_open_row(struct model *model)
{
	struct open_row *open = &model->open;
	const struct table_row *row;

	if (open->title || !model->table->rows.nr)
		return;
	row = &model->table->rows.items[model->cursor];
	*open = (struct open_row){ .title = table_row_title(row), .id = row->id };
	for (size_t i = 0; i < model->views.nr; i++) {
		const struct keys *view = &model->views.items[i];

		if (view->nr == 1 && !keys_have(&model->views.items[model->view], view->items[0]))
			open->views.items[open->views.nr++] = *view;
	}
	model->cursor_follows = true;
	refresh_open_row(model);
}

void model_close_row(struct model *model)
{
	free(model->open.title);
	profile_free(model->open.entries);
	table_free(model->open.table);
	model->open = (struct open_row){ 0 };
}
