/* The intervals of a run, and their sum. */
#include "util/profile/profile.h"

#include "util/base/clock.h"
#include "util/profile/json_value.h"
#include "util/profile/meta.h"
#include "util/profile/regroup.h"

void profile_mark_interval(struct profile *profile, uint64_t number, uint64_t end)
{
	json_t *interval = must(json_object()), *date = json_date(end);
	const char *seconds = json_string_value(date) ?: "Z";
	AUTO_FREE char *text = must_format("%.*s.%03uZ", (int)json_string_length(date) - 1, seconds,
					   (unsigned int)(end % NS_PER_S / NS_PER_MS));

	json_decref(date);
	json_put(interval, "number", json_count(number));
	json_put(interval, "end", json_text(text));
	profile_set_meta(profile, "interval", interval);
}

const char *profile_interval_end(const struct profile *profile)
{
	return json_string_value(
		json_object_get(json_object_get(profile->meta, "interval"), "end"));
}

void profile_add_interval(struct profile *sum, const struct profile *interval)
{
	json_t *meta = meta_sum(json_object_size(sum->meta) ? sum->meta : NULL, interval->meta);
	json_t *blocked = json_object_get(interval->meta, "blocked");

	/* Only what is open at the very end is unfinished, and this interval says what is. */
	vec_for_each(entry, &sum->entries) {
		if (!(*entry)->figures.unfinished)
			continue;
		(*entry)->figures.unfinished = 0;
		vec_for_each(part, &(*entry)->stacks) {
			(*part)->figures.unfinished = 0;
			vec_for_each(holder, &(*part)->holders)
				(*holder)->figures.unfinished = 0;
		}
	}
	json_object_del(meta, "interval");
	json_object_del(meta, "blocked");
	if (blocked)
		json_put(meta, "blocked", json_incref(blocked));
	json_decref(sum->meta);
	sum->meta = meta;
	lost_add(sum->lost, interval->lost);
	profile_add_rows(sum, interval, &(struct filters){ 0 });
}
