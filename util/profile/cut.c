#include "util/profile/cut.h"

#include "util/base/text.h"
#include "util/profile/json_value.h"

static const char *stopped(const struct profile *profile)
{
	return json_string_value(json_object_get(profile->meta, "stopped"));
}

void cut_mark(struct profile *profile, const char *where)
{
	if (!stopped(profile))
		profile_set_meta(profile, "stopped", json_text(where));
}

bool cut_before_start(const struct profile *profile)
{
	return text_compare(stopped(profile), STOPPED_BEFORE_START) == 0;
}

json_int_t cut_exit_status(const struct profile *profile)
{
	return json_integer_value(json_object_get(profile->meta, "exit_status"));
}

char *cut_reason(const struct profile *profile)
{
	if (cut_exit_status(profile))
		return must_format("the workload failed with exit status %" JSON_INTEGER_FORMAT
				   ", so its waits say little",
				   cut_exit_status(profile));
	if (cut_before_start(profile))
		return must_strdup("it was stopped before its run began");
	if (stopped(profile))
		return must_strdup("it was stopped before its last run had ended");
	if (json_is_true(json_object_get(json_object_get(profile->meta, "perf_data"), "cut_short")))
		return must_strdup("its perf.data was cut short, so waits may be missing");
	return NULL;
}
