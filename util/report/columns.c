#include "util/report/columns.h"

#include <inttypes.h>

#include "util/base/text.h"
#include "util/profile/types.h"

#define LABEL_CELL(function, key)                                         \
	static char *function(const struct entry *entry,                  \
			      enum layout layout __attribute__((unused))) \
	{                                                                 \
		return must_strdup(entry->labels[key].name);              \
	}

LABEL_CELL(caller_cell, KEY_CALLER)
LABEL_CELL(comm_cell, KEY_TASK)
LABEL_CELL(process_cell, KEY_PROCESS)
LABEL_CELL(cgroup_cell, KEY_CGROUP)

static char *absent(enum layout layout)
{
	return must_strdup(layout == LAYOUT_TEXT ? "-" : "");
}

static char *type_cell(const struct entry *entry, enum layout layout __attribute__((unused)))
{
	return must_strdup(types_name(entry->types));
}

static char *tid_cell(const struct entry *entry, enum layout layout)
{
	return entry->tid == NO_ID ? absent(layout) : must_format("%d", entry->tid);
}

static char *pid_cell(const struct entry *entry, enum layout layout)
{
	return entry->pid == NO_ID ? absent(layout) : must_format("%d", entry->pid);
}

static char *address_cell(const struct entry *entry, enum layout layout)
{
	if (!entry->addr)
		return absent(layout);
	return must_format("%s%016" PRIx64, layout == LAYOUT_CSV ? "0x" : "", entry->addr);
}

static char *lock_cell(const struct entry *entry, enum layout layout __attribute__((unused)))
{
	return must_strdup(entry_lock_name(entry) ?: "");
}

static char *typed_lock_cell(const struct entry *entry, enum layout layout __attribute__((unused)))
{
	const char *name = entry_lock_name(entry);

	return must_format("%s%s(%s)", name ?: "", name ? " " : "", types_name(entry->types));
}

static const struct column type = { "type", "type", 10, type_cell };
static const struct column caller = { "caller", "caller", 0, caller_cell };
/* perf calls a thread's id "pid", which will not do beside a process's. */
static const struct column tid_as_perf = { "tid", "pid", 10, tid_cell };
static const struct column tid = { "tid", "tid", 10, tid_cell };
static const struct column comm = { "comm", "comm", 0, comm_cell };
static const struct column pid = { "pid", "pid", 10, pid_cell };
static const struct column process = { "process", "process", 0, process_cell };
static const struct column address = { "addr", "address", 16, address_cell };
static const struct column lock = { "lock", "symbol", 0, lock_cell };
static const struct column typed_lock = { "lock", "symbol", 0, typed_lock_cell };
static const struct column cgroup = { "cgroup", "cgroup", 0, cgroup_cell };

static void add(struct columns *columns, const struct column *column)
{
	for (size_t i = 0; i < columns->nr; i++)
		if (columns->items[i] == column)
			return;
	if (column)
		columns->items[columns->nr++] = column;
}

struct columns columns_for(const struct keys *keys, enum layout layout)
{
	bool lock_shows_type = layout == LAYOUT_TEXT && !keys_split_types(keys);
	const struct column *const of_key[NR_KEYS][3] = {
		[KEY_CALLER] = { &type, &caller },
		[KEY_TASK] = { keys_have(keys, KEY_PROCESS) ? &tid : &tid_as_perf,
			       layout == LAYOUT_CSV ? &pid : NULL, &comm },
		[KEY_ADDR] = { &address, lock_shows_type ? &typed_lock : &lock,
			       lock_shows_type ? NULL : &type },
		[KEY_PROCESS] = { &pid, &process },
		[KEY_CGROUP] = { &cgroup },
		[KEY_TYPE] = { &type },
	};
	struct columns columns = { 0 };

	for (size_t i = 0; i < keys->nr; i++)
		array_for_each(column, of_key[keys->items[i]])
			add(&columns, *column);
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
		text_append(&cell, separator, "[truncated]");
	return cell ?: must_strdup(NAME_NO_STACK);
}
