#include "util/top/run.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/live/run/signals.h"
#include "util/live/session.h"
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
	close_if_open(&signals.fd);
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

	if (request_follows_command(request))
		whose = request->command[0];
	else if (scope_is_narrowed(scope))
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

static bool serve(void *model UNUSED)
{
	return console_serve();
}

static void take(void *model, struct profile *interval)
{
	model_add(model, interval);
}

enum status top_trace(struct model *model, const struct request *request, const struct keys *first)
{
	AUTO_FREE char *source = describe(request);
	struct session *session = NULL;
	struct profile *last = NULL;
	struct follower follower = { serve, console_fd, take, model, false };
	enum status status;
	bool over;

	model->limit = request->max_entries * PARTS_PER_ENTRY;
	model_start(model, source, profile_new(&request->keys), first);
	status = session_open(request, &session);
	status = status ?: console_open();
	status = status ?: start(session, request);
	if (status) {
		session_free(session);
		return status;
	}
	status = session_follow(session, &follower, &last);
	over = follower.over && last && !session_was_signalled(session);
	/* The probes go now: the user may look at what they found for a long time. */
	session_free(session);
	if (last)
		model_add(model, last);
	notes_on_loss(model->timeline->whole);
	if (over) {
		model_end(model);
		status = browse() ?: status;
	}
	return status;
}
