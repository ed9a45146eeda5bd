#include "util/reader/singles.h"

#include "util/base/text.h"
#include "util/reader/blamed.h"

static void free_names(struct entry *entry)
{
	array_for_each(label, entry->labels)
		free(label->name);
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
	entry = reading_name(reading, &keys, &raw, found);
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
	free_names(&entry);
}

void singles_read_longest(struct reading *reading, const struct longest *longest)
{
	struct raw_long_waits waits = longest_in_order(longest);
	struct long_waits *list = &reading->profile->longest;

	for (size_t i = 0; i < waits.nr && list->nr < reading->reader->longest; i++) {
		const struct raw_key *raw = &waits.items[i].key;
		struct verdict_on_wait found = reading_judge(reading, raw);

		if (found.verdict == SLEPT_FOR_LOCK && reading_wants(reading, raw))
			add_long_wait(reading, &waits.items[i], found);
	}
	long_waits_trim(list, list->nr);
	vec_free(&waits);
}

static const char *name_by(struct reading *reading, const struct entry *entry, enum key key)
{
	return pool_string(&reading->profile->pool, entry->labels[key].name);
}

/* The task may be NULL. */
static struct tape_thread thread_of(const struct raw_task *task, const char *comm)
{
	if (!task)
		return (struct tape_thread){ .tid = NO_ID, .pid = NO_ID };
	return (struct tape_thread){ raw_task_id(task), comm, .tid = task->tid, .pid = task->pid };
}

/* A sum of waits lacks what its run's rows are not told apart by. */
static struct keys keys_known_of(const struct raw_key *raw)
{
	struct keys keys = { { KEY_CALLER }, 1 };

	if (raw->thread)
		keys_add(&keys, KEY_TASK);
	if (raw->process)
		keys_add(&keys, KEY_PROCESS);
	if (raw->lock || raw->user_lock)
		keys_add(&keys, KEY_ADDR);
	return keys;
}

static struct tape_waiter name_waiter(struct reading *reading, const struct raw_waiter *raw)
{
	const struct raw_key *key = &raw->key;
	struct verdict_on_wait found = reading_judge(reading, key);
	struct keys keys = keys_known_of(key);
	struct tape_waiter waiter;
	struct entry entry;

	if (found.verdict > SLEPT_UNSURE || !reading_wants(reading, key))
		return (struct tape_waiter){ .standing = STANDING_LEFT_OUT };
	entry = reading_name(reading, &keys, key, found);
	waiter = (struct tape_waiter){
		.standing = entry.unsure ? STANDING_UNSURE : STANDING_CONTENDED,
		.thread = thread_of(key->thread, name_by(reading, &entry, KEY_TASK)),
		.lock_id = entry.labels[KEY_ADDR].id,
		.addr = entry.addr,
		.lock = name_by(reading, &entry, KEY_ADDR),
		.type = entry_kind_name(&entry),
		.caller = name_by(reading, &entry, KEY_CALLER),
		.stack = waiter_stack(&reading->stacks, key)->visible,
		.sums = raw->sums,
	};
	waiter.thread.process = name_by(reading, &entry, KEY_PROCESS);
	free_names(&entry);
	return waiter;
}

static struct tape_holder name_holder(struct reading *reading, const struct raw_holder *raw)
{
	static const struct keys keys = { { KEY_HOLDER, KEY_OWNER }, 2 };
	const struct raw_key key = { .type = (uint16_t)raw->type, .blame = raw->blame };
	struct entry entry = reading_name(reading, &keys, &key, (struct verdict_on_wait){ 0 });
	struct blamed blamed = blamed_for(&reading->stacks, &key);
	struct tape_holder holder = {
		.thread = thread_of(blamed.task, name_by(reading, &entry, KEY_OWNER)),
		.name = name_by(reading, &entry, KEY_HOLDER),
		.cause = blamed.cause,
		.stack = blamed.holder->visible,
		.place = blamed.place->visible,
	};

	free_names(&entry);
	return holder;
}

void singles_read_tape(struct reading *reading, const struct taping *taping)
{
	struct tape *tape = must_alloc(1, sizeof(*tape));

	tape->spool = spool_share(&taping->spool);
	tape->full_at = taping->full_at;
	vec_for_each(raw, &taping->waiters)
		vec_push(&tape->waiters, name_waiter(reading, *raw));
	vec_push(&tape->holders, name_holder(reading, &(struct raw_holder){ 0 }));
	vec_for_each(raw, &taping->holders)
		vec_push(&tape->holders, name_holder(reading, *raw));
	reading->profile->tape = tape;
}
