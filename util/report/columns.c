#include "util/report/columns.h"

#include <inttypes.h>
#include <string.h>

#include "util/base/text.h"
#include "util/profile/plain_name.h"
#include "util/report/paths.h"
#include "util/runtime/user_stack.h"

/* A class and its method mostly fit in this many characters. */
#define ROOMY_NAME 40

static char *absent(enum layout layout)
{
	return must_strdup(layout == LAYOUT_TEXT ? "-" : "");
}

static char *id_cell(int32_t id, enum layout layout)
{
	return id == NO_ID ? absent(layout) : must_strdup(text_of_count((uint64_t)id).text);
}

/* CSV has columns for where the code is. A kernel module, in brackets, is left out as in perf. */
static char *code_cell(const struct label *label, enum layout layout)
{
	bool is_module = label->dso && label->dso[0] == '[';

	return code_text(label->name, layout == LAYOUT_CSV || is_module ? NULL : label->dso,
			 label->file, label->line, false);
}

static char *typed_lock_cell(const struct entry *entry)
{
	const char *name = entry_lock_name(entry);

	return must_format("%s%s(%s)", name ?: "", name ? " " : "", entry_kind_name(entry));
}

char *column_cell(const struct column *column, const struct entry *entry, enum layout layout)
{
	const struct label *label = &entry->labels[column->key];

	switch (column->cell) {
	case CELL_NAME:
		return key_is_code(column->key) ? code_cell(label, layout) :
						  must_strdup(label->name ?: "");
	case CELL_DSO:
		return must_strdup(label->dso ?: "");
	case CELL_FILE:
		return must_strdup(label->file ?: "");
	case CELL_LINE:
		return label->file ? must_format("%u", label->line) : absent(layout);
	case CELL_TID:
		return id_cell(column->key == KEY_OWNER ? entry->owner_tid : entry->tid, layout);
	case CELL_PID:
		return id_cell(entry->pid, layout);
	case CELL_ADDRESS:
		return entry->addr ? must_format("%s%016" PRIx64, layout == LAYOUT_CSV ? "0x" : "",
						 entry->addr) :
				     absent(layout);
	case CELL_LOCK:
		return must_strdup(entry_lock_name(entry) ?: "");
	case CELL_TYPED_LOCK:
		return typed_lock_cell(entry);
	case CELL_KIND:
		return must_strdup(entry->kind ?: "");
	case CELL_VIA:
		return must_strdup(entry->via ?: "");
	case CELL_TYPE:
		break;
	}
	return must_strdup(layout == LAYOUT_TEXT ? entry_kind_name(entry) : entry_type_name(entry));
}

/* A file loses its folders first, and its name only when the function's would be cut short. */
static char *fitted_code_cell(const struct label *label, size_t width)
{
	const char *file = label->file ? basename(label->file) : NULL;
	AUTO_FREE char *place = code_text("", basename(label->dso), file, label->line, false);
	size_t room = width - MIN(width, text_width(place));
	AUTO_FREE char *name = name_fitted(label->name, room);

	if (text_width(name) <= room && (room >= ROOMY_NAME || strcmp(name, label->name) == 0))
		return must_format("%s%s", name, place);
	return name_fitted(label->name, width);
}

char *column_cell_within(const struct column *column, const struct entry *entry, size_t width)
{
	const struct label *label = &entry->labels[column->key];
	AUTO_FREE char *whole = column_cell(column, entry, LAYOUT_TEXT), *name = NULL;
	const char *lock = entry_lock_name(entry), *at = lock ? strchr(lock, '@') : NULL;
	size_t prefix = entry->derived && at ? (size_t)(at + 1 - lock) : 0, rest;

	if (text_width(whole) <= width || !column_can_shrink(column) ||
	    !(entry->types & TYPES_USER || label->dso))
		return must_strdup(whole);
	if (key_is_code(column->key))
		return label->dso && label->dso[0] != '[' ? fitted_code_cell(label, width) :
							    must_strdup(whole);
	if (!lock || entry->object)
		return must_strdup(whole);
	rest = text_width(whole) - text_width(lock + prefix);
	name = name_fitted(lock + prefix, MAX(width - MIN(width, rest), LEAST_NAME));
	return must_format("%.*s%s%s", (int)prefix, lock, name, whole + strlen(lock));
}

bool column_can_shrink(const struct column *column)
{
	return !column->width && (key_is_code(column->key) || key_is_lock(column->key));
}

char *holds_text(const struct figures *figures)
{
	if (figures->holds == 1)
		return must_format("1 hold of %s", text_of_time(figures->hold_total).text);
	return must_format("%" PRIu64 " holds: %s in all, %s on average, %s at most",
			   figures->holds, text_of_time(figures->hold_total).text,
			   text_of_time(figures_hold_average(figures)).text,
			   text_of_time(figures->hold_max).text);
}

bool keys_keep_holds_whole(const struct keys *keys)
{
	return keys_show_holder_stacks(keys) && !keys_have(keys, KEY_TASK) &&
	       !keys_have(keys, KEY_PROCESS) && !keys_have(keys, KEY_CGROUP);
}

const char *entry_via_to_show(const struct entry *entry)
{
	uint32_t vague = TYPE_BIT(LOCK_LIBC) | TYPE_BIT(LOCK_FUTEX);
	/* With no name for the caller, it is the best clue that there is. */
	bool is_nameless = text_compare(entry->labels[KEY_CALLER].name, NAME_UNKNOWN) == 0;

	if (!(entry->types & TYPES_USER) || !entry->via || strcmp(entry->via, "syscall") == 0 ||
	    strstr(entry->via, "pthread_cond_"))
		return NULL;
	return entry->kind || is_nameless || !(entry->types & ~vague) ? entry->via : NULL;
}

/* Adds a column if it is wanted, and there is none of that name yet. */
static void add(struct columns *columns, bool wanted, struct column column)
{
	for (size_t i = 0; wanted && i < columns->nr; i++)
		wanted = strcmp(columns->items[i].name, column.name) != 0;
	if (wanted)
		columns->items[columns->nr++] = column;
}

/* A key's row gives the columns of its name and its DSO. The others are those that perf has. */
static void add_key(struct columns *columns, const struct profile *profile, enum key key,
		    enum layout layout)
{
	const struct column type = { "type", "type", 10, key, CELL_TYPE };
	const struct key_info *info = &all_keys[key];
	const struct keys *keys = &profile->keys;
	bool csv = layout == LAYOUT_CSV, typed = layout == LAYOUT_TEXT && !keys_split_types(keys);
	bool where = csv && key == KEY_CALLER && meta_has_locks(&profile->meta, "user");
	/* An address comes with its lock's name. */
	bool lock = key == KEY_LOCK && !keys_have(keys, KEY_ADDR);

	add(columns, key == KEY_CALLER || key == KEY_TYPE || lock, type);
	add(columns, lock, (struct column){ "lock", "lock", 0, key, CELL_NAME });
	/* perf calls a thread's id "pid", which will not do beside another id. */
	add(columns, key == KEY_TASK,
	    (struct column){ "tid", keys_have(keys, KEY_PROCESS) ? "tid" : "pid", 10, key,
			     CELL_TID });
	add(columns, key == KEY_OWNER,
	    (struct column){ "owner_tid", keys->nr > 1 ? "owner tid" : "pid", 10, key, CELL_TID });
	add(columns, key == KEY_PROCESS || (key == KEY_TASK && csv),
	    (struct column){ "pid", "pid", 10, key, CELL_PID });
	add(columns, key == KEY_ADDR, (struct column){ "addr", "address", 16, key, CELL_ADDRESS });
	add(columns, key == KEY_ADDR,
	    (struct column){ "lock", "symbol", 0, key, typed ? CELL_TYPED_LOCK : CELL_LOCK });
	add(columns, key == KEY_ADDR && !typed, type);
	add(columns, info->field, (struct column){ info->field, info->field, 0, key, CELL_NAME });
	add(columns, info->dso_field && (key == KEY_CALLER ? where : csv),
	    (struct column){ info->dso_field, "dso", 0, key, CELL_DSO });
	add(columns, where, (struct column){ "file", "file", 0, key, CELL_FILE });
	add(columns, where, (struct column){ "line", "line", 0, key, CELL_LINE });
}

struct columns columns_for(const struct profile *profile, enum layout layout)
{
	struct columns columns = { 0 };

	for (size_t i = 0; i < profile->keys.nr; i++)
		add_key(&columns, profile, profile->keys.items[i], layout);
	return columns;
}

struct columns columns_after_stacks(const struct profile *profile, enum layout layout)
{
	bool wanted = layout == LAYOUT_CSV && meta_has_locks(&profile->meta, "user");
	struct columns columns = { 0 };

	add(&columns, wanted, (struct column){ "kind", "kind", 0, KEY_TYPE, CELL_KIND });
	add(&columns, wanted, (struct column){ "via", "via", 0, KEY_TYPE, CELL_VIA });
	return columns;
}

char *stack_cell(const struct stack *stack, const char *separator)
{
	char *cell = NULL;

	for (size_t i = 0; i < stack->nr; i++) {
		AUTO_FREE char *frame = frame_text(stack->frames[i]);

		text_append(&cell, separator, frame);
	}
	if (stack->truncated)
		text_append(&cell, separator, NAME_TRUNCATED);
	return cell ?: must_strdup(NAME_NO_STACK);
}

/* The next frame from that one on that has a name and is not the C library's, or stack->nr. */
static size_t next_to_show(const struct stack *stack, size_t index)
{
	while (index < stack->nr &&
	       (!stack->frames[index]->function || (index && !stack->frames[index - 1]->kernel &&
						    user_frame_is_c_library(stack->frames[index]))))
		index++;
	return index;
}

char *stack_outline(const struct stack *stack, size_t nr)
{
	const char *via = stack->nr && !stack->frames[0]->kernel ? stack_via(stack) : NULL;
	char *text = via && nr > 1 ? name_fitted(via, ROOMY_NAME) : NULL;
	size_t index = next_to_show(stack, 0), after = 0;

	if (!stack->nr)
		return must_strdup(NAME_NO_STACK);
	for (index = index < stack->nr ? index : 0; nr-- && index < stack->nr;
	     index = next_to_show(stack, after)) {
		AUTO_FREE char *whole = path_frame_name(stack->frames[index]);
		AUTO_FREE char *name = name_fitted(whole, ROOMY_NAME);

		if (index > after)
			text_append(&text, " < ", "...");
		text_append(&text, " < ", name);
		after = index + 1;
	}
	return text;
}

char *thread_text(const char *name, int64_t id)
{
	return id > 0 ? must_format("%s (%" PRId64 ")", name ?: NAME_UNKNOWN, id) :
			must_strdup(name ?: NAME_UNKNOWN);
}
