#include "util/profile/combine/regroup.h"

#include <string.h>

#include "util/base/text.h"
#include "util/profile/types.h"

static bool is_lock(const struct entry *entry, const char *item)
{
	return filter_is_lock(item, &(struct filtered_lock){ .address = entry->addr,
							     .name = entry_lock_name(entry) });
}

bool entry_is_overflow(const struct entry *entry)
{
	array_for_each(label, entry->labels)
		if (!label->id && text_compare(label->name, NAME_OTHER) == 0)
			return true;
	return false;
}

static bool entry_passes(const struct entry *entry, const struct filters *filters)
{
	uint32_t types = entry->later_type.name ? TYPE_BIT(LOCK_UNKNOWN) : entry->types;

	if (!filters_pass_type(filters, types, entry->kind) ||
	    (filters->space && strcmp(entry_space(entry), filters->space) != 0))
		return false;
	vec_for_each(lock, &filters->locks)
		if (is_lock(entry, *lock))
			return true;
	/* Waits that lost their lock may well have matched. */
	return !filters->locks.nr || entry_is_overflow(entry);
}

static void add_runs(const struct profile *profile, struct run_log *log,
		     const struct profile *source, const struct figures *figures,
		     const struct run_log *runs)
{
	size_t first = profile->runs.nr - profile_run_count(source);

	if (!profile->runs.nr)
		return;
	if (!source->runs.nr)
		run_log_add(log, first, figures);
	run_log_add_log(log, first, runs);
}

/* Before the entry is added to the row itself. */
static void add_parts(const struct profile *profile, struct entry *row,
		      const struct profile *source, const struct entry *entry)
{
	const struct type_part whole = { entry->types, entry->figures, entry->runs };

	for (size_t i = 0; i < MAX(entry->parts.nr, 1); i++) {
		const struct type_part *from = entry->parts.nr ? &entry->parts.items[i] : &whole;
		struct type_part *to = entry_part_for(row, from->type, entry->parts.nr);

		if (to) {
			figures_add(&to->figures, &from->figures);
			add_runs(profile, &to->runs, source, &from->figures, &from->runs);
		}
	}
}

void profile_add_runs_and_parts(const struct profile *profile, struct entry *row,
				const struct profile *source, const struct entry *entry)
{
	add_parts(profile, row, source, entry);
	add_runs(profile, &row->runs, source, &entry->figures, &entry->runs);
}

/* Whether rows by these keys show other stacks than the source's do: those of the holders. */
static bool turns_to_holders(const struct profile *source, const struct keys *keys)
{
	return keys_show_holder_stacks(keys) && !keys_show_holder_stacks(&source->keys);
}

static void add_stack(struct profile *profile, struct entry *row, bool of_holders,
		      const struct entry_stack *part)
{
	struct stack_pool *pool = &profile->pool;
	const struct stack *waiter = of_holders ? NULL : pool_copy_stack(pool, part->stack);

	if (!part->holders.nr || !keys_have(&profile->keys, KEY_HOLDER)) {
		profile_add(profile, row, waiter, &part->figures);
		return;
	}
	vec_for_each(held, &part->holders) {
		const struct stack *holder = pool_copy_stack(pool, (*held)->stack);

		profile_add_held(profile, row, waiter ?: holder, waiter ? holder : NULL,
				 &(*held)->figures);
	}
}

void profile_add_entry(struct profile *profile, const struct profile *source,
		       const struct entry *entry, const struct filters *filters)
{
	struct entry *row = NULL, like = *entry;

	if (!entry_passes(entry, filters))
		return;
	/* -Y makes whatever it names a lock. */
	like.unsure &= !filters->types;
	if (!filters_see_stacks(filters) || !entry->stacks.nr) {
		row = profile_row_like(profile, &like);
		add_parts(profile, row, source, entry);
	}
	if (!entry->stacks.nr)
		profile_add(profile, row, NULL, &entry->figures);
	vec_for_each(part, &entry->stacks) {
		struct type_part *of_type;

		if (!filters_pass_stack(filters, (*part)->stack))
			continue;
		row = row ?: profile_row_like(profile, &like);
		of_type = filters_see_stacks(filters) ? entry_part_for(row, entry->types, false) :
							NULL;
		if (of_type)
			figures_add(&of_type->figures, &(*part)->figures);
		add_stack(profile, row, turns_to_holders(source, &profile->keys), *part);
	}
	if (row)
		add_runs(profile, &row->runs, source, &entry->figures, &entry->runs);
}

static bool long_wait_passes(const struct long_wait *wait, const struct filters *filters)
{
	uint32_t space = strcmp(wait->space, "user") == 0 ? TYPES_USER : TYPES_KERNEL;
	bool is_listed = !filters->locks.nr;

	vec_for_each(lock, &filters->locks)
		is_listed |= filter_is_lock(*lock, &(struct filtered_lock){ .address = wait->addr,
									    .name = wait->lock });
	return is_listed && filters_pass_stack(filters, wait->stack) &&
	       filters_pass_type(filters, types_of_name(wait->type) & TYPES_ALL & space,
				 wait->kind) &&
	       (!filters->space || strcmp(wait->space, filters->space) == 0);
}

void profile_add_longest(struct profile *profile, const struct profile *source,
			 const struct filters *filters)
{
	vec_for_each(wait, &source->longest)
		if (profile->meta.longest && long_wait_passes(wait, filters))
			long_waits_add(&profile->longest, &profile->pool, wait);
	long_waits_trim(&profile->longest, profile->meta.longest);
}

void profile_add_rows(struct profile *profile, const struct profile *source,
		      const struct filters *filters)
{
	profile_for_each_row(entry, source)
		profile_add_entry(profile, source, *entry, filters);
	profile_add_longest(profile, source, filters);
}

struct meta profile_meta_by(const struct profile *source, const struct keys *keys)
{
	static char holder[] = "holder";
	struct meta meta = source->meta;

	if (turns_to_holders(source, keys))
		meta.stacks_of = holder;
	return meta;
}

struct profile *profile_new_like(const struct profile *source, const struct keys *keys)
{
	struct profile *profile = profile_new(keys);
	struct meta meta = profile_meta_by(source, keys);

	meta_update(&profile->meta, &meta);
	profile->is_merged = source->is_merged;
	memcpy(profile->lost, source->lost, sizeof(profile->lost));
	return profile;
}

struct profile *profile_copy(const struct profile *source)
{
	struct profile *profile = profile_new_like(source, &source->keys);

	vec_for_each(run, &source->runs)
		vec_push(&profile->runs, *run);
	profile_add_rows(profile, source, &(struct filters){ 0 });
	return profile;
}

struct profile *profile_select_row(const struct profile *source, const struct keys *keys,
				   uint64_t id)
{
	struct profile *rows = profile_new(keys), *part = profile_new_like(source, &source->keys);

	profile_for_each_row(entry, source)
		if (profile_row_id(rows, profile_row_like(rows, *entry)) == id)
			profile_add_entry(part, source, *entry, &(struct filters){ 0 });
	profile_free(rows);
	return part;
}

static enum status needs_key(const struct profile *source, const char *name, const char *what,
			     enum key key)
{
	AUTO_FREE char *keys = keys_text(&source->keys);

	return fail_usage(
		"%s was recorded by %s, so it cannot answer %s: record again with -a %s,%s", name,
		keys, what, keys, key_name(key));
}

enum status profile_check_keys(const struct profile *source, const char *name,
			       const struct keys *keys)
{
	for (size_t i = 0; i < keys->nr; i++) {
		enum key key = keys->items[i];
		AUTO_FREE char *what = must_format("-a %s", key_name(key));

		if (!keys_answer(&source->keys, key))
			return needs_key(source, name, what, key);
	}
	return STATUS_OK;
}

static bool has_lock(const struct profile *profile, const char *item)
{
	profile_for_each_row(entry, profile)
		if (is_lock(*entry, item))
			return true;
	return false;
}

static enum status check_lock(const struct profile *source, const char *name, const char *item)
{
	uint64_t address;
	bool by_address = filter_lock_address(item, &address);

	if (!keys_answer(&source->keys, by_address ? KEY_ADDR : KEY_LOCK))
		return needs_key(source, name, "-L", KEY_ADDR);
	if (by_address || has_lock(source, item))
		return STATUS_OK;
	if (*item == '&')
		return fail_usage(
			"%s does not say which slab cache a lock is in, so it cannot answer -L %s: give that when recording",
			name, item);
	return fail_usage("%s has no lock named '%s': -a addr or -a lock lists its locks", name,
			  item);
}

static bool has_type(const struct profile *profile, uint32_t types)
{
	profile_for_each_row(entry, profile)
		if ((*entry)->types & types)
			return true;
	return false;
}

static bool mixes_spaces(const struct profile *profile)
{
	vec_for_each(entry, &profile->entries)
		if (strcmp(entry_space(*entry), "mixed") == 0)
			return true;
	return false;
}

static void keep_space(struct profile *profile, const char *space)
{
	strings_free(&profile->meta.locks);
	strings_add(&profile->meta.locks, space);
	if (strcmp(space, "user") != 0)
		meta_unset(&profile->meta, idle);
}

static bool has_naps(const struct meta *meta)
{
	vec_for_each(sleep, &meta->sleeps)
		if (sleep->call && strstr(sleep->call, "nanosleep"))
			return meta_has_locks(meta, "user");
	return false;
}

/* While tracing, -Y brings in all the waits of a type. A profile has only the sum of some. */
static void warn_of_partial_types(const struct meta *meta, const char *name, uint32_t types)
{
	if (meta->idle.contended && types & meta_idle_types(meta))
		log_loss(
			"%s has no rows for the idle waits of this -Y: give that when recording to see them too",
			name);
	if (types & TYPE_BIT(LOCK_USER_SLEEP) && has_naps(meta))
		log_loss(
			"%s has no rows for the naps that were other sleep: give -Y sleep when recording to see them too",
			name);
}

static enum status check_filters(const struct profile *source, const char *name,
				 const struct filters *filters)
{
	const char *per_wait = filters->min_wait		? "--min-wait" :
			       filters->skip_frames.nr		? "--skip-frame" :
			       filters->types & TYPE_MUTEX_SPIN ? "-Y mutex-spin" :
								  NULL;
	uint32_t idle = filters->types & meta_idle_types(&source->meta);
	enum status status = STATUS_OK;

	if (per_wait)
		return fail_usage(
			"%s holds rows, not single waits, so it cannot answer %s: give that when recording",
			name, per_wait);
	if ((filters->types || filters->kinds.nr) && !keys_split_types(&source->keys))
		return needs_key(source, name, "-Y", KEY_TYPE);
	if (filters->space && mixes_spaces(source))
		return needs_key(source, name, "-u or --locks", KEY_TYPE);
	if (idle && source->meta.idle.contended && !has_type(source, idle))
		return fail_usage(
			"%s was recorded without idle waits, so it cannot answer this -Y: give that when recording",
			name);
	/* Every run has seen the futexes, and at least a part of a percpu writer's wait. */
	if (filters->types && !(filters->types & ~TYPES_LATER) &&
	    !(filters->types &
	      (meta_types(&source->meta) | TYPES_FUTEX | TYPE_BIT(LOCK_PERCPU_WRITE))))
		return fail_usage(
			"%s was recorded by a run that could not see that type, so it cannot answer this -Y: record it again",
			name);
	if (filters_see_stacks(filters) && (!profile_has_stacks(source) || source->meta.stacks_of))
		return needs_key(source, name, filters_stack_option(filters), KEY_CALLER);
	vec_for_each(lock, &filters->locks)
		status = status ?: check_lock(source, name, *lock);
	return status;
}

enum status profile_regroup(const struct profile *source, const char *source_name,
			    const struct keys *keys, const struct filters *filters,
			    struct profile **result)
{
	enum status status = profile_check_keys(source, source_name, keys) ?:
				     check_filters(source, source_name, filters);
	struct profile *profile;

	if (status)
		return status;
	warn_of_partial_types(&source->meta, source_name, filters->types);
	profile = profile_new_like(source, keys);
	filters_describe(filters, &profile->meta);
	if (filters->space)
		keep_space(profile, filters->space);
	if (source->meta.types.nr && (filters->types || filters->space))
		meta_set_types(&profile->meta, meta_types(&source->meta) &
						       filters_possible_types(filters) &
						       (!filters->space	       ? TYPES_ALL :
							*filters->space == 'u' ? TYPES_USER :
										 TYPES_KERNEL));
	if (!filters_see_stacks(filters)) {
		vec_for_each(run, &source->runs)
			vec_push(&profile->runs, *run);
	} else if (source->runs.nr > 1) {
		log_loss(
			"%s does not keep stacks run by run, so %s leaves only the sum of its %zu runs: to keep them apart, give %s when recording",
			source_name, filters_stack_option(filters), source->runs.nr,
			filters_stack_option(filters));
	}
	profile_add_rows(profile, source, filters);
	if (!filters_drop_waits(filters) && !filters->space)
		series_copy(&profile->over_time, &source->over_time);
	*result = profile;
	return STATUS_OK;
}
