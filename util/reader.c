#include "util/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "util/base/text.h"
#include "util/profile/types.h"
#include "util/reader/blamed.h"

/* The frame that a key of code is named after, or NULL if that is not known. */
static const struct frame *frame_for(const struct reader *reader, const struct subject *subject,
				     enum key key)
{
	const struct named_stack *stack = key == KEY_HOLDER ? subject->holder : subject->waiter;

	if (key == KEY_UCALLER || (key == KEY_HOLDER && reader->user_holders && stack->user_caller))
		return stack->user_caller;
	return named_stack_caller(stack);
}

/*
 * Names an entry for one key, skipping the lock's own frames to find a caller. The result is never
 * NULL, and is in a static buffer that the next call overwrites. That is safe because lockstat
 * starts no threads, and the one caller copies the result at once.
 */
static const char *get_name(const struct reader *reader, const struct subject *subject,
			    enum key key)
{
	static char name[FRAME_NAME_MAX];
	const struct raw_key *raw = subject->raw ?: &(struct raw_key){ 0 };
	const struct frame *frame = key_is_code(key) ? frame_for(reader, subject, key) : NULL;
	const char *known = NULL;
	char made[FRAME_NAME_MAX];

	switch (raw->overflow && key != KEY_TYPE ? NR_KEYS : key) {
	case KEY_CALLER:
		if (frame)
			frame_format_name(made, sizeof(made), frame);
		else
			known = NAME_NO_STACK;
		break;
	case KEY_UCALLER:
		if (!frame)
			known = subject->waiter->user_part_lost ? NAME_NO_STACK :
				subject->waiter->has_user_part	? NAME_RUNTIME :
								  NAME_KERNEL;
		else if (!(known = frame->function))
			frame_format_name(made, sizeof(made), frame);
		break;
	case KEY_HOLDER:
		if (!frame)
			known = subject->cause == CAUSE_WAKEUP ? NAME_NONE : NAME_UNKNOWN;
		else if (frame->kernel || !reader->user_holders || !(known = frame->function))
			frame_format_name(made, sizeof(made), frame);
		break;
	case KEY_OWNER:
		known = subject->owner		       ? subject->owner->name :
			raw->held_by_readers	       ? NAME_READERS :
			subject->cause == CAUSE_WAKEUP ? NAME_NONE :
							 NAME_UNKNOWN;
		break;
	case KEY_CAUSE:
		known = cause_name(subject->cause);
		break;
	case KEY_TASK:
		known = raw->thread->name;
		break;
	case KEY_PROCESS:
		known = raw->process->name;
		break;
	case KEY_ADDR:
	case KEY_LOCK:
		if (!lock_format(made, sizeof(made), &subject->lock) && key == KEY_LOCK)
			known = NAME_UNNAMED;
		break;
	case KEY_CGROUP:
		known = cgroups_path(reader->cgroups, raw->numbers.cgroup);
		snprintf(made, sizeof(made), NAME_CGROUP_ID "%" PRIu64 "]",
			 (uint64_t)raw->numbers.cgroup);
		break;
	case KEY_TYPE:
		known = types_name(TYPE_BIT(raw->type));
		break;
	case NR_KEYS:
		known = NAME_OTHER;
	}
	text_escape(name, sizeof(name), known ?: made);
	return name;
}

void reader_label(const struct reader *reader, struct stack_pool *pool,
		  const struct subject *subject, enum key key, struct entry *entry)
{
	struct label *label = &entry->labels[key];
	const struct frame *frame;

	*label = (struct label){ strdup(get_name(reader, subject, key)), .id = label->id };
	if (!label->name)
		out_of_memory();
	if (subject->raw && subject->raw->overflow)
		return;
	if (key_is_lock(key))
		lock_qualify(pool, &subject->lock, entry);
	if (!key_is_code(key))
		return;
	frame = frame_for(reader, subject, key);
	if (!frame) {
		label->missing = (key == KEY_HOLDER ? subject->holder : subject->waiter)->missing;
		return;
	}
	label->dso = frame->dso;
	if (key == KEY_CALLER || !frame->function)
		label->missing = frame->missing;
	if (key == KEY_CALLER) {
		label->file = frame->file;
		label->line = frame->line;
	}
}

/* Fills in what tells an entry from others of the same name. */
static void identify(struct reading *reading, const struct keys *keys, struct entry *entry,
		     const struct subject *subject)
{
	const struct raw_key *raw = subject->raw;
	struct label *labels = entry->labels;

	if (keys_have(keys, KEY_OWNER) && subject->owner) {
		labels[KEY_OWNER].id = raw_task_id(subject->owner);
		entry->owner_tid = subject->owner->tid;
	}
	if (keys_have(keys, KEY_PROCESS)) {
		labels[KEY_PROCESS].id = raw_task_id(raw->process);
		entry->pid = raw->process->pid;
	}
	if (keys_have(keys, KEY_TASK)) {
		labels[KEY_TASK].id = raw_task_id(raw->thread);
		entry->tid = raw->thread->tid;
		entry->pid = raw->thread->pid;
	}
	if (keys_have(keys, KEY_ADDR)) {
		entry->addr = lock_address(raw);
		labels[KEY_ADDR].id = raw->user_lock ? raw->user_lock->id : raw->lock;
		entry->object = lock_object(reading->locks, raw);
		/* A socket's address is soon another's. */
		if (entry->object && !raw->user_lock)
			labels[KEY_ADDR].id = hash_string(raw->lock, entry->object);
	}
}

/* -Y makes whatever it names a lock. Waits that lost their stacks may well be of its kinds. */
struct verdict_on_wait reading_judge(struct reading *reading, const struct raw_key *raw)
{
	const struct named_stack *stack = waiter_stack(&reading->stacks, raw);
	struct verdict_on_wait found = verdict_by_rules(stack, raw->type, raw->verdict);
	const struct filters *filters = reading->reader->filters;
	bool is_lost = raw->overflow || (raw->user_stack && !raw->user_stack->nr);

	if (filters->types & TYPE_BIT(raw->type))
		found.verdict = SLEPT_FOR_LOCK;
	else if (found.verdict <= SLEPT_UNSURE && filters->kinds.nr && !is_lost &&
		 !strings_have(&filters->kinds, found.kind))
		found.verdict = raw->type == LOCK_USER_SLEEP ? SLEPT_OTHERWISE : SLEPT_UNWANTED;
	return found;
}

struct entry reading_name(struct reading *reading, const struct keys *keys,
			  const struct raw_key *raw, struct verdict_on_wait found)
{
	struct entry entry = { .types = TYPE_BIT(raw->type),
			       .tid = NO_ID,
			       .pid = NO_ID,
			       .owner_tid = NO_ID,
			       .kind = pool_string(&reading->profile->pool, found.kind),
			       .unsure = found.verdict == SLEPT_UNSURE };
	struct subject subject = { raw, .waiter = waiter_stack(&reading->stacks, raw) };

	entry.via = pool_string(&reading->profile->pool, stack_via(subject.waiter->visible));
	if (entry.unsure)
		entry.evidence = wakings_evidence(&reading->wakings, raw);
	subject.owner = raw->owner;
	if (keys_have(keys, KEY_HOLDER) || keys_have(keys, KEY_CAUSE)) {
		struct blamed blamed = blamed_for(&reading->stacks, raw);

		subject.holder = blamed.holder;
		subject.cause = blamed.cause;
		subject.owner = raw->owner || raw->held_by_readers ? raw->owner : blamed.task;
	}
	if (keys_name_locks(keys) && !raw->overflow)
		subject.lock = lock_label_of(reading->locks, raw);
	for (enum key key = 0; key < NR_KEYS; key++)
		if (keys_have(keys, key))
			reader_label(reading->reader, &reading->profile->pool, &subject, key,
				     &entry);
	if (!raw->overflow)
		identify(reading, keys, &entry, &subject);
	return entry;
}

bool reading_wants(struct reading *reading, const struct raw_key *raw)
{
	const struct stack *stack = waiter_stack(&reading->stacks, raw)->visible;

	return filters_pass_stack(reading->reader->filters, stack) &&
	       lock_is_wanted(reading->locks, raw);
}

struct reader reader_for(const struct request *request, const struct ksyms *ksyms,
			 const struct cgroups *cgroups)
{
	return (struct reader){
		.keys = &request->keys,
		.filters = &request->filters,
		.rules = &request->rules,
		.stacks = request_needs_stacks(request),
		.user_holders = request->user_stacks || keys_have(&request->keys, KEY_UCALLER),
		.lines = request->lines,
		.max_stack = request->max_stack,
		.longest = request->longest,
		.ksyms = ksyms,
		.cgroups = cgroups,
	};
}
