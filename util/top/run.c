#include "util/top/run.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "util/base/clock.h"
#include "util/live/session.h"
#include "util/live/signals.h"
#include "util/report/notes.h"
#include "util/top/console.h"

/* A row and its stack count as two, so this keeps about as many rows as -M says. */
#define PARTS_PER_ENTRY 2

/* Serves the screen, with no tracing to do, until the user or a signal ends that. */
static enum status browse(void)
{
	struct signals signals;
	enum status status = signals_take(&signals);

	while (!status && !signals_poll(&signals) && console_serve()) {
		struct pollfd fds[] = { { .fd = signals.fd, .events = POLLIN },
					{ .fd = console_fd(), .events = POLLIN } };

		if (poll(fds, ARRAY_SIZE(fds), -1) < 0 && errno != EINTR)
			status = fail_cannot("cannot wait for keys: %s", strerror(errno));
	}
	if (signals.fd >= 0)
		close(signals.fd);
	return status;
}

enum status top_browse(struct model *model, const char *name, struct profile *profile,
		       const struct keys *first)
{
	notes_on_loss(profile);
	notes_on_gaps(profile, false);
	model->is_file = true;
	model_start(model, name, profile, first);
	return console_open() ?: browse();
}

/* For the caller to free. */
static char *describe(const struct request *request)
{
	static const char *const kinds[] = {
		[LOCKS_KERNEL] = "kernel", [LOCKS_USER] = "user", [LOCKS_BOTH] = "kernel and user"
	};
	const struct scope *scope = &request->scope;
	const char *whose = "the whole machine";
	struct scope narrowing = *scope;

	narrowing.all_cpus = false;
	if (request_follows_command(request))
		whose = request->command[0];
	else if (scope_is_set(&narrowing))
		whose = "the chosen tasks";
	return must_format("%s locks of %s%s", kinds[request->locks], whose,
			   filters_drop_waits(&request->filters) ? ", filtered" : "");
}

static enum status start(struct session *session, const struct request *request)
{
	enum status status = request->command ? console_lend_streams() : STATUS_OK, restored;

	/* Its note that tracing has begun promises a report. */
	log_set_level(LOG_ALWAYS);
	status = status ?: session_start(session);
	log_set_level(LOG_NORMAL);
	restored = console_take_back_streams();
	return status ?: restored;
}

/* Sets *over if the run came to an end, rather than the user having had enough. */
static enum status follow(struct model *model, struct session *session, uint64_t interval,
			  bool *over)
{
	uint64_t deadline = session_next_cut(session, interval);
	enum status status = STATUS_OK;

	while (!status && !*over && console_serve()) {
		struct profile *profile = NULL;

		status = session_wait(session, deadline, console_fd(), over);
		if (status || *over || clock_now() < deadline)
			continue;
		status = session_cut(session, &profile);
		if (profile)
			model_add(model, profile);
		deadline = session_next_cut(session, interval);
	}
	return status;
}

enum status top_trace(struct model *model, const struct request *request, const struct keys *first)
{
	AUTO_FREE char *source = describe(request);
	struct session *session = NULL;
	struct profile *last = NULL;
	enum status status, verdict;
	bool over = false;

	model->limit = (size_t)request->max_entries * PARTS_PER_ENTRY;
	model_start(model, source, profile_new(&request->keys), first);
	status = session_open(request, &session);
	status = status ?: console_open();
	status = status ?: start(session, request);
	if (status) {
		session_free(session);
		return status;
	}
	status = follow(model, session, request->interval, &over);
	verdict = session_finish(session, &last);
	over = over && last && !session_was_signalled(session);
	/* The probes go now: the user may look at what they found for a long time. */
	session_free(session);
	if (last)
		model_add(model, last);
	notes_on_loss(model->timeline->whole);
	if (!status && over) {
		model_end(model);
		status = browse();
	}
	return status ?: verdict;
}
