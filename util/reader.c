#include "util/reader.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "util/base/text.h"
#include "util/profile/types.h"
#include "util/symbol/kernel_stack.h"

#define NAME_SIZE 4096

struct reading {
	const struct reader *reader;
	struct profile *profile;
	struct set stacks; /* the named stack for each raw one, by the raw one's address */
};

static bool is_skipped(const struct reader *reader, const struct raw_stack *raw, size_t index)
{
	const char *function = kernel_frame_at(reader->ksyms, raw->frames, index).function;

	vec_for_each(glob, &reader->filters->skip_frames)
		if (function && fnmatch(*glob, function, 0) == 0)
			return true;
	return kernel_frame_is_internal(reader->ksyms, raw->frames[index]);
}

static const struct stack *name_stack(struct reading *reading, const struct raw_stack *raw)
{
	const struct reader *reader = reading->reader;
	struct stack_pool *pool = &reading->profile->pool;
	AUTO_FREE const struct frame **frames = must_alloc(reader->max_stack, sizeof(void *));
	size_t next, nr = 0;

	if (!raw)
		return pool_stack(pool, frames, 0, false);
	next = kernel_stack_skip_internal(reader->ksyms, raw->frames, raw->nr);
	while (next < raw->nr && is_skipped(reader, raw, next))
		next++;
	for (; next < raw->nr && nr < reader->max_stack; next++) {
		struct frame frame = kernel_frame_at(reader->ksyms, raw->frames, next);

		frames[nr++] = pool_frame(pool, &frame);
	}
	return pool_stack(pool, frames, nr, nr && (next < raw->nr || raw->truncated));
}

/* The entry's frames from its caller outwards: none if they are lost, or all lock-internal. */
static const struct stack *visible_stack(struct reading *reading, const struct raw_key *raw)
{
	uint64_t hash = hash_number(0, (uintptr_t)raw->kernel_stack);
	const struct stack *stack = set_find(&reading->stacks, hash, NULL, NULL);

	if (!stack) {
		stack = name_stack(reading, raw->kernel_stack);
		set_add(&reading->stacks, hash, (void *)stack);
	}
	return stack;
}

/*
 * Names an entry for one key, skipping the lock's own frames to find a caller. The result is never
 * NULL, and is in a static buffer that the next call overwrites. That is safe because lockstat
 * starts no threads, and the one caller copies the result at once.
 */
static const char *get_name(struct reading *reading, const struct raw_key *raw, enum key key)
{
	static char name[NAME_SIZE];
	const struct reader *reader = reading->reader;
	const char *known = NULL;
	const struct stack *stack;
	const struct ksym *symbol;
	char made[NAME_SIZE] = "";

	switch (raw->overflow && key != KEY_TYPE ? NR_KEYS : key) {
	case KEY_CALLER:
		stack = visible_stack(reading, raw);
		if (stack->nr)
			frame_format_name(made, sizeof(made), stack->frames[0]);
		else
			known = NAME_NO_STACK;
		break;
	case KEY_TASK:
		known = raw->thread->name;
		break;
	case KEY_PROCESS:
		known = raw->process->name;
		break;
	case KEY_ADDR:
		symbol = ksyms_variable_at(reader->ksyms, raw->lock);
		known = symbol ? symbol->name : NULL;
		snprintf(made, sizeof(made), "0x%" PRIx64, raw->lock);
		break;
	case KEY_CGROUP:
		known = cgroups_path(reader->cgroups, raw->cgroup);
		snprintf(made, sizeof(made), "[cgroup %" PRIu64 "]", raw->cgroup);
		break;
	case KEY_TYPE:
		known = types_name(TYPE_BIT(raw->type));
		break;
	case NR_KEYS:
		known = NAME_OTHER;
		break;
	}
	text_escape(name, sizeof(name), known ?: made);
	return name;
}

/* Opaque, because the id in the initial namespace is not lockstat's to show. */
static uint64_t task_id(const struct raw_task *task)
{
	return hash_number(task->start, task->id);
}

/* Fills in what tells an entry from others of the same name. */
static void identify(struct entry *entry, const struct raw_key *raw, const struct stack *stack)
{
	if (entry->labels[KEY_CALLER].name && stack && stack->nr)
		entry->labels[KEY_CALLER].dso = stack->frames[0]->dso;
	if (entry->labels[KEY_PROCESS].name) {
		entry->labels[KEY_PROCESS].id = task_id(raw->process);
		entry->pid = raw->process->pid;
	}
	if (entry->labels[KEY_TASK].name) {
		entry->labels[KEY_TASK].id = task_id(raw->thread);
		entry->tid = raw->thread->tid;
		entry->pid = raw->thread->pid;
	}
	if (entry->labels[KEY_ADDR].name)
		entry->labels[KEY_ADDR].id = entry->addr = raw->lock;
}

static void read_entry(struct reading *reading, const struct raw_entry *raw)
{
	const struct reader *reader = reading->reader;
	const struct stack *stack = reader->stacks ? visible_stack(reading, &raw->key) : NULL;
	struct entry like = { .types = TYPE_BIT(raw->key.type), .tid = NO_ID, .pid = NO_ID };
	struct profile *profile = reading->profile;

	if (!raw->figures.contended || (stack && !filters_pass_stack(reader->filters, stack)))
		return;
	for (enum key key = 0; key < NR_KEYS; key++) {
		if (!keys_have(reader->keys, key))
			continue;
		like.labels[key].name = strdup(get_name(reading, &raw->key, key));
		if (!like.labels[key].name)
			out_of_memory();
	}
	if (!raw->key.overflow)
		identify(&like, &raw->key, stack);
	profile_add(profile, profile_row(profile, &like), stack, &raw->figures);

	if (raw->key.overflow)
		profile->lost[LOST_TABLE] += raw->figures.contended;
	else if (stack && !stack->nr)
		profile->lost[LOST_STACK] += raw->figures.contended;
}

struct profile *reader_read(const struct reader *reader, const struct tally *tally)
{
	struct reading reading = { .reader = reader, .profile = profile_new(reader->keys) };
	const struct raw_entry *raw;

	memcpy(reading.profile->lost, tally->lost, sizeof(tally->lost));
	set_for_each(raw, &tally->entries)
		read_entry(&reading, raw);
	set_free(&reading.stacks, NULL);
	return reading.profile;
}
