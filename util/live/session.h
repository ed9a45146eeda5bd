/* Tracing the running kernel: set up once, then run as often as wanted. */
#ifndef UTIL_LIVE_SESSION_H
#define UTIL_LIVE_SESSION_H

#include "util/request.h"

struct session;

/* Loads and attaches the probes, which stay idle. The request must outlive the session. */
enum status session_open(const struct request *request, struct session **result);
/*
 * Traces until the command or the targets end, the time is up or a signal comes, and gives a
 * profile for the caller to free. With STATUS_COMMAND_FAILED there is one if the command ran.
 * The request's command may be changed between runs.
 */
enum status session_run(struct session *session, struct profile **profile);

/* Who takes the intervals of a run. */
struct follower {
	/* Called now and then, and whenever fd() is readable. Returning false ends the run. */
	bool (*serve)(void *context);
	int (*fd)(void);				       /* may be NULL */
	void (*take)(void *context, struct profile *interval); /* it takes that over */
	void *context;
	bool over; /* set if the run came to an end, rather than being ended by serve() */
};

/* session_run() in two steps, for a request with an interval. A start that succeeds needs the
 * other. */
enum status session_start(struct session *session);
enum status session_follow(struct session *session, struct follower *follower,
			   struct profile **last);

/*
 * Whether a signal has come or the targets have ended. The last run was then cut short, and another
 * would trace nothing.
 */
bool session_is_over(struct session *session);
bool session_was_signalled(struct session *session);
void session_free(struct session *session);

#endif
