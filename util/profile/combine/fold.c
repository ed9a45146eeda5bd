#include "util/profile/combine/fold.h"

#include "util/profile/combine/regroup.h"
#include "util/profile/fields.h"

static size_t size_of(const struct profile *profile)
{
	return profile->entries.nr + profile->unsure.nr + profile->stack_index.nr;
}

static void add_folded(struct profile *profile, const struct profile *source,
		       const struct entry *entry, bool keep_code)
{
	static char other[] = NAME_OTHER;
	struct entry folded = {
		.types = entry->types,
		.later_type = entry->later_type,
		.tid = NO_ID,
		.pid = NO_ID,
		.owner_tid = NO_ID,
		.figures = entry->figures,
		.unsure = entry->unsure,
		.evidence = entry->evidence,
		.kind = entry->kind,
		.via = entry->via,
		.parts = entry->parts,
	};

	for (enum key key = 0; key < NR_KEYS; key++) {
		if (keep_code && key_is_code(key))
			folded.labels[key] = entry->labels[key];
		else if (entry->labels[key].name)
			folded.labels[key].name = other;
	}
	if (keep_code)
		folded.stacks = entry->stacks;
	profile_add_entry(profile, source, &folded, &(struct filters){ 0 });
}

bool profile_fold(struct profile **profile, size_t limit, uint64_t *waits)
{
	struct profile *source = *profile, *result;

	if (size_of(source) <= limit)
		return false;
	result = profile_new_like(source, &source->keys);
	profile_sort(source, &(struct fields){ 0 });
	profile_for_each_row(item, source) {
		const struct entry *entry = *item;
		size_t size = size_of(result) + 1 + entry->stacks.nr;

		if (size <= limit / 2) {
			profile_add_entry(result, source, entry, &(struct filters){ 0 });
			continue;
		}
		add_folded(result, source, entry, size <= limit - limit / 4);
		if (!entry_is_overflow(entry))
			*waits = saturating_add(*waits, entry->figures.contended);
	}
	profile_add_longest(result, source, &(struct filters){ 0 });
	profile_free(source);
	*profile = result;
	return true;
}
