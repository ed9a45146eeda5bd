#include "util/profile/profile.h"

#include <string.h>

#include "util/base/text.h"
#include "util/profile/types.h"

#define ROWS_AHEAD 8

const char *const evidence_names[NR_EVIDENCES] = { NULL, "not-woken", "woken", "handed-over" };

struct profile *profile_new(const struct keys *keys)
{
	struct profile *profile = must_alloc(1, sizeof(*profile));

	profile->keys = *keys;
	return profile;
}

static void free_names(struct entry *entry)
{
	array_for_each(label, entry->labels) {
		free(label->name);
		label->name = NULL;
	}
}

static void free_stack(struct entry_stack *part)
{
	figures_free(&part->figures);
	vec_free(&part->holders);
	free(part);
}

static void free_entry(struct entry *entry)
{
	vec_for_each(part, &entry->stacks) {
		vec_for_each(holder, &(*part)->holders)
			free_stack(*holder);
		free_stack(*part);
	}
	vec_free(&entry->stacks);
	vec_free(&entry->runs);
	vec_for_each(part, &entry->parts) {
		figures_free(&part->figures);
		vec_free(&part->runs);
	}
	vec_free(&entry->parts);
	figures_free(&entry->figures);
	free_names(entry);
	free(entry);
}

void profile_drop_rows(struct profile *profile)
{
	set_free(&profile->stack_index, NULL);
	set_free(&profile->entry_index, NULL);
	for (size_t row = 0; row < profile->entries.nr; row++)
		free_entry((struct entry *)profile_entry_at(profile, row));
	vec_for_each(entry, &profile->unsure)
		free_entry(*entry);
	vec_free(&profile->entries);
	vec_free(&profile->unsure);
	vec_free(&profile->longest);
	vec_free(&profile->over_time);
	tape_free(profile->tape);
	set_free(&profile->pool.stacks, free);
	set_free(&profile->pool.frames, free);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	profile_drop_rows(profile);
	vec_free(&profile->runs);
	pool_free(&profile->pool);
	meta_free(&profile->meta);
	free(profile);
}

void profile_leave_for_exit(struct profile *profile)
{
	/* Within reach, so that a leak checker still reports only true leaks. */
	static struct profile *left;

	profile_free(left);
	left = profile;
}

/* The part of the type that tells rows apart. One address with two kinds of lock is two locks. */
static uint32_t row_types(const struct keys *keys, const struct entry *entry)
{
	if (keys_split_types(keys))
		return entry->types;
	return keys_name_locks(keys) ? types_family(entry->types) : 0;
}

static const char *row_later_type(const struct keys *keys, const struct entry *entry)
{
	return keys_split_types(keys) || keys_name_locks(keys) ? entry->later_type.name : NULL;
}

static const char *row_kind(const struct keys *keys, const struct entry *entry)
{
	return keys_split_types(keys) ? entry->kind : NULL;
}

/* Where a later release's type meets another, all that is known of the row is its space. */
static void add_types(struct entry *entry, const struct entry *like)
{
	entry->types |= like->types;
	if (entry->later_type.name == like->later_type.name &&
	    entry->later_type.space == like->later_type.space)
		return;
	entry->types = (entry->types & TYPES_KERNEL ? TYPES_KERNEL : 0) |
		       (entry->types & TYPES_USER ? TYPES_USER : 0);
	entry->later_type = (struct later_type){ 0 };
}

struct row_key {
	const struct keys *keys;
	const struct entry *entry;
};

bool name_is_address(const char *name)
{
	return text_starts_with(name, "0x");
}

int label_compare(const struct label *a, const struct label *b)
{
	int order = text_compare(a->name, b->name) ?: text_compare(a->dso, b->dso);

	order = order ?: text_compare(a->file, b->file);
	return order ?: COMPARE(a->line, b->line) ?: COMPARE(a->id, b->id);
}

static bool same_row(const void *item, const void *wanted)
{
	const struct row_key *key = wanted;
	const struct entry *a = item, *b = key->entry;

	for (enum key k = 0; k < NR_KEYS; k++)
		if (label_compare(&a->labels[k], &b->labels[k]))
			return false;
	return a->boot == b->boot && a->unsure == b->unsure && a->evidence == b->evidence &&
	       row_kind(key->keys, a) == row_kind(key->keys, b) &&
	       row_types(key->keys, a) == row_types(key->keys, b) &&
	       row_later_type(key->keys, a) == row_later_type(key->keys, b);
}

uint64_t profile_row_id(const struct profile *profile, const struct entry *entry)
{
	uint64_t id = hash_string(row_types(&profile->keys, entry), entry->boot);

	id = hash_string(id, row_later_type(&profile->keys, entry));
	id = hash_string(id + 2ULL * entry->evidence + entry->unsure,
			 row_kind(&profile->keys, entry));
	array_for_each(label, entry->labels) {
		if (!label->name)
			continue;
		id = hash_string(hash_number(id, label->id), label->name);
		id = hash_string(hash_string(hash_number(id, label->line), label->dso),
				 label->file);
	}
	return id;
}

bool entry_has_ids(const struct entry *entry)
{
	array_for_each(label, entry->labels)
		if (label->id)
			return true;
	return false;
}

/* One build may have run from two paths. If the places differ in more, only the reason is kept. */
static void add_gaps(struct profile *profile, struct entry *entry, const struct entry *like)
{
	const struct frame *own = entry->lock_place ?: &(struct frame){ 0 };
	const struct frame *other = like->lock_place ?: &(struct frame){ 0 };
	struct frame common = { 0 };

	for (enum key key = 0; key < NR_KEYS; key++)
		entry->labels[key].missing =
			MAX(entry->labels[key].missing, like->labels[key].missing);
	if (entry->lock_place == like->lock_place)
		return;
	if (own->build_id && own->build_id == other->build_id && own->address == other->address)
		common = text_compare(own->dso, other->dso) < 0 ? *own : *other;
	common.missing = MAX(own->missing, other->missing);
	entry->lock_place = pool_frame(&profile->pool, &common);
}

struct entry *profile_row(struct profile *profile, struct entry *like)
{
	struct row_key key = { &profile->keys, like };
	uint64_t hash = hash_number(row_types(&profile->keys, like), (uintptr_t)like->boot);
	struct entry *entry;

	hash = hash_number(hash, (uintptr_t)row_later_type(&profile->keys, like));
	array_for_each(label, like->labels)
		if (label->name)
			hash = hash_string(hash_number(hash, label->id), label->name);
	entry = set_find(&profile->entry_index, hash, same_row, &key);
	if (entry) {
		add_types(entry, like);
		add_gaps(profile, entry, like);
		/* These can differ between two views of one task or lock. Order must not matter. */
		entry->tid = MAX(entry->tid, like->tid);
		entry->pid = MAX(entry->pid, like->pid);
		entry->owner_tid = MAX(entry->owner_tid, like->owner_tid);
		entry->addr = MAX(entry->addr, like->addr);
		entry->derived |= like->derived;
		entry->kind = entry->kind == like->kind ? entry->kind : NULL;
		entry->via = entry->via == like->via ? entry->via : NULL;
		if (text_compare(like->candidates, entry->candidates) > 0)
			entry->candidates = like->candidates;
		if (text_compare(like->object, entry->object) > 0)
			entry->object = like->object;
		free_names(like);
		return entry;
	}

	entry = must_copy(like, sizeof(*like));
	memset(&entry->figures, 0, sizeof(entry->figures));
	memset(&entry->stacks, 0, sizeof(entry->stacks));
	memset(&entry->runs, 0, sizeof(entry->runs));
	memset(&entry->parts, 0, sizeof(entry->parts));
	memset(like->labels, 0, sizeof(like->labels));
	set_add(&profile->entry_index, hash, entry);
	vec_push(entry->unsure ? &profile->unsure : &profile->entries, entry);
	return entry;
}

struct entry *profile_row_like(struct profile *profile, const struct entry *other)
{
	const struct keys *keys = &profile->keys;
	bool task = keys_have(keys, KEY_TASK);
	struct entry like = {
		.types = other->types,
		.later_type = { pool_string(&profile->pool, other->later_type.name),
				pool_string(&profile->pool, other->later_type.space) },
		.tid = task ? other->tid : NO_ID,
		.pid = task || keys_have(keys, KEY_PROCESS) ? other->pid : NO_ID,
		.owner_tid = keys_have(keys, KEY_OWNER) ? other->owner_tid : NO_ID,
		.addr = keys_have(keys, KEY_ADDR) ? other->addr : 0,
		.derived = keys_name_locks(keys) && other->derived,
		.unsure = other->unsure,
		.evidence = other->unsure ? other->evidence : EVIDENCE_NONE,
		.kind = pool_string(&profile->pool, other->kind),
		.via = pool_string(&profile->pool, other->via),
		.object = keys_have(keys, KEY_ADDR) ? pool_string(&profile->pool, other->object) :
						      NULL,
	};

	if (keys_name_locks(keys))
		like.candidates = pool_string(&profile->pool, other->candidates);
	if (keys_name_locks(keys) && other->lock_place)
		like.lock_place = pool_frame(&profile->pool, other->lock_place);
	for (size_t i = 0; i < keys->nr; i++) {
		enum key key = keys->items[i];
		const struct label *label = &other->labels[key];

		like.labels[key] = (struct label){
			.name = must_strdup(entry_name_by(other, key)),
			.dso = pool_string(&profile->pool, label->dso),
			.file = pool_string(&profile->pool, label->file),
			.line = label->line,
			.missing = label->missing,
			.id = label->id,
		};
	}
	if (entry_has_ids(&like))
		like.boot = pool_string(&profile->pool, other->boot);
	return profile_row(profile, &like);
}

static bool same_entry_stack(const void *item, const void *key)
{
	const struct entry_stack *a = item, *b = key;

	return a->list == b->list && a->stack == b->stack;
}

static struct entry_stack *part_for(struct profile *profile, struct entry_stacks *list,
				    const struct stack *stack)
{
	struct entry_stack key = { .list = list, .stack = stack };
	uint64_t hash = hash_number((uintptr_t)list, (uintptr_t)stack);
	struct entry_stack *part = set_find(&profile->stack_index, hash, same_entry_stack, &key);

	if (!part) {
		part = must_copy(&key, sizeof(key));
		set_add(&profile->stack_index, hash, part);
		vec_push(list, part);
	}
	return part;
}

/*
 * The part that more waits go to, in a list that divides `whole`, or NULL if it stays undivided.
 * Where only some of the waits have stacks, the others go under the empty one.
 */
static struct entry_stack *divide(struct profile *profile, struct entry_stacks *list,
				  const struct figures *whole, const struct stack *stack)
{
	if (!stack && !list->nr)
		return NULL;
	if (!list->nr && !figures_are_empty(whole))
		figures_add(&part_for(profile, list,
				      pool_stack(&profile->pool, NULL, 0, false, MISSING_NONE))
				     ->figures,
			    whole);
	return part_for(profile, list,
			stack ?: pool_stack(&profile->pool, NULL, 0, false, MISSING_NONE));
}

void profile_add_held(struct profile *profile, struct entry *entry, const struct stack *stack,
		      const struct stack *holder, const struct figures *figures)
{
	struct entry_stack *part = divide(profile, &entry->stacks, &entry->figures, stack);
	struct entry_stack *held =
		part ? divide(profile, &part->holders, &part->figures, holder) : NULL;

	if (held)
		figures_add(&held->figures, figures);
	if (part)
		figures_add(&part->figures, figures);
	figures_add(&entry->figures, figures);
}

void profile_add(struct profile *profile, struct entry *entry, const struct stack *stack,
		 const struct figures *figures)
{
	profile_add_held(profile, entry, stack, NULL, figures);
}

struct type_part *entry_part_for(struct entry *entry, uint32_t types, bool always)
{
	uint32_t type = types & ~TYPES_LATER ? 0 : types;

	if (!entry->parts.nr) {
		bool is_empty = figures_are_empty(&entry->figures);

		if (is_empty)
			entry->only_part = type;
		if (entry->only_part == type && !always)
			return NULL;
		if (!is_empty) {
			vec_push(&entry->parts, (struct type_part){ .type = entry->only_part });
			figures_add(&entry->parts.items->figures, &entry->figures);
			run_log_add_log(&entry->parts.items->runs, 0, &entry->runs);
		}
	}
	vec_for_each(part, &entry->parts)
		if (part->type == type)
			return part;
	vec_push(&entry->parts, (struct type_part){ .type = type });
	return &entry->parts.items[entry->parts.nr - 1];
}

struct profile profile_of_unsure(const struct profile *profile)
{
	struct profile view = *profile;

	view.entries = profile->unsure;
	view.unsure = (struct entries){ 0 };
	return view;
}

static uint64_t total_of(const struct entries *entries)
{
	uint64_t total = 0;

	vec_for_each(entry, entries)
		total = saturating_add(total, (*entry)->figures.total);
	return total;
}

bool profile_is_mostly_unsure(const struct profile *profile)
{
	return profile->unsure.nr && total_of(&profile->unsure) > total_of(&profile->entries);
}

const struct entry *profile_entry_at(const struct profile *profile, size_t row)
{
	struct entry *const *entries = profile->entries.items;

	/* Sorted rows lie all over the heap, and fetching one takes as long as printing it. */
	if (row + ROWS_AHEAD < profile->entries.nr) {
		const struct entry *far = entries[row + ROWS_AHEAD];
		const struct entry *near = entries[row + ROWS_AHEAD / 2];

		__builtin_prefetch(&far->labels[profile->keys.items[0]]);
		__builtin_prefetch(&far->types);
		__builtin_prefetch(&far->figures.histogram);
		__builtin_prefetch(entry_name(profile, near));
		__builtin_prefetch(near->figures.histogram.items);
	}
	return entries[row];
}

struct figures profile_totals(const struct profile *profile)
{
	struct figures totals = { 0 };

	for (size_t row = 0; row < profile->entries.nr; row++)
		figures_add(&totals, &profile_entry_at(profile, row)->figures);
	return totals;
}

size_t profile_run_count(const struct profile *profile)
{
	return profile->runs.nr ?: 1;
}

struct figures *profile_run_totals(const struct profile *profile)
{
	struct figures *totals = must_alloc(profile_run_count(profile), sizeof(*totals));

	if (!profile->runs.nr)
		totals[0] = profile_totals(profile);
	vec_for_each(entry, &profile->entries)
		run_log_add_to(&(*entry)->runs, totals);
	return totals;
}

void run_totals_free(const struct profile *profile, struct figures *totals)
{
	for (size_t run = 0; run < profile_run_count(profile); run++)
		figures_free(&totals[run]);
	free(totals);
}

void lost_add(uint64_t sum[NR_LOSSES], const uint64_t part[NR_LOSSES])
{
	for (enum loss loss = 0; loss < NR_LOSSES; loss++)
		sum[loss] = saturating_add(sum[loss], part[loss]);
}

uint64_t lost_total(const uint64_t lost[NR_LOSSES])
{
	uint64_t total = 0;

	for (enum loss loss = 0; loss < LOST_MISSED_EVENTS; loss++)
		total = saturating_add(total, lost[loss]);
	return total;
}

uint64_t profile_lost_total(const struct profile *profile)
{
	return lost_total(profile->lost);
}

bool profile_has_little(const struct profile *profile)
{
	uint64_t total = total_of(&profile->entries);

	return !total || total < profile->meta.duration_ns / 100;
}

bool profile_has_stacks(const struct profile *profile)
{
	vec_for_each(entry, &profile->entries)
		if (!(*entry)->stacks.nr)
			return false;
	return true;
}

static bool names_an_address(const struct profile *profile, enum key key)
{
	if (keys_have(&profile->keys, key))
		profile_for_each_row(entry, profile)
			if (name_is_address((*entry)->labels[key].name))
				return true;
	return false;
}

bool profile_has_kernel_addresses(const struct profile *profile)
{
	const struct frame *frame;

	if (keys_have(&profile->keys, KEY_ADDR) || profile->meta.blocked.nr || profile->longest.nr)
		return true;
	for (const struct meta_filters *filters = &profile->meta.filters; filters;
	     filters = filters->recorded_with.items)
		if (filters->locks.nr)
			return true;
	if (names_an_address(profile, KEY_CALLER) || names_an_address(profile, KEY_HOLDER))
		return true;
	set_for_each(frame, &profile->pool.frames)
		if (frame->kernel && !frame->function)
			return true;
	return false;
}

const char *loss_name(enum loss loss)
{
	static const char *const names[NR_LOSSES] = {
		[LOST_STACK] = "stack", [LOST_TABLE] = "table",
		[LOST_SLOT] = "slot",	[LOST_INPUT] = "input",
		[LOST_OTHER] = "other", [LOST_MISSED_EVENTS] = "missed_events",
	};

	return names[loss];
}

const char *entry_type_name(const struct entry *entry)
{
	return entry->later_type.name ?: types_name(entry->types);
}

const char *entry_kind_name(const struct entry *entry)
{
	return entry->kind ?: entry_type_name(entry);
}

const char *entry_space(const struct entry *entry)
{
	return entry->later_type.space ?: types_space(entry->types);
}

const char *entry_lock_name(const struct entry *entry)
{
	const char *name = entry->labels[KEY_ADDR].name ?: entry->labels[KEY_LOCK].name;

	return name && !name_is_address(name) && strcmp(name, NAME_UNNAMED) != 0 ? name : NULL;
}

const char *entry_name_by(const struct entry *entry, enum key key)
{
	if (key == KEY_TYPE)
		return entry_type_name(entry);
	if (key == KEY_LOCK)
		return entry_lock_name(entry) ?: NAME_UNNAMED;
	return entry->labels[key].name;
}
