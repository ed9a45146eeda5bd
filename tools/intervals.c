#include "tools/intervals.h"

#include "util/base/clock.h"
#include "util/live/session.h"
#include "util/report/notes.h"

/* Ending an interval takes a millisecond or two. */
#define SHORTEST_INTERVAL (10 * NS_PER_MS)

OPTION_HANDLER(set_interval, struct request, request)
{
	enum status status = option_time("-I", value, NS_PER_S, &request->interval);

	if (!status && request->interval < SHORTEST_INTERVAL)
		return fail_usage("-I needs at least 10ms, not '%s'", value);
	return status;
}

const struct option interval_options[] = {
	{ 'I', "interval", "TIME", "report on each interval of this length", set_interval, NULL },
	{ 0 },
};

static enum status deliver(struct reporting *reporting, struct profile *interval)
{
	struct report *report = &reporting->report;
	enum status status;

	profile_sort(interval, &report->sort);
	report->profile = interval;
	report->nr_intervals++;
	/* A format that replaces its file each time goes here, with output_write(). */
	status = output_append(reporting->output, profile_has_kernel_addresses(interval),
			       report_print, report);
	notes_on_loss(interval);
	notes_on_deadlock(interval);
	return status;
}

/* Takes over the interval, which may be NULL. */
static enum status take(struct reporting *reporting, struct profile *interval,
			struct profile **whole)
{
	enum status status = interval ? deliver(reporting, interval) : STATUS_OK;

	if (whole && interval) {
		*whole = *whole ?: profile_new(&interval->keys);
		profile_add_interval(*whole, interval);
	}
	profile_free(interval);
	return status;
}

static enum status run(struct session *session, uint64_t length, struct reporting *reporting,
		       struct profile **whole)
{
	enum status status = session_start(session), written = STATUS_OK;
	struct profile *last = NULL;
	bool over = false;

	if (status)
		return status;
	while (!status && !written) {
		uint64_t deadline = session_next_cut(session, length);
		struct profile *interval = NULL;

		while (!status && !over && clock_now() < deadline)
			status = session_wait(session, deadline, -1, &over);
		if (status || over)
			break;
		status = session_cut(session, &interval);
		written = take(reporting, interval, whole);
	}
	/* Whatever went wrong, a COMMAND must not be left running. */
	status = session_finish(session, &last) ?: status;
	if (written)
		profile_free(last);
	return written ?: take(reporting, last, whole) ?: status;
}

enum status intervals_trace(const struct request *request, struct reporting *reporting,
			    struct profile **whole)
{
	struct session *session = NULL;
	enum status status;

	if (!reporting->report.format->streams)
		return fail_usage(
			"--format %s describes a whole run: leave out -I, or add --save FILE and report on that with -i",
			reporting->report.format->name);
	status = session_open(request, &session);
	status = status ?: run(session, request->interval, reporting, whole);
	session_free(session);
	return status;
}
