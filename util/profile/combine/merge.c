#include "util/profile/combine/merge.h"

#include <inttypes.h>
#include <string.h>

#include "util/base/text.h"
#include "util/profile/combine/regroup.h"
#include "util/profile/combine/sum.h"
#include "util/profile/fields.h"

static bool same_keys(const struct keys *a, const struct keys *b)
{
	return a->nr == b->nr && memcmp(a->items, b->items, a->nr * sizeof(a->items[0])) == 0;
}

/* Lists that differ at all give the keys in a fixed order, since neither has the better claim. */
static struct keys common_keys(const struct keys *a, const struct keys *b)
{
	struct keys common = { 0 };

	if (same_keys(a, b))
		return *a;
	for (enum key key = 0; key < NR_KEYS; key++) {
		/* Rows by caller are also by type, and rows by address also by lock. */
		bool implied =
			!keys_answer(&common, key) && keys_answer(a, key) && keys_answer(b, key);

		if (implied || (keys_have(a, key) && keys_have(b, key)))
			keys_add(&common, key);
	}
	return common;
}

static enum status choose_keys(const struct merge_input *inputs, size_t nr, struct keys *keys)
{
	*keys = inputs[0].profile->keys;
	for (size_t i = 1; i < nr; i++) {
		AUTO_FREE char *before = keys_text(keys);
		AUTO_FREE char *own = keys_text(&inputs[i].profile->keys);

		*keys = common_keys(keys, &inputs[i].profile->keys);
		if (!keys->nr)
			return fail_usage(
				"%s is by %s, and what comes before it is by %s: profiles need a key in common to be merged",
				inputs[i].name, own, before);
	}
	for (size_t i = 0; i < nr; i++) {
		if (inputs[i].profile->keys.nr > keys->nr) {
			AUTO_FREE char *kept = keys_text(keys);

			log_warning(
				"merging by %s alone: not every profile has the other keys of %s",
				kept, inputs[i].name);
			break;
		}
	}
	return STATUS_OK;
}

static bool are_of_one_boot(const struct merge_input *inputs, size_t nr)
{
	for (size_t i = 0; i < nr; i++) {
		const char *boot = inputs[i].profile->meta.boot_id;

		if (!boot || text_compare(boot, inputs[0].profile->meta.boot_id))
			return false;
	}
	return true;
}

/* A profile that does not say which boot it is of is taken to have had one to itself. */
static void mark_boot(struct profile *profile)
{
	uint64_t recording = hash_string(profile->meta.duration_ns, profile->meta.start);
	AUTO_FREE char *unknown = must_format("unknown-%" PRIx64, recording);
	const char *boot = pool_string(&profile->pool, profile->meta.boot_id ?: unknown);

	profile_for_each_row(entry, profile)
		if (!(*entry)->boot && entry_has_ids(*entry))
			(*entry)->boot = boot;
}

static uint64_t hash_figures(uint64_t hash, const struct figures *figures)
{
	array_for_each(field, all_fields)
		hash = hash_number(hash, field->value(figures));
	vec_for_each(bucket, &figures->histogram)
		hash = hash_number(hash_number(hash, bucket->index), bucket->count);
	return hash;
}

struct ranked_run {
	struct run run;
	uint64_t digest; /* of all else that there is to it */
	size_t place;
};

static int compare_runs(const void *left, const void *right)
{
	const struct ranked_run *a = left, *b = right;

	return COMPARE(a->run.duration, b->run.duration) ?: COMPARE(a->digest, b->digest);
}

static void renumber_runs(struct run_log *log, const size_t *new_place)
{
	struct run_parts parts = run_log_parts(log);

	log->nr = 0;
	vec_for_each(part, &parts)
		run_log_add(log, new_place[part->run], &part->figures);
	run_parts_free(&parts);
}

/* Puts the runs in an order that depends only on what is in them. */
static void sort_runs(struct profile *profile)
{
	size_t nr = profile->runs.nr;
	AUTO_FREE struct ranked_run *ranked = must_alloc(nr, sizeof(*ranked));
	AUTO_FREE size_t *new_place = must_alloc(nr, sizeof(*new_place));

	for (size_t i = 0; i < nr; i++) {
		const struct run *run = &profile->runs.items[i];

		ranked[i] =
			(struct ranked_run){ *run, hash_bytes(0, run->lost, sizeof(run->lost)), i };
	}
	profile_sort(profile, &(struct fields){ 0 });
	for (size_t row = 0; row < profile->entries.nr; row++) {
		struct run_parts parts = run_log_parts(&profile->entries.items[row]->runs);

		vec_for_each(part, &parts) {
			uint64_t *digest = &ranked[part->run].digest;

			*digest = hash_figures(hash_number(*digest, row), &part->figures);
		}
		run_parts_free(&parts);
	}
	qsort(ranked, nr, sizeof(*ranked), compare_runs);
	for (size_t i = 0; i < nr; i++) {
		profile->runs.items[i] = ranked[i].run;
		new_place[ranked[i].place] = i;
	}
	profile_for_each_row(entry, profile) {
		renumber_runs(&(*entry)->runs, new_place);
		vec_for_each(part, &(*entry)->parts)
			renumber_runs(&part->runs, new_place);
	}
}

/* The fields that this release does not know are in the order that they came in. */
static void sort_meta(struct meta *meta)
{
	json_auto_t *json = meta_to_json(meta);
	AUTO_FREE char *text = must(json_dumps(json, JSON_SORT_KEYS));
	json_auto_t *sorted = must(json_loads(text, 0, NULL));

	meta_free(meta);
	meta_from_json(meta, sorted);
}

static void warn_of_differences(const struct merge_input *inputs, size_t nr)
{
	static const char *const names[] = { "locks", "filters" };
	json_auto_t *meta = meta_to_json(&inputs[0].profile->meta);

	array_for_each(name, names) {
		const json_t *first = json_object_get(meta, *name);

		for (size_t i = 1; first && i < nr; i++) {
			json_auto_t *own = meta_to_json(&inputs[i].profile->meta);
			const json_t *other = json_object_get(own, *name);

			if (other && !json_equal(first, other)) {
				log_warning(
					"%s and %s were recorded with different %s, so some waits are in only one of them",
					inputs[0].name, inputs[i].name, *name);
				break;
			}
		}
	}
}

static void warn_of_mixed_stacks(const struct merge_input *inputs, size_t nr,
				 const struct keys *keys)
{
	const char *of_holders = NULL, *of_waiters = NULL;

	for (size_t i = 0; i < nr; i++) {
		const struct profile *profile = inputs[i].profile;

		if (profile_meta_by(profile, keys).stacks_of)
			of_holders = inputs[i].name;
		else if (profile->pool.frames.nr)
			of_waiters = inputs[i].name;
	}
	if (of_holders && of_waiters)
		log_warning(
			"%s has its holders' stacks and %s its waiters', so the merged stacks are a mixture: record both with the same -a",
			of_holders, of_waiters);
}

enum status profiles_merge(const struct merge_input *inputs, size_t nr, struct profile **result)
{
	bool one_boot = are_of_one_boot(inputs, nr);
	struct profile *sum;
	struct keys keys;
	enum status status;

	for (size_t i = 0; i < nr; i++)
		if (inputs[i].profile->meta.truncated)
			return fail_cannot(
				"%s was trimmed by -E, so rows are missing: record it with --save, which keeps them all",
				inputs[i].name);
	status = choose_keys(inputs, nr, &keys);
	if (status)
		return status;
	warn_of_differences(inputs, nr);
	warn_of_mixed_stacks(inputs, nr, &keys);
	sum = profile_new(&keys);
	sum->is_merged = true;
	for (size_t i = 0; i < nr; i++) {
		if (!one_boot)
			mark_boot(inputs[i].profile);
		profile_add_run(sum, inputs[i].profile);
	}
	sort_runs(sum);
	sort_meta(&sum->meta);
	*result = sum;
	return STATUS_OK;
}
