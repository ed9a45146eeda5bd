#include "util/report/columns.h"

#include <inttypes.h>

#include "util/base/text.h"

#define LABEL_CELL(function, key, member)                                 \
	static char *function(const struct entry *entry,                  \
			      enum layout layout __attribute__((unused))) \
	{                                                                 \
		return must_strdup(entry->labels[key].member ?: "");      \
	}

LABEL_CELL(comm_cell, KEY_TASK, name)
LABEL_CELL(process_cell, KEY_PROCESS, name)
LABEL_CELL(cgroup_cell, KEY_CGROUP, name)
LABEL_CELL(lock_name_cell, KEY_LOCK, name)
LABEL_CELL(dso_cell, KEY_CALLER, dso)
LABEL_CELL(file_cell, KEY_CALLER, file)
LABEL_CELL(ucaller_dso_cell, KEY_UCALLER, dso)
LABEL_CELL(owner_cell, KEY_OWNER, name)
LABEL_CELL(holder_dso_cell, KEY_HOLDER, dso)

static char *absent(enum layout layout)
{
	return must_strdup(layout == LAYOUT_TEXT ? "-" : "");
}

/* CSV has columns for where the code is. A kernel module, in brackets, is left out as in perf. */
static char *code_cell(const struct label *label, enum layout layout)
{
	bool is_module = label->dso && label->dso[0] == '[';

	return code_text(label->name, layout == LAYOUT_CSV || is_module ? NULL : label->dso,
			 label->file, label->line, false);
}

static char *caller_cell(const struct entry *entry, enum layout layout)
{
	return code_cell(&entry->labels[KEY_CALLER], layout);
}

static char *ucaller_cell(const struct entry *entry, enum layout layout)
{
	return code_cell(&entry->labels[KEY_UCALLER], layout);
}

static char *holder_cell(const struct entry *entry, enum layout layout)
{
	return code_cell(&entry->labels[KEY_HOLDER], layout);
}

static char *line_cell(const struct entry *entry, enum layout layout)
{
	const struct label *label = &entry->labels[KEY_CALLER];

	return label->file ? must_format("%u", label->line) : absent(layout);
}

static char *type_cell(const struct entry *entry, enum layout layout __attribute__((unused)))
{
	return must_strdup(entry_type_name(entry));
}

static char *id_cell(int32_t id, enum layout layout)
{
	return id == NO_ID ? absent(layout) : must_strdup(text_of_count((uint64_t)id).text);
}

#define ID_CELL(function, member)                                            \
	static char *function(const struct entry *entry, enum layout layout) \
	{                                                                    \
		return id_cell(entry->member, layout);                       \
	}

ID_CELL(tid_cell, tid)
ID_CELL(pid_cell, pid)
ID_CELL(owner_tid_cell, owner_tid)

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

	return must_format("%s%s(%s)", name ?: "", name ? " " : "", entry_type_name(entry));
}

static const struct column type = { "type", "type", 10, type_cell };
static const struct column caller = { "caller", "caller", 0, caller_cell };
static const struct column dso = { "dso", "dso", 0, dso_cell };
static const struct column file = { "file", "file", 0, file_cell };
static const struct column line = { "line", "line", 0, line_cell };
static const struct column ucaller = { "ucaller", "ucaller", 0, ucaller_cell };
static const struct column ucaller_dso = { "ucaller_dso", "dso", 0, ucaller_dso_cell };
/* perf calls a thread's id "pid", which will not do beside a process's. */
static const struct column tid_as_perf = { "tid", "pid", 10, tid_cell };
static const struct column tid = { "tid", "tid", 10, tid_cell };
static const struct column comm = { "comm", "comm", 0, comm_cell };
static const struct column pid = { "pid", "pid", 10, pid_cell };
static const struct column process = { "process", "process", 0, process_cell };
static const struct column address = { "addr", "address", 16, address_cell };
static const struct column lock = { "lock", "symbol", 0, lock_cell };
static const struct column typed_lock = { "lock", "symbol", 0, typed_lock_cell };
static const struct column lock_name = { "lock", "lock", 0, lock_name_cell };
static const struct column cgroup = { "cgroup", "cgroup", 0, cgroup_cell };
static const struct column owner_tid_as_perf = { "owner_tid", "pid", 10, owner_tid_cell };
static const struct column owner_tid = { "owner_tid", "owner tid", 10, owner_tid_cell };
static const struct column owner = { "owner", "owner", 0, owner_cell };
static const struct column holder = { "holder", "holder", 0, holder_cell };
static const struct column holder_dso = { "holder_dso", "dso", 0, holder_dso_cell };

static void add(struct columns *columns, const struct column *column)
{
	for (size_t i = 0; i < columns->nr; i++)
		if (columns->items[i] == column)
			return;
	if (column)
		columns->items[columns->nr++] = column;
}

struct columns columns_for(const struct profile *profile, enum layout layout)
{
	const struct keys *keys = &profile->keys;
	bool where = layout == LAYOUT_CSV && profile_has_locks(profile, "user");
	bool lock_shows_type = layout == LAYOUT_TEXT && !keys_split_types(keys);
	bool by_address = keys_have(keys, KEY_ADDR); /* which shows the lock's name already */
	const struct column *const of_key[NR_KEYS][5] = {
		[KEY_CALLER] = { &type, &caller, where ? &dso : NULL, where ? &file : NULL,
				 where ? &line : NULL },
		[KEY_UCALLER] = { &ucaller, layout == LAYOUT_CSV ? &ucaller_dso : NULL },
		[KEY_TASK] = { keys_have(keys, KEY_PROCESS) ? &tid : &tid_as_perf,
			       layout == LAYOUT_CSV ? &pid : NULL, &comm },
		[KEY_ADDR] = { &address, lock_shows_type ? &typed_lock : &lock,
			       lock_shows_type ? NULL : &type },
		[KEY_PROCESS] = { &pid, &process },
		[KEY_CGROUP] = { &cgroup },
		[KEY_TYPE] = { &type },
		[KEY_LOCK] = { by_address ? NULL : &type, by_address ? NULL : &lock_name },
		[KEY_OWNER] = { keys->nr == 1 ? &owner_tid_as_perf : &owner_tid, &owner },
		[KEY_HOLDER] = { &holder, layout == LAYOUT_CSV ? &holder_dso : NULL },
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
