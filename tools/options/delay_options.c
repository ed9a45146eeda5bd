#include "tools/options/delay_options.h"

#include <string.h>

#include "bpf/abi/delays.h"
#include "util/base/parse.h"
#include "util/request.h"

static enum status add_delay(struct request *request, const char *item)
{
	size_t length = strcspn(item, "@");
	AUTO_FREE char *time = must(strndup(item, length));
	uint64_t ns;

	/* As in perf, a bare number is nanoseconds. */
	if (!item[length] || !item[length + 1] || !parse_time(time, 1, &ns) || !ns)
		return fail_usage(
			"bad delay '%s' for -J: give a time above zero and a lock, as in 100us@mmap_lock",
			item);
	if (ns > LONGEST_DELAY)
		return fail_usage(
			"-J takes up to 10ms, not '%s': a CPU does nothing else during a delay",
			time);
	vec_push(&request->delays, (struct wanted_delay){ must_strdup(item + length + 1), ns });
	return STATUS_OK;
}

OPTION_HANDLER(add_delays, struct request, request)
{
	AUTO_STRINGS items = { 0 };
	enum status status = option_list(option, value, &items);

	vec_for_each(item, &items)
		status = status ?: add_delay(request, *item);
	return status;
}

const struct option delay_options[] = {
	{ 'J', "inject-delay", "TIME@LOCK,...",
	  "slow the workload: whoever has waited for this\nkernel lock keeps it up to 10ms longer",
	  .apply = add_delays },
	{ 0 },
};
