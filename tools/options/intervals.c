#include "tools/options/intervals.h"

#include "util/live/session.h"
#include "util/profile/combine/sum.h"
#include "util/report/notes.h"

/* Where each interval goes. */
struct outputs {
	struct reporting *reporting;
	void *so_far; /* the state of the format's running report, if it has one */
	struct profile **whole;
	enum status written; /* how the last write went */
};

static enum status write_so_far(const struct outputs *outputs)
{
	const struct format *format = outputs->reporting->report.format;

	return output_write(outputs->reporting->output, !format->hides_addresses,
			    format->running->print, outputs->so_far);
}

static enum status deliver(const struct outputs *outputs, struct profile *interval)
{
	struct reporting *reporting = outputs->reporting;
	struct report *report = &reporting->report;
	enum status status;

	profile_sort(interval, &report->sort);
	report->profile = interval;
	report->nr_intervals++;
	if (outputs->so_far) {
		report->format->running->add(outputs->so_far, interval);
		status = write_so_far(outputs);
	} else {
		status = output_append(reporting->output, profile_has_kernel_addresses(interval),
				       report_print, report);
	}
	notes_on_loss(interval);
	notes_on_deadlock(interval);
	return status;
}

/* Takes over the interval. */
static void take(void *context, struct profile *interval)
{
	struct outputs *outputs = context;
	struct profile **whole = outputs->whole;

	outputs->written = deliver(outputs, interval);
	if (whole) {
		*whole = *whole ?: profile_new(&interval->keys);
		profile_add_interval(*whole, interval);
	}
	profile_free(interval);
}

static bool can_write(void *outputs)
{
	return !((struct outputs *)outputs)->written;
}

enum status intervals_trace(const struct request *request, struct reporting *reporting,
			    struct profile **whole)
{
	const struct format *format = reporting->report.format;
	struct outputs outputs = { .reporting = reporting, .whole = whole };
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
		outputs.so_far = format->running->start(reporting->report.max_rows);
	status = session_open(request, &session) ?: session_start(session);
	/* Or an earlier run's counters would pass for this one's until the first interval ends. */
	if (!status && outputs.so_far)
		outputs.written = write_so_far(&outputs);
	status = status ?:
			  session_follow(session,
					 &(struct follower){ .serve = can_write,
							     .take = take,
							     .context = &outputs },
					 &last);
	/* Nothing of the workload's is held while a slow reader takes the last interval. */
	session_free(session);
	if (last && !outputs.written)
		take(&outputs, last);
	else
		profile_free(last);
	if (format->running)
		format->running->release(outputs.so_far);
	return outputs.written ?: status;
}
