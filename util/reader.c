#include "util/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "util/base/text.h"
#include "util/profile/types.h"
#include "util/reader/blamed.h"
#include "util/reader/verdict.h"
#include "util/wait/deadlock.h"
#include "util/wait/sleep_kind.h"

struct reading {
	const struct reader *reader;
	struct profile *profile;
	struct named_stacks stacks;
	struct named_locks *locks;
	struct wakings wakings;
};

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

/* Opaque, because the id in the initial namespace is not lockstat's to show. */
static uint64_t task_id(const struct raw_task *task)
{
	return hash_number(task->start, task->id);
}

/* Fills in what tells an entry from others of the same name. */
static void identify(struct reading *reading, const struct keys *keys, struct entry *entry,
		     const struct subject *subject)
{
	const struct raw_key *raw = subject->raw;
	struct label *labels = entry->labels;

	if (keys_have(keys, KEY_OWNER) && subject->owner) {
		labels[KEY_OWNER].id = task_id(subject->owner);
		entry->owner_tid = subject->owner->tid;
	}
	if (keys_have(keys, KEY_PROCESS)) {
		labels[KEY_PROCESS].id = task_id(raw->process);
		entry->pid = raw->process->pid;
	}
	if (keys_have(keys, KEY_TASK)) {
		labels[KEY_TASK].id = task_id(raw->thread);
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
static struct verdict_on_wait judge_entry(struct reading *reading, const struct raw_key *raw)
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

/* The caller frees the names. */
static struct entry name_entry(struct reading *reading, const struct keys *keys,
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

static bool is_wanted(struct reading *reading, const struct raw_key *raw)
{
	const struct stack *stack = waiter_stack(&reading->stacks, raw)->visible;

	return filters_pass_stack(reading->reader->filters, stack) &&
	       lock_is_wanted(reading->locks, raw);
}

static const struct named_stack *shown_holder(struct reading *reading, const struct raw_key *raw)
{
	struct blamed blamed = blamed_for(&reading->stacks, raw);

	return keys_have(reading->reader->keys, KEY_CAUSE) ? blamed.place : blamed.holder;
}

static void add_row(struct reading *reading, const struct raw_entry *raw,
		    struct verdict_on_wait found)
{
	const struct reader *reader = reading->reader;
	bool of_holder = keys_show_holder_stacks(reader->keys);
	const struct named_stack *shown = of_holder ? shown_holder(reading, &raw->key) :
						      waiter_stack(&reading->stacks, &raw->key);
	const struct stack *stack = reader->stacks ? shown->visible : NULL;
	struct profile *profile = reading->profile;
	const struct stack *holder = NULL;
	struct type_part *part;
	struct entry like, *row;

	like = name_entry(reading, reader->keys, &raw->key, found);
	/* So that the profile can be asked by holder alone. */
	if (!of_holder && keys_have(reader->keys, KEY_HOLDER))
		holder = shown_holder(reading, &raw->key)->visible;
	row = profile_row(profile, &like);
	part = entry_part_for(row, TYPE_BIT(raw->key.type), false);
	if (part)
		figures_add(&part->figures, &raw->figures);
	profile_add_held(profile, row, stack, holder, &raw->figures);

	/* Naps are the first to give way when room is short, and their unsure row shows that. */
	if (raw->key.type == LOCK_USER_SLEEP && found.verdict == SLEPT_UNSURE)
		return;
	if (raw->key.overflow)
		profile->lost[LOST_TABLE] += raw->figures.contended;
	else if (!of_holder && (stack ? !stack->nr || shown->user_part_lost :
					raw->key.user_stack && !raw->key.user_stack->nr))
		profile->lost[LOST_STACK] += raw->figures.contended;
}

static void read_entry(struct reading *reading, const struct raw_entry *raw)
{
	const struct figures *figures = &raw->figures;
	struct meta *meta = &reading->profile->meta;
	struct verdict_on_wait found;

	if (figures_are_empty(figures))
		return;
	found = judge_entry(reading, &raw->key);
	if (found.note)
		meta_add_text(&meta->notes, found.note);
	if (found.verdict == SLEPT_IDLE)
		meta_add_idle(meta, TYPE_BIT(raw->key.type), figures);
	else if (found.verdict == SLEPT_OTHERWISE)
		meta_add_sleep(meta, sleep_kind_name(raw->key.sleep_kind).text, figures->contended,
			       figures->total);
	else if (found.verdict != SLEPT_UNWANTED && is_wanted(reading, &raw->key))
		add_row(reading, raw, found);
}

static void add_blocked(struct meta *meta, const struct entry *entry,
			const struct raw_blocked *wait)
{
	const char *lock = entry_lock_name(entry);

	vec_push(&meta->blocked, (struct meta_blocked){
					 .comm = must_strdup(entry->labels[KEY_TASK].name),
					 .type = must_strdup(types_name(entry->types)),
					 .kind = entry->kind ? must_strdup(entry->kind) : NULL,
					 .addr = must_format("0x%" PRIx64, entry->addr),
					 .lock = lock ? must_strdup(lock) : NULL,
					 .owner = must_strdup(entry->labels[KEY_OWNER].name),
					 .tid = maybe_number(entry->tid),
					 .owner_tid = maybe_number(entry->owner_tid),
					 .deadlock = { wait->deadlock != 0, wait->deadlock },
					 .wait_ns = wait->ns,
				 });
}

static void read_blocked(struct reading *reading, const struct tally *tally)
{
	size_t nr = tally->blocked.nr;
	AUTO_FREE struct raw_blocked *waits =
		nr ? must_copy(tally->blocked.items, nr * sizeof(*waits)) : NULL;

	deadlocks_find(waits, nr);
	for (size_t i = 0; i < nr; i++) {
		const struct raw_key *raw = &waits[i].key;
		struct verdict_on_wait found = judge_entry(reading, raw);
		/* An unsure wait with nobody behind it is most likely that of an idle thread. */
		bool is_blocked = found.verdict == SLEPT_FOR_LOCK ||
				  (found.verdict == SLEPT_UNSURE && raw->owner);
		struct entry entry;

		if (!waits[i].deadlock && !(is_blocked && is_wanted(reading, raw)))
			continue;
		entry = name_entry(reading, &blocked_keys, raw, found);
		add_blocked(&reading->profile->meta, &entry, &waits[i]);
		array_for_each(label, entry.labels)
			free(label->name);
	}
}

/* Its owner is the thread that is blamed, and not the one that held the lock at the start. */
static void add_long_wait(struct reading *reading, const struct raw_long_wait *wait,
			  struct verdict_on_wait found)
{
	static const struct keys keys = {
		{ KEY_TASK, KEY_ADDR, KEY_CALLER, KEY_HOLDER, KEY_CAUSE, KEY_OWNER }, 6
	};
	struct short_text time = text_of_date(reading->reader->epoch + wait->start, true);
	struct blamed blamed = blamed_for(&reading->stacks, &wait->key);
	struct raw_key raw = wait->key;
	struct entry entry;

	raw.owner = NULL;
	raw.held_by_readers = false;
	entry = name_entry(reading, &keys, &raw, found);
	long_waits_add(&reading->profile->longest, &reading->profile->pool,
		       &(struct long_wait){
			       .time = time.text,
			       .comm = entry.labels[KEY_TASK].name,
			       .space = entry_space(&entry),
			       .type = entry_type_name(&entry),
			       .kind = entry.kind,
			       .lock = entry_lock_name(&entry),
			       .caller = entry.labels[KEY_CALLER].name,
			       .holder = entry.labels[KEY_HOLDER].name,
			       .holder_comm = blamed.task ? entry.labels[KEY_OWNER].name : NULL,
			       .cause = entry.labels[KEY_CAUSE].name,
			       .ns = wait->ns,
			       .addr = entry.addr,
			       .tid = entry.tid,
			       .pid = entry.pid,
			       .holder_tid = entry.owner_tid,
			       .unfinished = wait->end == WAIT_UNFINISHED,
			       .aborted = wait->end == WAIT_ABORTED,
			       .stack = waiter_stack(&reading->stacks, &raw)->visible,
			       .holder_stack = blamed.place->visible,
		       });
	array_for_each(label, entry.labels)
		free(label->name);
}

static void read_longest(struct reading *reading, const struct tally *tally)
{
	struct raw_long_waits waits = longest_in_order(&tally->longest);
	struct long_waits *list = &reading->profile->longest;

	for (size_t i = 0; i < waits.nr && list->nr < reading->reader->longest; i++) {
		const struct raw_key *raw = &waits.items[i].key;
		struct verdict_on_wait found = judge_entry(reading, raw);

		if (found.verdict == SLEPT_FOR_LOCK && is_wanted(reading, raw))
			add_long_wait(reading, &waits.items[i], found);
	}
	long_waits_trim(list, list->nr);
	vec_free(&waits);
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

struct profile *reader_read(const struct reader *reader, const struct tally *tally)
{
	struct reading reading = { .reader = reader, .profile = profile_new(reader->keys) };

	reading.stacks = (struct named_stacks){ .reader = reader, .pool = &reading.profile->pool };
	reading.locks = named_locks_new(&reading.stacks, tally);
	memcpy(reading.profile->lost, tally->lost, sizeof(tally->lost));
	vec_for_each(raw, &tally->in_order)
		wakings_add(&reading.wakings, *raw);
	vec_for_each(raw, &tally->in_order)
		read_entry(&reading, *raw);
	read_blocked(&reading, tally);
	read_longest(&reading, tally);
	reading.profile->meta.longest = reader->longest;
	meta_measure_by(&reading.profile->meta, reader->keys);
	if (keys_show_holder_stacks(reader->keys))
		reading.profile->meta.stacks_of = must_strdup("holder");
	wakings_free(&reading.wakings);
	named_locks_free(reading.locks);
	named_stacks_free(&reading.stacks);
	return reading.profile;
}
