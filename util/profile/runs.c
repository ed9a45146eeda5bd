/* A profile's figures run by run. By task most rows are in one run, so a row lists only its own. */
#include "util/profile/profile.h"

#include <string.h>

#include "util/profile/meta.h"
#include "util/profile/regroup.h"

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

static struct run as_one_run(const struct profile *profile)
{
	struct run run = { .duration = profile_duration(profile) };

	memcpy(run.lost, profile->lost, sizeof(run.lost));
	return run;
}

void profile_add_run(struct profile *sum, const struct profile *run)
{
	bool is_new = !sum->runs.nr && !sum->entries.nr && !json_object_size(sum->meta);
	json_auto_t *own = profile_meta_by(run, &sum->keys);
	json_t *meta = meta_sum(is_new ? NULL : sum->meta, own);

	if (!is_new && !sum->runs.nr) {
		vec_push(&sum->runs, as_one_run(sum));
		vec_for_each(entry, &sum->entries)
			run_log_add(&(*entry)->runs, 0, &(*entry)->figures);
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
