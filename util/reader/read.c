#include "util/reader/read.h"

#include <inttypes.h>

#include "util/profile/types.h"
#include "util/reader/blamed.h"
#include "util/reader/singles.h"
#include "util/wait/deadlock.h"
#include "util/wait/sleep_kind.h"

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

	like = reading_name(reading, reader->keys, &raw->key, found);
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
	found = reading_judge(reading, &raw->key);
	if (found.note)
		meta_add_text(&meta->notes, found.note);
	if (found.verdict == SLEPT_IDLE)
		meta_add_idle(meta, TYPE_BIT(raw->key.type), figures);
	else if (found.verdict == SLEPT_OTHERWISE)
		meta_add_sleep(meta, sleep_kind_name(raw->key.sleep_kind).text, figures->contended,
			       figures->total);
	else if (found.verdict != SLEPT_UNWANTED && reading_wants(reading, &raw->key))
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
		struct verdict_on_wait found = reading_judge(reading, raw);
		/* An unsure wait with nobody behind it is most likely that of an idle thread. */
		bool is_blocked = found.verdict == SLEPT_FOR_LOCK ||
				  (found.verdict == SLEPT_UNSURE && raw->owner);
		struct entry entry;

		if (!waits[i].deadlock && !(is_blocked && reading_wants(reading, raw)))
			continue;
		entry = reading_name(reading, &blocked_keys, raw, found);
		add_blocked(&reading->profile->meta, &entry, &waits[i]);
		array_for_each(label, entry.labels)
			free(label->name);
	}
}

static void read_over_time(struct reading *reading, const struct over_time *over_time)
{
	struct series *sum = &reading->profile->over_time;
	const struct raw_series *raw;

	if (over_time->is_full) {
		log_warning(
			"the waits have too many stacks for their times to be kept, so the waiting over time is left out");
		return;
	}
	sum->step = over_time->first_step;
	set_for_each(raw, &over_time->all)
		if (reading_judge(reading, &raw->key).verdict == SLEPT_FOR_LOCK &&
		    reading_wants(reading, &raw->key))
			series_add(sum, &raw->series, 0);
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
	read_over_time(&reading, &tally->over_time);
	singles_read_longest(&reading, &tally->longest);
	if (tally->taping.room)
		singles_read_tape(&reading, &tally->taping);
	reading.profile->meta.longest = reader->longest;
	meta_measure_by(&reading.profile->meta, reader->keys);
	if (keys_show_holder_stacks(reader->keys))
		reading.profile->meta.stacks_of = must_strdup("holder");
	wakings_free(&reading.wakings);
	named_locks_free(reading.locks);
	named_stacks_free(&reading.stacks);
	return reading.profile;
}
