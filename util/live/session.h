/* Tracing the running kernel: set up once, then run and take a snapshot as often as wanted. */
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

/* The same in steps, for a request with an interval. Only a start that succeeds needs a finish. */
enum status session_start(struct session *session);
/*
 * Tends the probes until the deadline, until `fd` (or -1) is readable or a signal's handler has
 * run, or until the run is over.
 */
enum status session_wait(struct session *session, uint64_t deadline, int fd, bool *over);
/* Tends the probes once, for a caller that is held up. It has the form that stall_meanwhile()
 * takes. */
void session_tend(void *session);
/* The next moment that is a whole number of intervals from the start. */
uint64_t session_next_cut(const struct session *session, uint64_t length);
/* Ends an interval, and gives its own profile for the caller to free. */
enum status session_cut(struct session *session, struct profile **profile);
/* Ends the last interval and the run, as session_run() does. */
enum status session_finish(struct session *session, struct profile **profile);

/*
 * Whether a signal has come or the targets have ended. The last run was then cut short, and another
 * would trace nothing.
 */
bool session_is_over(struct session *session);
bool session_was_signalled(struct session *session);
void session_free(struct session *session);

#endif
