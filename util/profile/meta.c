#include "util/profile/meta.h"

#include <string.h>

#include "util/base/text.h"
#include "util/profile/types.h"

/* In a list of notes or of types. Real ones have a few, and a file may have any number. */
#define MAX_TEXTS 100

/* The ways in which a field of one profile is added to that of another. */

static void agreed(const struct member *member, void *sum, const void *part)
{
	if (!member_equal(member, sum, part))
		member_unset(member, sum);
}

static void added(const struct member *member UNUSED, void *sum, const void *part)
{
	*(uint64_t *)sum = saturating_add(*(uint64_t *)sum, *(const uint64_t *)part);
}

static void fewest(const struct member *member UNUSED, void *sum, const void *part)
{
	*(uint64_t *)sum = MIN(*(uint64_t *)sum, *(const uint64_t *)part);
}

static void either(const struct member *member UNUSED, void *sum, const void *part)
{
	*(bool *)sum |= *(const bool *)part;
}

/* Dates in UTC sort as text, and so do the places where a run can be stopped. */
static void earliest(const struct member *member, void *sum, const void *part)
{
	const char *first = *(char **)sum, *second = *(char *const *)part;

	if (second && (!first || strcmp(second, first) < 0))
		member_copy(member, sum, part);
}

static void worst(const struct member *member, void *sum, const void *part)
{
	const struct maybe_number *first = sum, *second = part;

	if (second->known && (!first->known || (uint64_t)second->value > (uint64_t)first->value))
		member_copy(member, sum, part);
}

static int compare_texts(const void *left, const void *right)
{
	return strcmp(*(char *const *)left, *(char *const *)right);
}

void meta_add_text(struct strings *list, const char *text)
{
	if (strings_have(list, text) || list->nr >= MAX_TEXTS)
		return;
	strings_add(list, text);
	vec_sort(list, compare_texts);
}

static void united(const struct member *member UNUSED, void *sum, const void *part)
{
	vec_for_each(text, (const struct strings *)part)
		meta_add_text(sum, *text);
}

/* Of the fields that only a later release knows, those are kept that are the same in both. */
static void each(const struct member *member, void *sum, const void *part)
{
	const struct object_head *other = part;
	struct object_head *head = sum;
	json_t *kept, *value;
	const char *name;

	if (!member_is_set(member, part))
		return;
	if (!member_is_set(member, sum)) {
		member_copy(member, sum, part);
		return;
	}
	for_each_member(inner, member->members)
		if (inner->add)
			inner->add(inner, MEMBER_OF(sum, inner), MEMBER_OF(part, inner));
	kept = must(json_object());
	json_object_foreach(head->others, name, value)
		/* Inside a field they may be counts, of which one part's would be wrong. */
		if (!member->name && json_equal(value, json_object_get(other->others, name)))
			json_put(kept, name, json_incref(value));
	json_decref(head->others);
	head->others = kept;
}

#define AT(type, member) offsetof(struct type, member), sizeof(((struct type *)0)->member)
#define COUNTER(type, name, member)                                      \
	{                                                                \
		name, AT(type, member), MEMBER_COUNT, true, .add = added \
	}

/* clang-format off */
static const struct member scope[] = {
	{ "command", AT(meta_scope, command), .kind = MEMBER_TEXTS },
	{ "pids", AT(meta_scope, pids), .kind = MEMBER_COUNTS },
	{ "children", AT(meta_scope, children), .kind = MEMBER_FLAG },
	{ "tids", AT(meta_scope, tids), .kind = MEMBER_COUNTS },
	{ "cpus", AT(meta_scope, cpus), .kind = MEMBER_COUNTS },
	{ "comms", AT(meta_scope, comms), .kind = MEMBER_TEXTS },
	{ "cgroups", AT(meta_scope, cgroups), .kind = MEMBER_TEXTS },
	{ "all_cpus", AT(meta_scope, all_cpus), .kind = MEMBER_FLAG },
	{ "mixed", AT(meta_scope, mixed), .kind = MEMBER_FLAG },
	{ 0 },
}, filters[] = {
	{ "types", AT(meta_filters, types), .kind = MEMBER_TEXTS },
	{ "locks", AT(meta_filters, locks), .kind = MEMBER_TEXTS },
	{ "functions", AT(meta_filters, functions), .kind = MEMBER_TEXTS },
	{ "excluded", AT(meta_filters, excluded), .kind = MEMBER_TEXTS },
	{ "skip_frames", AT(meta_filters, skip_frames), .kind = MEMBER_TEXTS },
	{ "min_wait_ns", AT(meta_filters, min_wait), .kind = MEMBER_COUNT },
	{ "recorded_with", AT(meta_filters, recorded_with), MEMBER_NESTED,
	  .members = filters, sizeof(struct meta_filters) },
	{ "mixed", AT(meta_filters, mixed), .kind = MEMBER_FLAG },
	{ 0 },
}, blocked[] = {
	{ "comm", AT(meta_blocked, comm), MEMBER_TEXT, .always = true },
	{ "tid", AT(meta_blocked, tid), MEMBER_MAYBE, .always = true },
	{ "type", AT(meta_blocked, type), MEMBER_TEXT, .always = true },
	{ "kind", AT(meta_blocked, kind), .kind = MEMBER_TEXT },
	{ "addr", AT(meta_blocked, addr), MEMBER_TEXT, .always = true },
	{ "lock", AT(meta_blocked, lock), MEMBER_TEXT, .always = true },
	{ "owner", AT(meta_blocked, owner), MEMBER_TEXT, .always = true },
	{ "owner_tid", AT(meta_blocked, owner_tid), MEMBER_MAYBE, .always = true },
	{ "wait_ns", AT(meta_blocked, wait_ns), MEMBER_COUNT, .always = true },
	{ "deadlock", AT(meta_blocked, deadlock), MEMBER_MAYBE, .always = true },
	{ 0 },
}, interval[] = {
	{ "number", AT(meta_interval, number), .kind = MEMBER_COUNT },
	{ "end", AT(meta_interval, end), .kind = MEMBER_TEXT },
	{ 0 },
}, kernel_stacks[] = {
	COUNTER(meta_kernel_stacks, "unwound", unwound),
	COUNTER(meta_kernel_stacks, "shortcut", shortcut),
	COUNTER(meta_kernel_stacks, "checked", checked),
	COUNTER(meta_kernel_stacks, "wrong", wrong),
	{ 0 },
}, user_stacks[] = {
	COUNTER(meta_user_stacks, "unwound", unwound),
	COUNTER(meta_user_stacks, "truncated", truncated),
	COUNTER(meta_user_stacks, "steps", steps),
	COUNTER(meta_user_stacks, "parsed", parsed),
	COUNTER(meta_user_stacks, "recognised", recognised),
	COUNTER(meta_user_stacks, "checked", checked),
	COUNTER(meta_user_stacks, "wrong", wrong),
	{ 0 },
}, sleeps[] = {
	{ "call", AT(meta_sleep, call), MEMBER_TEXT, .always = true },
	COUNTER(meta_sleep, "count", count),
	COUNTER(meta_sleep, "total_ns", total),
	{ 0 },
}, cpu_time[] = {
	COUNTER(meta_cpu_time, "running_ns", running),
	COUNTER(meta_cpu_time, "runnable_ns", runnable),
	COUNTER(meta_cpu_time, "throttled_ns", throttled),
	{ 0 },
}, idle[] = {
	COUNTER(meta_idle, "contended", contended),
	COUNTER(meta_idle, "wait_total_ns", total),
	{ "types", AT(meta_idle, types), MEMBER_TEXTS, .add = united },
	{ 0 },
}, delays[] = {
	{ "asked", AT(meta_delays, asked), MEMBER_TEXTS, .add = united },
	COUNTER(meta_delays, "made", made),
	COUNTER(meta_delays, "skipped", skipped),
	{ 0 },
}, rules[] = {
	{ "digest", AT(meta_rules, digest), .kind = MEMBER_TEXT },
	{ "files", AT(meta_rules, files), .kind = MEMBER_TEXTS },
	{ "lock_frames", AT(meta_rules, lock_frames), .kind = MEMBER_TEXTS },
	{ "idle_frames", AT(meta_rules, idle_frames), .kind = MEMBER_TEXTS },
	{ "no_builtin", AT(meta_rules, no_builtin), .kind = MEMBER_FLAG },
	{ 0 },
}, perf_data[] = {
	{ "command", AT(meta_perf_data, command), MEMBER_TEXTS, true, .add = agreed },
	{ "cut_short", AT(meta_perf_data, cut_short), MEMBER_FLAG, true, .add = either },
	COUNTER(meta_perf_data, "left_out", left_out),
	{ 0 },
};

/* meta_add() itself adds those that have no way to. */
static const struct member fields[] = {
	{ "kernel", AT(meta, kernel), MEMBER_TEXT, true, .add = agreed },
	{ "arch", AT(meta, arch), MEMBER_TEXT, .add = agreed },
	{ "boot_id", AT(meta, boot_id), MEMBER_TEXT, true, .add = agreed },
	{ "cpus", AT(meta, cpus), MEMBER_MAYBE, true, .add = agreed },
	{ "start", AT(meta, start), MEMBER_TEXT, true, .add = earliest },
	COUNTER(meta, "duration_ns", duration_ns),
	{ "interval", AT(meta, interval), MEMBER_OBJECT, .add = agreed, interval },
	{ "locks", AT(meta, locks), .kind = MEMBER_TEXTS },
	{ "types", AT(meta, types), .kind = MEMBER_TEXTS },
	{ "scope", AT(meta, scope), MEMBER_OBJECT, .members = scope },
	{ "filters", AT(meta, filters), MEMBER_OBJECT, .members = filters },
	{ "kernel_stacks", AT(meta, kernel_stacks), MEMBER_OBJECT, .add = each, kernel_stacks },
	{ "user_stacks", AT(meta, user_stacks), MEMBER_OBJECT, .add = each, user_stacks },
	{ "idle", AT(meta, idle), MEMBER_OBJECT, .add = each, idle },
	{ "delays", AT(meta, delays), MEMBER_OBJECT, .add = each, delays },
	{ "rules", AT(meta, rules), MEMBER_OBJECT, .add = agreed, rules },
	{ "notes", AT(meta, notes), MEMBER_TEXTS, .add = united },
	{ "sleeps", AT(meta, sleeps), MEMBER_LIST, .members = sleeps, sizeof(struct meta_sleep) },
	{ "cpu_time", AT(meta, cpu_time), MEMBER_OBJECT, .add = each, cpu_time },
	{ "exit_status", AT(meta, exit_status), MEMBER_MAYBE, true, .add = worst },
	{ "stopped", AT(meta, stopped), MEMBER_TEXT, .add = earliest },
	{ "stacks_of", AT(meta, stacks_of), MEMBER_TEXT, .add = agreed },
	{ "holds", AT(meta, holds), MEMBER_FLAG, .add = agreed },
	{ "causes", AT(meta, causes), MEMBER_FLAG, .add = agreed },
	{ "longest", AT(meta, longest), MEMBER_COUNT, .add = fewest },
	{ "perf_data", AT(meta, perf_data), MEMBER_OBJECT, .add = each, perf_data },
	{ "blocked", AT(meta, blocked), MEMBER_LIST, .members = blocked, sizeof(struct meta_blocked) },
	{ "truncated", AT(meta, truncated), MEMBER_FLAG, true, .add = either },
	{ 0 },
};
/* clang-format on */

static const struct member whole = { .size = sizeof(struct meta),
				     MEMBER_OBJECT,
				     .members = fields };

static const struct member *field_at(size_t offset)
{
	const struct member *field = fields;

	while (field->offset != offset)
		field++;
	return field;
}

#define FIELD(member) field_at(offsetof(struct meta, member))

void meta_update(struct meta *meta, const struct meta *news)
{
	for_each_member(field, fields)
		if (member_is_set(field, MEMBER_OF(news, field)))
			member_copy(field, MEMBER_OF(meta, field), MEMBER_OF(news, field));
	meta->given |= news->given;
	meta->others = meta->others ?: json_incref(news->others);
}

void meta_unset_at(struct meta *meta, size_t offset)
{
	member_unset(field_at(offset), (char *)meta + offset);
}

/* Threads of different runs do not block each other, so of their lists one deadlock is kept. */
static void add_blocked(struct meta *sum, const struct meta *part)
{
	json_auto_t *first = member_to_json(FIELD(blocked), &sum->blocked);
	json_auto_t *second = member_to_json(FIELD(blocked), &part->blocked);
	AUTO_FREE char *own = must(json_dumps(first, JSON_SORT_KEYS)),
		       *other = must(json_dumps(second, JSON_SORT_KEYS));

	/* Of two, the first by its text, so that the order of the parts does not show. */
	if (meta_deadlocked(part) && (!meta_deadlocked(sum) || strcmp(other, own) < 0))
		member_copy(FIELD(blocked), &sum->blocked, &part->blocked);
	else if (!meta_deadlocked(sum) && strcmp(other, own) != 0)
		meta_unset(sum, blocked);
}

static int compare_sleeps(const void *left, const void *right)
{
	const struct meta_sleep *a = left, *b = right;

	return COMPARE(b->total, a->total) ?: text_compare(a->call, b->call);
}

void meta_sort_sleeps(struct meta *meta)
{
	vec_sort(&meta->sleeps, compare_sleeps);
}

void meta_add_idle(struct meta *meta, uint32_t types, const struct figures *figures)
{
	AUTO_STRINGS names = { 0 };

	meta->idle.given = true;
	meta->idle.contended = saturating_add(meta->idle.contended, figures->contended);
	meta->idle.total = saturating_add(meta->idle.total, figures->total);
	types_add_names(types, &names);
	united(NULL, &meta->idle.types, &names);
}

void meta_add_sleep(struct meta *meta, const char *call, uint64_t count, uint64_t total)
{
	vec_for_each(sleep, &meta->sleeps) {
		if (text_compare(sleep->call, call) == 0) {
			sleep->count = saturating_add(sleep->count, count);
			sleep->total = saturating_add(sleep->total, total);
			return;
		}
	}
	if (count || total)
		vec_push(&meta->sleeps, (struct meta_sleep){ .call = must_strdup(call),
							     .count = count,
							     .total = total });
}

static int compare_calls(const void *left, const void *right)
{
	return text_compare(((const struct meta_sleep *)left)->call,
			    ((const struct meta_sleep *)right)->call);
}

static void add_sleeps(struct meta *sum, const struct meta *part)
{
	struct meta_sleep *last = NULL;

	vec_for_each(sleep, &part->sleeps)
		vec_push(&sum->sleeps,
			 (struct meta_sleep){ .call = sleep->call ? must_strdup(sleep->call) : NULL,
					      .count = sleep->count,
					      .total = sleep->total });
	vec_sort(&sum->sleeps, compare_calls);
	vec_for_each(sleep, &sum->sleeps) {
		json_decref(sleep->others);
		sleep->others = NULL;
		if (last && !compare_calls(last, sleep)) {
			last->count = saturating_add(last->count, sleep->count);
			last->total = saturating_add(last->total, sleep->total);
			free(sleep->call);
		} else {
			last = last ? last + 1 : sum->sleeps.items;
			*last = *sleep;
		}
	}
	sum->sleeps.nr = last ? (size_t)(last - sum->sleeps.items) + 1 : 0;
	meta_sort_sleeps(sum);
}

/* The first release left out condvars and semaphores, unless -Y named them. */
uint32_t meta_types(const struct meta *meta)
{
	uint32_t spaces = (meta_has_locks(meta, "kernel") ? TYPES_KERNEL : 0) |
			  (meta_has_locks(meta, "user") ? TYPES_USER : 0);
	uint32_t named = types_of_names(&meta->filters.types) & TYPES_UNSURE & TYPES_FUTEX;

	return spaces & (meta->types.nr ? types_of_names(&meta->types) : ~TYPES_LATER | named);
}

void meta_set_types(struct meta *meta, uint32_t types)
{
	strings_free(&meta->types);
	types_add_names(types, &meta->types);
}

uint32_t meta_idle_types(const struct meta *meta)
{
	return (types_of_names(&meta->idle.types) & TYPES_ALL) ?:
		       (TYPES_IDLE | TYPES_UNSURE) & TYPES_FUTEX;
}

/* The sum has each type that either part has, unless the other is too old to have seen it. */
static uint32_t types_of_both(const struct meta *a, const struct meta *b)
{
	uint32_t first = meta_types(a), second = meta_types(b);
	uint32_t blind = (a->types.nr ? 0 : TYPES_LATER) | (b->types.nr ? 0 : TYPES_LATER);

	return (first | second) & ~blind;
}

void meta_add(struct meta *sum, const struct meta *part)
{
	static const char *const spaces[] = { "kernel", "user" };
	bool is_first = meta_is_empty(sum);
	uint32_t types = types_of_both(sum, part);
	struct strings locks = { 0 };

	each(&whole, sum, part);
	array_for_each(space, spaces)
		if (meta_has_locks(sum, *space) || meta_has_locks(part, *space))
			strings_add(&locks, *space);
	strings_free(&sum->locks);
	sum->locks = locks;
	if (is_first)
		return;
	if (!member_equal(FIELD(scope), &sum->scope, &part->scope))
		meta_update(sum, &(struct meta){ .scope.mixed = true });
	if (!member_equal(FIELD(filters), &sum->filters, &part->filters))
		meta_update(sum, &(struct meta){ .filters.mixed = true });
	add_blocked(sum, part);
	add_sleeps(sum, part);
	if (sum->types.nr || part->types.nr)
		meta_set_types(sum, types);
}

bool meta_is_empty(const struct meta *meta)
{
	return !member_is_set(&whole, meta);
}

void meta_free(struct meta *meta)
{
	member_unset(&whole, meta);
}

json_t *meta_to_json(const struct meta *meta)
{
	return member_to_json(&whole, meta);
}

void meta_from_json(struct meta *meta, json_t *object)
{
	member_from_json(&whole, meta, object);
}

bool meta_has_locks(const struct meta *meta, const char *space)
{
	vec_for_each(name, &meta->locks)
		if (strcmp(*name, space) == 0)
			return true;
	return !meta->locks.nr && strcmp(space, "kernel") == 0;
}

uint64_t meta_unseen_32_bit(const struct meta *meta)
{
	vec_for_each(sleep, &meta->sleeps)
		if (text_compare(sleep->call, NAME_32_BIT) == 0 && meta_has_locks(meta, "user"))
			return sleep->total;
	return 0;
}

bool meta_is_filtered(const struct meta *meta)
{
	struct meta_filters dropping = meta->filters;

	dropping.given = false;
	dropping.skip_frames.nr = 0;
	return member_is_set(FIELD(filters), &dropping);
}

size_t meta_deadlocked(const struct meta *meta)
{
	size_t count = 0;

	vec_for_each(wait, &meta->blocked)
		count += wait->deadlock.value != 0;
	return count;
}
