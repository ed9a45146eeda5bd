#include "util/profile/combine/sum.h"

#include <string.h>

#include "util/profile/combine/regroup.h"

static struct run as_one_run(const struct profile *profile)
{
	struct run run = { .duration = profile->meta.duration_ns };

	memcpy(run.lost, profile->lost, sizeof(run.lost));
	return run;
}

void profile_add_run(struct profile *sum, const struct profile *run)
{
	bool is_new = !sum->runs.nr && !sum->entries.nr && meta_is_empty(&sum->meta);
	struct meta meta = profile_meta_by(run, &sum->keys);

	if (!is_new && !sum->runs.nr) {
		vec_push(&sum->runs, as_one_run(sum));
		profile_for_each_row(entry, sum) {
			run_log_add(&(*entry)->runs, 0, &(*entry)->figures);
			vec_for_each(part, &(*entry)->parts)
				run_log_add(&part->runs, 0, &part->figures);
		}
	}
	if (!run->runs.nr)
		vec_push(&sum->runs, as_one_run(run));
	vec_for_each(each, &run->runs)
		vec_push(&sum->runs, *each);
	lost_add(sum->lost, run->lost);
	meta_add(&sum->meta, &meta);
	profile_add_rows(sum, run, &(struct filters){ 0 });
}

void profile_add_interval(struct profile *sum, const struct profile *interval)
{
	/* Only what is open at the very end is unfinished, and this interval says what is. */
	profile_for_each_row(entry, sum) {
		if (!(*entry)->figures.unfinished)
			continue;
		(*entry)->figures.unfinished = 0;
		vec_for_each(part, &(*entry)->parts)
			part->figures.unfinished = 0;
		vec_for_each(part, &(*entry)->stacks) {
			(*part)->figures.unfinished = 0;
			vec_for_each(holder, &(*part)->holders)
				(*holder)->figures.unfinished = 0;
		}
	}
	if (interval->over_time.step)
		series_add(&sum->over_time, &interval->over_time, sum->meta.duration_ns);
	meta_unset(&sum->meta, blocked);
	meta_add(&sum->meta, &interval->meta);
	series_end_at(&sum->over_time, sum->meta.duration_ns);
	meta_unset(&sum->meta, interval);
	meta_update(&sum->meta, &(struct meta){ .blocked = interval->meta.blocked });
	lost_add(sum->lost, interval->lost);
	profile_add_rows(sum, interval, &(struct filters){ 0 });
}
