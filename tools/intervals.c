#include "tools/intervals.h"

#include "util/base/clock.h"
#include "util/base/stall.h"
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

/* Where each interval goes. */
struct sinks {
	struct reporting *reporting;
	void *so_far; /* the state of the format's running report, if it has one */
	struct profile **whole;
};

static enum status write_so_far(const struct sinks *sinks)
{
	const struct format *format = sinks->reporting->report.format;

	return output_write(sinks->reporting->output, !format->hides_addresses,
			    format->running->print, sinks->so_far);
}

static enum status deliver(const struct sinks *sinks, struct profile *interval)
{
	struct reporting *reporting = sinks->reporting;
	struct report *report = &reporting->report;
	enum status status;

	profile_sort(interval, &report->sort);
	report->profile = interval;
	report->nr_intervals++;
	if (sinks->so_far) {
		report->format->running->add(sinks->so_far, interval);
		status = write_so_far(sinks);
	} else {
		status = output_append(reporting->output, profile_has_kernel_addresses(interval),
				       report_print, report);
	}
	notes_on_loss(interval);
	notes_on_deadlock(interval);
	return status;
}

/* Takes over the interval, which may be NULL. */
static enum status take(const struct sinks *sinks, struct profile *interval)
{
	enum status status = interval ? deliver(sinks, interval) : STATUS_OK;
	struct profile **whole = sinks->whole;

	if (whole && interval) {
		*whole = *whole ?: profile_new(&interval->keys);
		profile_add_interval(*whole, interval);
	}
	profile_free(interval);
	return status;
}

/* Gives the last interval in *last, unless writing has failed. */
static enum status run(struct session *session, uint64_t length, const struct sinks *sinks,
		       struct profile **last)
{
	enum status status = session_start(session), written = STATUS_OK;
	bool over = false;

	if (status)
		return status;
	/* Or an earlier run's counters would pass for this one's until the first interval ends. */
	if (sinks->so_far)
		written = write_so_far(sinks);
	while (!status && !written) {
		uint64_t deadline = session_next_cut(session, length);
		struct profile *interval = NULL;

		while (!status && !over && clock_now() < deadline)
			status = session_wait(session, deadline, -1, &over);
		if (status || over)
			break;
		status = session_cut(session, &interval);
		stall_meanwhile(session_tend, session);
		written = take(sinks, interval);
		stall_meanwhile(NULL, NULL);
	}
	/* Whatever went wrong, a COMMAND must not be left running. */
	status = session_finish(session, last) ?: status;
	if (written) {
		profile_free(*last);
		*last = NULL;
	}
	return written ?: status;
}

enum status intervals_trace(const struct request *request, struct reporting *reporting,
			    struct profile **whole)
{
	const struct format *format = reporting->report.format;
	struct sinks sinks = { .reporting = reporting, .whole = whole };
	struct session *session = NULL;
	struct profile *last = NULL;
	enum status status;

	if (format->running && !output_is_file(reporting->output))
		return fail_usage(
			"-I with --format %s replaces a file each interval: give --output FILE",
			format->name);
	if (!format->running && !format->streams)
		return fail_usage(
			"--format %s describes a whole run: leave out -I, or add --save FILE and report on that with -i",
			format->name);
	if (format->running)
		sinks.so_far = format->running->start(reporting->report.max_rows);
	status = session_open(request, &session);
	status = status ?: run(session, request->interval, &sinks, &last);
	/* Nothing of the workload's is held while a slow reader takes the last interval. */
	session_free(session);
	status = take(&sinks, last) ?: status;
	if (format->running)
		format->running->release(sinks.so_far);
	return status;
}
