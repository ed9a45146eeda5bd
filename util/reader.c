#include "util/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "util/base/text.h"
#include "util/deadlock.h"
#include "util/named_stack.h"
#include "util/profile/blocked.h"
#include "util/profile/json_value.h"
#include "util/profile/types.h"

#define NAME_SIZE 4096

/* How often one function waited for one user lock. */
struct lock_use {
	const char *function;
	uint64_t waits;
};

struct reading {
	const struct reader *reader;
	struct profile *profile;
	struct lock_names *lock_names;
	struct set stacks;	 /* a named_stack for each pair of raw ones */
	struct set lock_uses;	 /* by lock and function */
	struct set main_callers; /* the largest of each lock's uses */
};

static const struct named_stack *named(struct reading *reading, const struct raw_key *raw,
				       bool of_holder)
{
	struct raw_holder stacks =
		of_holder ? raw->holder : (struct raw_holder){ raw->kernel_stack, raw->user_stack };
	uint64_t hash = hash_bytes((TYPE_BIT(raw->type) & TYPES_USER ? 2U : 0U) | of_holder,
				   &stacks, sizeof(stacks));
	struct named_stack *stack = set_find(&reading->stacks, hash, NULL, NULL);

	if (!stack) {
		stack = must_alloc(1, sizeof(*stack));
		*stack = (of_holder ? name_holder_stack : name_stack)(reading->reader,
								      &reading->profile->pool, raw);
		set_add(&reading->stacks, hash, stack);
	}
	return stack;
}

static const struct named_stack *stack_of(struct reading *reading, const struct raw_key *raw)
{
	return named(reading, raw, false);
}

/* NULL if it is not known. */
static const struct frame *holder_frame(struct reading *reading, const struct raw_key *raw)
{
	const struct named_stack *stack = named(reading, raw, true);

	if (reading->reader->user_holders && stack->user_caller)
		return stack->user_caller;
	return stack->visible->nr ? stack->visible->frames[0] : NULL;
}

static struct lock_use *use_in(struct set *uses, uint64_t hash)
{
	struct lock_use *use = set_find(uses, hash, NULL, NULL);

	if (!use) {
		use = must_alloc(1, sizeof(*use));
		set_add(uses, hash, use);
	}
	return use;
}

/* By the number of waits, which varies less from run to run than their time does. */
static void count_lock_use(struct reading *reading, const struct raw_key *raw, uint64_t waits)
{
	const struct stack *stack = stack_of(reading, raw)->visible;
	const char *function = stack->nr ? stack->frames[0]->function : NULL;
	struct lock_use *use, *main;

	if (!function)
		return;
	use = use_in(&reading->lock_uses, hash_number(raw->user_lock->id, (uintptr_t)function));
	main = use_in(&reading->main_callers, raw->user_lock->id);
	*use = (struct lock_use){ function, use->waits + waits };
	if (!main->function || use->waits > main->waits ||
	    (use->waits == main->waits && text_compare(function, main->function) < 0))
		*main = *use;
}

static const char *main_caller(const struct reading *reading, const struct raw_lock *lock)
{
	const struct lock_use *main = set_find(&reading->main_callers, lock->id, NULL, NULL);

	return main && !lock->place.dso ? main->function : NULL;
}

/* Each of these but the bare address is the same in the next run. */
static void format_user_lock(char *out, size_t size, const struct reading *reading,
			     const struct raw_lock *lock)
{
	struct dso *dso = lock->place.dso;
	struct dso_symbol symbol =
		dso ? dso_variable_at(dso, lock->place.at) : (struct dso_symbol){ 0 };
	const char *caller = main_caller(reading, lock);

	if (dso)
		frame_format_name(
			out, size,
			&(struct frame){ .function = symbol.name ?: basename(dso_path(dso)),
					 .offset = lock->place.at - symbol.address });
	else if (caller)
		snprintf(out, size, "%s@%s", lock->shared ? "shared" : "heap", caller);
	else
		snprintf(out, size, "0x%" PRIx64, lock->address);
}

static struct lock_name kernel_lock_name(const struct reading *reading, const struct raw_key *raw)
{
	const struct raw_origin *origin = raw->origin ?: &(struct raw_origin){ 0 };
	struct lock_evidence evidence = {
		.address = raw->lock,
		.type = raw->type,
		.home = origin->home,
		.offset = (uint32_t)origin->offset,
		.frames = origin->stack ? origin->stack->frames : NULL,
		.nr_frames = origin->stack ? origin->stack->nr : 0,
	};

	return lock_names_find(reading->lock_names, &evidence);
}

/* Gives the address of a lock that has no name. */
static void format_lock(char *out, size_t size, const struct reading *reading,
			const struct raw_key *raw)
{
	const char *name = raw->user_lock ? NULL : kernel_lock_name(reading, raw).text;

	if (raw->user_lock)
		format_user_lock(out, size, reading, raw->user_lock);
	else if (name)
		snprintf(out, size, "%s", name);
	else
		snprintf(out, size, "0x%" PRIx64, raw->lock);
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
	const struct named_stack *stack;
	const struct frame *frame;
	const char *known = NULL;
	char made[NAME_SIZE];

	switch (raw->overflow && key != KEY_TYPE ? NR_KEYS : key) {
	case KEY_CALLER:
		stack = stack_of(reading, raw);
		if (stack->visible->nr)
			frame_format_name(made, sizeof(made), stack->visible->frames[0]);
		else
			known = NAME_NO_STACK;
		break;
	case KEY_UCALLER:
		stack = stack_of(reading, raw);
		if (!stack->user_caller)
			known = stack->user_part_lost ? NAME_NO_STACK :
				raw->user_stack	      ? NAME_RUNTIME :
							NAME_KERNEL;
		else if (!(known = stack->user_caller->function))
			frame_format_name(made, sizeof(made), stack->user_caller);
		break;
	case KEY_HOLDER:
		frame = holder_frame(reading, raw);
		if (!frame)
			known = NAME_UNKNOWN;
		else if (frame->kernel || !reader->user_holders || !(known = frame->function))
			frame_format_name(made, sizeof(made), frame);
		break;
	case KEY_OWNER:
		known = raw->owner	     ? raw->owner->name :
			raw->held_by_readers ? NAME_READERS :
					       NAME_UNKNOWN;
		break;
	case KEY_TASK:
		known = raw->thread->name;
		break;
	case KEY_PROCESS:
		known = raw->process->name;
		break;
	case KEY_ADDR:
	case KEY_LOCK:
		format_lock(made, sizeof(made), reading, raw);
		if (key == KEY_LOCK && text_starts_with(made, "0x"))
			known = NAME_UNNAMED;
		break;
	case KEY_CGROUP:
		known = cgroups_path(reader->cgroups, raw->cgroup);
		snprintf(made, sizeof(made), "[cgroup %" PRIu64 "]", raw->cgroup);
		break;
	case KEY_TYPE:
		known = types_name(TYPE_BIT(raw->type));
		break;
	default:
		known = NAME_OTHER;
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
static void identify(struct reading *reading, const struct keys *keys, struct entry *entry,
		     const struct raw_key *raw)
{
	const struct named_stack *stack = stack_of(reading, raw);
	struct label *labels = entry->labels;

	if (keys_have(keys, KEY_CALLER) && stack->visible->nr) {
		labels[KEY_CALLER].dso = stack->visible->frames[0]->dso;
		labels[KEY_CALLER].file = stack->visible->frames[0]->file;
		labels[KEY_CALLER].line = stack->visible->frames[0]->line;
	}
	if (keys_have(keys, KEY_UCALLER) && stack->user_caller)
		labels[KEY_UCALLER].dso = stack->user_caller->dso;
	if (keys_have(keys, KEY_HOLDER) && holder_frame(reading, raw))
		labels[KEY_HOLDER].dso = holder_frame(reading, raw)->dso;
	if (keys_have(keys, KEY_OWNER) && raw->owner) {
		labels[KEY_OWNER].id = task_id(raw->owner);
		entry->owner_tid = raw->owner->tid;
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
		entry->addr = raw->user_lock ? raw->user_lock->address : raw->lock;
		labels[KEY_ADDR].id = raw->user_lock ? raw->user_lock->id : raw->lock;
	}
	if (keys_name_locks(keys) && raw->user_lock)
		entry->derived = main_caller(reading, raw->user_lock);
	else if (keys_name_locks(keys))
		entry->candidates = pool_string(&reading->profile->pool,
						kernel_lock_name(reading, raw).candidates);
}

/* A source can apply -L only by address. Waits that lost their lock may well have matched. */
static bool lock_is_wanted(const struct reading *reading, const struct raw_key *raw)
{
	const struct strings *wanted = &reading->reader->filters->locks;
	char made[NAME_SIZE], printed[NAME_SIZE];
	struct filtered_lock lock = { .address = raw->lock };

	if (!wanted->nr || raw->overflow || (!raw->user_lock && !reading->reader->filters_locks))
		return true;
	format_lock(made, sizeof(made), reading, raw);
	text_escape(printed, sizeof(printed), made);
	lock.name = text_starts_with(printed, "0x") ? NULL : printed;
	if (raw->user_lock)
		lock.address = raw->user_lock->address;
	else
		lock.cache = kernel_lock_name(reading, raw).cache;
	vec_for_each(item, wanted)
		if (filter_is_lock(*item, &lock))
			return true;
	return false;
}

/* The caller frees the names. */
static struct entry name_entry(struct reading *reading, const struct keys *keys,
			       const struct raw_key *raw)
{
	struct entry entry = {
		.types = TYPE_BIT(raw->type), .tid = NO_ID, .pid = NO_ID, .owner_tid = NO_ID
	};

	for (enum key key = 0; key < NR_KEYS; key++) {
		if (!keys_have(keys, key))
			continue;
		entry.labels[key].name = strdup(get_name(reading, raw, key));
		if (!entry.labels[key].name)
			out_of_memory();
	}
	if (!raw->overflow)
		identify(reading, keys, &entry, raw);
	return entry;
}

static bool is_wanted(struct reading *reading, const struct raw_key *raw)
{
	return filters_pass_stack(reading->reader->filters, stack_of(reading, raw)->visible) &&
	       lock_is_wanted(reading, raw);
}

static void read_entry(struct reading *reading, const struct raw_entry *raw)
{
	const struct reader *reader = reading->reader;
	bool of_holder = keys_show_holder_stacks(reader->keys);
	const struct named_stack *shown = named(reading, &raw->key, of_holder);
	const struct stack *stack = reader->stacks ? shown->visible : NULL;
	struct profile *profile = reading->profile;
	struct entry like;

	if (figures_are_empty(&raw->figures) || !is_wanted(reading, &raw->key))
		return;
	like = name_entry(reading, reader->keys, &raw->key);
	profile_add(profile, profile_row(profile, &like), stack, &raw->figures);

	if (raw->key.overflow)
		profile->lost[LOST_TABLE] += raw->figures.contended;
	else if (!of_holder && ((stack && !stack->nr) || shown->user_part_lost))
		profile->lost[LOST_STACK] += raw->figures.contended;
}

static void read_blocked(struct reading *reading, const struct tally *tally)
{
	size_t nr = tally->blocked.nr;
	AUTO_FREE struct raw_blocked *waits =
		nr ? must_copy(tally->blocked.items, nr * sizeof(*waits)) : NULL;

	deadlocks_find(waits, nr);
	for (size_t i = 0; i < nr; i++) {
		struct entry entry;

		if (!waits[i].deadlock && !is_wanted(reading, &waits[i].key))
			continue;
		entry = name_entry(reading, &blocked_keys, &waits[i].key);
		blocked_add(reading->profile, &entry, waits[i].ns, waits[i].deadlock);
		array_for_each(label, entry.labels)
			free(label->name);
	}
}

struct reader reader_for(const struct request *request, const struct ksyms *ksyms,
			 const struct cgroups *cgroups)
{
	return (struct reader){
		.keys = &request->keys,
		.filters = &request->filters,
		.stacks = request_needs_stacks(request),
		.user_holders = request->user_stacks || keys_have(&request->keys, KEY_UCALLER),
		.lines = request->lines,
		.max_stack = request->max_stack,
		.ksyms = ksyms,
		.cgroups = cgroups,
	};
}

struct profile *reader_read(const struct reader *reader, const struct tally *tally)
{
	struct reading reading = { .reader = reader, .profile = profile_new(reader->keys) };

	reading.lock_names = reader->lock_names ?: lock_names_new(reader->ksyms, NULL);
	memcpy(reading.profile->lost, tally->lost, sizeof(tally->lost));
	vec_for_each(raw, &tally->in_order)
		if ((*raw)->key.user_lock)
			count_lock_use(&reading, &(*raw)->key, (*raw)->figures.contended);
	vec_for_each(wait, &tally->blocked)
		if (wait->key.user_lock)
			count_lock_use(&reading, &wait->key, 0);
	vec_for_each(raw, &tally->in_order)
		read_entry(&reading, *raw);
	read_blocked(&reading, tally);
	if (keys_show_holder_stacks(reader->keys))
		profile_set_meta(reading.profile, "stacks_of", json_text("holder"));
	set_free(&reading.main_callers, free);
	set_free(&reading.lock_uses, free);
	set_free(&reading.stacks, free);
	if (!reader->lock_names)
		lock_names_free(reading.lock_names);
	return reading.profile;
}
