#include "util/profile/cut.h"

#include <inttypes.h>

#include "util/base/text.h"

void cut_mark(struct profile *profile, const char *where)
{
	profile->meta.stopped = profile->meta.stopped ?: must_strdup(where);
}

bool cut_before_start(const struct profile *profile)
{
	return text_compare(profile->meta.stopped, STOPPED_BEFORE_START) == 0;
}

char *cut_reason(const struct profile *profile)
{
	if (profile->meta.exit_status.value)
		return must_format("the workload failed with exit status %" PRId64
				   ", so its waits say little",
				   profile->meta.exit_status.value);
	if (cut_before_start(profile))
		return must_strdup("it was stopped before its run began");
	if (profile->meta.stopped)
		return must_strdup("it was stopped before its last run had ended");
	if (profile->meta.perf_data.cut_short)
		return must_strdup("its perf.data was cut short, so waits may be missing");
	return NULL;
}
