#include "util/diff/sides.h"

#include <inttypes.h>

#include "util/base/text.h"
#include "util/profile/cut.h"
#include "util/profile/json_value.h"
#include "util/profile/regroup.h"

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
	if (profile_is_trimmed(profile))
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

/* Each of these gives a new value, or NULL if the profile does not say. */
static json_t *scope_of(const struct profile *profile)
{
	json_t *scope = json_object_get(profile->meta, "scope");

	if (!json_is_object(scope))
		return NULL;
	scope = must(json_copy(scope));
	/* That the commands differ is the point of comparing them. */
	if (json_object_get(scope, "command"))
		json_put(scope, "command", json_text("..."));
	return scope;
}

static json_t *filters_of(const struct profile *profile)
{
	return json_incref(json_object_get(profile->meta, "filters"));
}

static json_t *locks_of(const struct profile *profile)
{
	if (!profile_has_locks(profile, "user"))
		return json_text("kernel");
	return json_text(profile_has_locks(profile, "kernel") ? "kernel,user" : "user");
}

static json_t *cpus_of(const struct profile *profile)
{
	return json_incref(json_object_get(profile->meta, "cpus"));
}

static char *value_text(const json_t *value)
{
	return must(json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS));
}

void sides_differences(const struct profile *old, const struct profile *new,
		       struct strings *warnings)
{
	static const struct {
		const char *name;
		json_t *(*of)(const struct profile *profile);
	} aspects[] = {
		{ "scope", scope_of },
		{ "filters", filters_of },
		{ "kinds of lock", locks_of },
		{ "CPUs", cpus_of },
	};
	uint64_t old_lost = profile_lost_total(old), new_lost = profile_lost_total(new);

	array_for_each(aspect, aspects) {
		json_t *before = aspect->of(old), *after = aspect->of(new);

		if (before && after && !json_equal(before, after)) {
			AUTO_FREE char *first = value_text(before), *second = value_text(after);

			vec_push(warnings, must_format("the sides differ in %s: old %s, new %s",
						       aspect->name, first, second));
		}
		json_decref(before);
		json_decref(after);
	}
	/* Equal counts need not be the same waits, so any loss is worth a word. */
	if (old_lost || new_lost)
		vec_push(warnings,
			 must_format("the sides may differ through loss: old lost %" PRIu64
				     " wait%s, new %" PRIu64 "; record with a larger -M",
				     old_lost, plural(old_lost), new_lost));
}
