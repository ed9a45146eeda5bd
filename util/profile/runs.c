/* A profile's figures run by run. By task most rows are in one run, so a row lists only its own. */
#include "util/profile/profile.h"

#include <string.h>

#include "util/profile/meta.h"
#include "util/profile/regroup.h"

size_t profile_run_count(const struct profile *profile)
{
	return profile->runs.nr ?: 1;
}

/* Where the run is among the row's, or would go. */
static size_t place_of(const struct entry *entry, size_t run)
{
	return vec_partition(&entry->runs, part, part->run < run);
}

const struct figures *entry_run(const struct profile *profile, const struct entry *entry,
				size_t run)
{
	static const struct figures absent;
	size_t at = place_of(entry, run);

	if (!profile->runs.nr && !run)
		return &entry->figures;
	if (at == entry->runs.nr || entry->runs.items[at].run != run)
		return &absent;
	return &entry->runs.items[at].figures;
}

void entry_add_to_run(struct entry *entry, size_t run, const struct figures *figures)
{
	size_t at = place_of(entry, run);

	if (figures_are_empty(figures))
		return;
	if (at == entry->runs.nr || entry->runs.items[at].run != run) {
		struct entry_part *part;

		vec_push(&entry->runs, (struct entry_part){ 0 });
		part = &entry->runs.items[at];
		memmove(part + 1, part, (entry->runs.nr - 1 - at) * sizeof(*part));
		*part = (struct entry_part){ .run = run };
	}
	figures_add(&entry->runs.items[at].figures, figures);
}

struct figures *profile_run_totals(const struct profile *profile)
{
	struct figures *totals = must_alloc(profile_run_count(profile), sizeof(*totals));

	if (!profile->runs.nr)
		totals[0] = profile_totals(profile);
	vec_for_each(entry, &profile->entries)
		vec_for_each(part, &(*entry)->runs)
			figures_add(&totals[part->run], &part->figures);
	return totals;
}

void run_totals_free(const struct profile *profile, struct figures *totals)
{
	for (size_t run = 0; run < profile_run_count(profile); run++)
		figures_free(&totals[run]);
	free(totals);
}

static struct run as_one_run(const struct profile *profile)
{
	struct run run = { .duration = profile_duration(profile) };

	memcpy(run.lost, profile->lost, sizeof(run.lost));
	return run;
}

void profile_add_run(struct profile *sum, const struct profile *run)
{
	bool is_new = !sum->runs.nr && !sum->entries.nr && !json_object_size(sum->meta);
	json_t *meta = meta_sum(is_new ? NULL : sum->meta, run->meta);

	if (!is_new && !sum->runs.nr) {
		vec_push(&sum->runs, as_one_run(sum));
		vec_for_each(entry, &sum->entries)
			entry_add_to_run(*entry, 0, &(*entry)->figures);
	}
	if (!run->runs.nr)
		vec_push(&sum->runs, as_one_run(run));
	vec_for_each(each, &run->runs)
		vec_push(&sum->runs, *each);
	lost_add(sum->lost, run->lost);
	json_decref(sum->meta);
	sum->meta = meta;
	profile_add_rows(sum, run, &(struct filters){ 0 });
}
