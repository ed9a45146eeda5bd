#include "util/diff/sides.h"

#include <inttypes.h>

#include "util/base/text.h"
#include "util/json/value.h"
#include "util/profile/combine/regroup.h"
#include "util/profile/cut.h"
#include "util/profile/types.h"

static bool answers(const struct profile *profile, enum key key)
{
	return keys_answer(&profile->keys, key);
}

static void choose_keys(const struct profile *old, const struct profile *new, struct keys *keys)
{
	if (answers(old, KEY_CALLER) && answers(new, KEY_CALLER)) {
		keys_add(keys, KEY_CALLER);
		return;
	}
	for (size_t i = 0; i < old->keys.nr; i++)
		if (answers(new, old->keys.items[i]))
			keys_add(keys, old->keys.items[i]);
	if (!keys_name_locks(keys) && answers(old, KEY_LOCK) && answers(new, KEY_LOCK))
		keys_add(keys, KEY_LOCK);
	if (!keys->nr && answers(old, KEY_TYPE) && answers(new, KEY_TYPE))
		keys_add(keys, KEY_TYPE);
}

static enum status check_side(const struct profile *profile, const char *name,
			      const struct keys *keys)
{
	if (profile->meta.truncated)
		return fail_cannot(
			"%s was trimmed by -E, so its missing rows would look like changes: record it with --save, which keeps them all",
			name);
	return profile_check_keys(profile, name, keys);
}

enum status sides_check(struct diff_side *const sides[NR_SIDES], struct keys *keys)
{
	const struct profile *old = sides[SIDE_OLD]->head, *new = sides[SIDE_NEW]->head;
	const char *const names[NR_SIDES] = { sides[SIDE_OLD]->name, sides[SIDE_NEW]->name };
	AUTO_FREE char *old_keys = keys_text(&old->keys), *new_keys = keys_text(&new->keys);

	if (!keys->nr)
		choose_keys(old, new, keys);
	if (!keys->nr)
		return fail_usage(
			"%s was recorded by %s and %s by %s, so no rows can match: record both with the same -a",
			names[SIDE_OLD], old_keys, names[SIDE_NEW], new_keys);
	return check_side(old, names[SIDE_OLD], keys) ?: check_side(new, names[SIDE_NEW], keys);
}

void sides_problems(struct diff_side *const sides[NR_SIDES], struct strings *problems)
{
	for (enum side side = 0; side < NR_SIDES; side++) {
		AUTO_FREE char *reason = cut_reason(sides[side]->head);

		if (reason)
			vec_push(problems, must_format("%s: %s", sides[side]->name, reason));
	}
}

void sides_level(struct diff_side *const sides[NR_SIDES], struct strings *warnings)
{
	uint32_t common =
		meta_types(&sides[SIDE_OLD]->head->meta) & meta_types(&sides[SIDE_NEW]->head->meta);

	/* With nothing in common there would be nothing to judge, and every gate would pass. */
	for (enum side side = 0; common && side < NR_SIDES; side++) {
		uint32_t own = meta_types(&sides[side]->head->meta);
		uint32_t dropped = side_keep_types(sides[side], common | ~own) & own;
		AUTO_STRINGS types = { 0 };
		AUTO_FREE char *names = NULL;

		types_add_names(dropped, &types);
		names = strings_joined(&types, ", ");
		if (names)
			vec_push(
				warnings,
				must_format(
					"not judged, because %s could not see them: the waits of type %s in %s",
					sides[side_other(side)]->name, names, sides[side]->name));
	}
}

/* The meta as it is compared, for the caller to release. */
static json_t *aspects_of(const struct meta *meta)
{
	json_t *aspects = meta_to_json(meta);
	bool user = meta_has_locks(meta, "user"), kernel = meta_has_locks(meta, "kernel");

	/* That the commands differ is the point of comparing them. */
	if (meta->scope.command.nr)
		json_put(json_object_get(aspects, "scope"), "command", json_text("..."));
	json_put(aspects, "locks", json_text(!user ? "kernel" : kernel ? "kernel,user" : "user"));
	return aspects;
}

static char *value_text(const json_t *value)
{
	return must(json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS));
}

/* A profile that lists no types is from before there were rules. */
static bool rules_differ(const struct meta *a, const struct meta *b)
{
	if (a->rules.digest && b->rules.digest)
		return strcmp(a->rules.digest, b->rules.digest) != 0;
	return (a->rules.digest && !b->types.nr && meta_has_locks(b, "user")) ||
	       (b->rules.digest && !a->types.nr && meta_has_locks(a, "user"));
}

void sides_differences(const struct profile *old, const struct profile *new,
		       struct strings *warnings)
{
	static const struct {
		const char *name;
		const char *field;
	} aspects[] = {
		{ "scope", "scope" },
		{ "filters", "filters" },
		{ "kinds of lock", "locks" },
		{ "CPUs", "cpus" },
	};
	json_auto_t *of_old = aspects_of(&old->meta), *of_new = aspects_of(&new->meta);
	uint64_t old_lost = profile_lost_total(old), new_lost = profile_lost_total(new);

	array_for_each(aspect, aspects) {
		const json_t *before = json_object_get(of_old, aspect->field);
		const json_t *after = json_object_get(of_new, aspect->field);

		if (before && after && !json_is_null(before) && !json_is_null(after) &&
		    !json_equal(before, after)) {
			AUTO_FREE char *first = value_text(before), *second = value_text(after);

			vec_push(warnings, must_format("the sides differ in %s: old %s, new %s",
						       aspect->name, first, second));
		}
	}
	if (rules_differ(&old->meta, &new->meta))
		strings_add(
			warnings,
			"the sides were recorded with different rules, so a wait may be a lock on one and idle on the other, or have another caller: record both with the same lockstat and options");
	/* Equal counts need not be the same waits, so any loss is worth a word. */
	if (old_lost || new_lost)
		vec_push(warnings,
			 must_format("the sides may differ through loss: old lost %" PRIu64
				     " wait%s, new %" PRIu64 "; record with a larger -M",
				     old_lost, plural(old_lost), new_lost));
}
