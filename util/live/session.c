#include "util/live/session.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "util/base/clock.h"
#include "util/base/text.h"
#include "util/live/blame.h"
#include "util/live/configure.h"
#include "util/live/interrupts.h"
#include "util/live/open_waits.h"
#include "util/live/snapshot.h"
#include "util/live/support.h"
#include "util/live/tables.h"
#include "util/live/user.h"
#include "util/profile/cut.h"
#include "util/profile/json_value.h"

/* The loop looks at the probe often while there is work, and backs off when there is none. */
#define SHORTEST_NAP (2 * NS_PER_MS)
#define LONGEST_NAP  (8 * NS_PER_MS)
/* How long a cgroup must live to be sure of its name, and a wait is kept to be split by holder. */
#define SWEEP_INTERVAL (250 * NS_PER_MS)

static enum status open_cgroups(struct session *session)
{
	const struct request *request = session->request;
	bool names = keys_have(&request->keys, KEY_CGROUP);
	enum status status = STATUS_OK;

	if (names || request->scope.cgroups.nr)
		status = cgroups_new(&session->cgroups);
	if (names && !status)
		cgroups_scan(session->cgroups);
	return status;
}

enum status session_open(const struct request *request, struct session **result)
{
	struct session *session = must_alloc(1, sizeof(*session));
	enum status status;

	session->request = request;
	status = signals_take(&session->signals);
	status = status ?: targets_open(&session->targets, &request->scope);
	status = status ?: support_check();
	status = status ?: open_cgroups(session);
	status = status ?: live_symbols_load(request, &session->symbols);
	status = status ?:
			  configure_probe(request, session->symbols.ksyms, session->cgroups,
					  &session->probe);
	status = status ?: interrupts_calibrate(session->probe);
	if (!status)
		status = live_naming_start(&session->naming, request, session->probe,
					   session->symbols.ksyms);
	status = status ?: probe_attach(session->probe);
	if (status) {
		session_free(session);
		return status;
	}
	request_warn_of_symbols(session->symbols.problem);
	session->shortcut = shortcut_new(session->probe, session->symbols.ksyms);
	session->drain = (struct drain){ .probe = session->probe, .cgroups = session->cgroups };
	if (probe_has_ring(&session->probe->config))
		session->drain.user = user_trace_new(request, &session->drain);
	if (session->probe->config.holders)
		session->drain.blame = blame_new(&session->drain, session->symbols.ksyms);
	*result = session;
	return STATUS_OK;
}

void session_free(struct session *session)
{
	if (!session)
		return;
	shortcut_free(session->shortcut);
	blame_free(session->drain.blame);
	live_naming_free(&session->naming);
	probe_free(session->probe);
	tally_free(session->drain.tally);
	carried_free(&session->drain.carried);
	user_trace_free(session->drain.user);
	cgroups_free(session->cgroups);
	live_symbols_free(&session->symbols);
	targets_close(&session->targets);
	if (session->signals.fd >= 0)
		close(session->signals.fd);
	free(session);
}

/* Nothing that an earlier run left behind, a process or a wait, is part of the next one. */
static void forget_last_run(struct session *session)
{
	if (request_follows_command(session->request))
		tables_unmark_tasks(session->probe);
	open_waits_disown(&session->drain);
}

enum status session_cut(struct session *session, struct profile **profile)
{
	uint64_t now = clock_now(), time_of_day = clock_time_of_day();
	enum status status = snapshot_take(session, now, WAIT_ONGOING, profile);

	if (!status)
		snapshot_begin_next(session, now, time_of_day);
	return status;
}

uint64_t session_next_cut(const struct session *session, uint64_t length)
{
	return session->run_started + ((clock_now() - session->run_started) / length + 1) * length;
}

enum status session_start(struct session *session)
{
	const struct request *request = session->request;
	struct probe_control *control = session->probe->control;
	enum status status = STATUS_OK;
	bool first = !session->drain.tally;
	bool stopped = signals_poll(&session->signals), run_command = request->command && !stopped;

	if (!first)
		forget_last_run(session);
	session->command = (struct command){ 0 };
	status = snapshot_begin(session);
	session->run_started = session->swept = session->started;
	session->nap = SHORTEST_NAP;
	session->never_began = stopped;
	if (!status && run_command)
		status = command_prepare(&session->command, request->command,
					 request->command_to_stderr, &session->signals);
	if (status)
		return status;
	if (request_follows_command(request))
		SHARED_STORE(control->exec_pid, (uint32_t)session->command.pid);
	SHARED_STORE(control->enabled, true);

	if (run_command)
		return command_release(&session->command);
	if (!first)
		return STATUS_OK;
	if (stopped)
		log_loss("a signal stopped lockstat before the run began, so nothing was traced");
	else if (request->duration)
		log_note("tracing for %s", text_of_time(request->duration).text);
	else
		log_note("tracing; press Ctrl-C to stop and see the report");
	return STATUS_OK;
}

static bool run_is_over(struct session *session)
{
	/* Ctrl-C reaches the command too, and then its death is not its failure. */
	bool exited = command_has_exited(&session->command);

	if (signals_poll(&session->signals))
		session->command.stopped_by_us = true;
	return exited || session->signals.stop || targets_have_ended(&session->targets);
}

bool session_was_signalled(struct session *session)
{
	return signals_poll(&session->signals);
}

bool session_is_over(struct session *session)
{
	return session_was_signalled(session) || targets_have_ended(&session->targets);
}

/* Returns whether there was anything to do. */
static bool tend_probe(struct session *session)
{
	bool due = drain_is_due(session->probe);

	if (due)
		drain_rows(&session->drain);
	drain_carried(&session->drain);
	if (session->drain.user)
		due |= user_trace_read(session->drain.user);
	return shortcut_learn(session->shortcut) || due;
}

static void sweep(struct session *session, uint64_t now)
{
	struct drain *drain = &session->drain;

	if (now - session->swept < SWEEP_INTERVAL ||
	    (!drain->blame && !keys_have(&session->request->keys, KEY_CGROUP)))
		return;
	drain_ended(drain);
	if (drain->blame)
		blame_settle(drain->blame, now);
	session->swept = now;
}

void session_tend(void *session)
{
	tend_probe(session);
	sweep(session, clock_now());
}

enum status session_wait(struct session *session, uint64_t deadline, int fd, bool *over)
{
	uint64_t duration = session->request->duration;
	uint64_t end = duration ? session->run_started + duration : UINT64_MAX;

	for (bool woken = false;;) {
		struct pollfd fds[] = { { session->signals.fd, POLLIN, 0 }, { fd, POLLIN, 0 } };
		uint64_t now = clock_now();
		struct timespec timeout;

		*over = run_is_over(session) || now >= end;
		if (*over || woken || now >= deadline)
			return STATUS_OK;
		timeout = clock_span(MIN(session->nap, MIN(deadline, end) - now));
		woken = ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL) < 0;
		if (woken && errno != EINTR)
			return fail_cannot("cannot wait for signals: %s", strerror(errno));
		woken |= fds[1].revents != 0;
		session->nap = tend_probe(session) ?
				       SHORTEST_NAP :
				       MIN(session->nap + session->nap / 4, LONGEST_NAP);
		sweep(session, now);
	}
}

enum status session_finish(struct session *session, struct profile **profile)
{
	enum status status;
	int exit_status;

	SHARED_STORE(session->probe->control->enabled, false);
	/* Before the command is stopped, which would end the waits that it is stuck in. */
	status = snapshot_take(session, clock_now(), WAIT_UNFINISHED, profile);
	command_stop(&session->command);
	if (status)
		return status;
	exit_status = command_exit_status(&session->command);
	profile_set_meta(*profile, "exit_status", json_id(exit_status));
	if (session->never_began)
		cut_mark(*profile, STOPPED_BEFORE_START);
	return command_verdict(&session->command);
}

enum status session_run(struct session *session, struct profile **profile)
{
	enum status status = session_start(session);

	for (bool over = false; !status && !over;)
		status = session_wait(session, UINT64_MAX, -1, &over);
	if (!status)
		return session_finish(session, profile);
	SHARED_STORE(session->probe->control->enabled, false);
	command_stop(&session->command);
	return status;
}
