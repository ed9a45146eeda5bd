#include "util/diff/side.h"

#include "util/diff/names.h"
#include "util/profile/types.h"

static uint64_t bit_of_frame(const struct stack *stack, size_t depth)
{
	const char *function = depth < stack->nr ? stack->frames[depth]->function : NULL;

	return function ? UINT64_C(1) << name_stem_hash(function) % 64 : 0;
}

static struct diff_entry digest(const struct profile *profile, struct entry *entry)
{
	struct diff_entry made = {
		.type = entry_type_name(entry),
		.types = entry->types,
		.is_later_type = entry->later_type.name,
		.is_user = entry->types & TYPES_USER,
		.total = entry->figures.total,
		.runs = entry->runs,
	};

	entry->runs = (struct run_log){ 0 };
	if (!profile->runs.nr)
		run_log_add(&made.runs, 0, &entry->figures);
	for (enum key key = 0; key < NR_KEYS; key++) {
		if (keys_answer(&profile->keys, key) && key != KEY_TYPE)
			made.names[key] =
				must_strdup(entry_name_by(entry, key == KEY_ADDR ? KEY_LOCK : key));
		made.dsos[key] = entry->labels[key].dso;
	}
	vec_for_each(part, &entry->stacks) {
		made.callers |= bit_of_frame((*part)->stack, 0);
		made.parents |= bit_of_frame((*part)->stack, 1);
	}
	return made;
}

struct diff_side *side_new(struct profile *profile, const char *name)
{
	struct diff_side *side = must_alloc(1, sizeof(*side));

	side->name = must_strdup(name);
	side->head = profile;
	side->has_kernel_addresses = profile_has_kernel_addresses(profile);
	vec_for_each(entry, &profile->entries)
		vec_push(&side->entries, digest(profile, *entry));
	profile_drop_rows(profile);
	return side;
}

void side_free(struct diff_side *side)
{
	if (!side)
		return;
	vec_for_each(entry, &side->entries) {
		array_for_each(name, entry->names)
			free(*name);
		vec_free(&entry->runs);
	}
	vec_free(&side->entries);
	profile_free(side->head);
	free(side->name);
	free(side);
}

void entry_rename(struct diff_entry *entry, enum key key, const char *name)
{
	free(entry->names[key]);
	entry->names[key] = must_strdup(name);
}
