#include "util/live/session.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "util/base/clock.h"
#include "util/base/file.h"
#include "util/base/stall.h"
#include "util/base/text.h"
#include "util/live/collector.h"
#include "util/live/configure.h"
#include "util/live/delays.h"
#include "util/live/kernel/naming.h"
#include "util/live/kernel/shortcut.h"
#include "util/live/kernel/symbols.h"
#include "util/live/run/command.h"
#include "util/live/run/family.h"
#include "util/live/run/targets.h"
#include "util/probe/support.h"
#include "util/profile/cut.h"
#include "util/reader/read.h"

/* The loop looks at the probe often while there is work, and backs off when there is none. */
#define SHORTEST_NAP (2 * NS_PER_MS)
#define LONGEST_NAP  (8 * NS_PER_MS)

struct session {
	const struct request *request;
	struct signals signals;
	struct targets targets;
	struct live_symbols symbols;
	struct cgroups *cgroups;
	struct probe *probe;
	struct delays delays;
	struct shortcut *shortcut;
	struct live_naming naming;
	struct collector *collector;
	struct command command;

	uint64_t run_started;	       /* 0 before the first run */
	uint64_t started, started_utc; /* of the interval */
	uint64_t nr_intervals;
	uint64_t nap;
	bool never_began;
};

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
	status = status ?: live_symbols_start(request, &session->symbols);
	if (request->delays.nr)
		status = status ?: live_symbols_wait(request, &session->symbols);
	status = status ?: delays_find(&session->delays, request, session->symbols.ksyms);
	status = status ?:
			  configure_probe(request, &session->symbols, session->cgroups,
					  &session->probe);
	if (!status)
		status = live_naming_start(&session->naming, request, session->probe,
					   session->symbols.ksyms);
	status = status ?: probe_attach(session->probe);
	status = status ?: delays_start(&session->delays, request, session->probe);
	if (status) {
		session_free(session);
		return status;
	}
	request_warn_of_symbols(session->symbols.problem);
	if (session->probe->control->ns_level &&
	    session->probe->config.task_scope == SCOPE_ALL_TASKS)
		log_warning(
			"lockstat is in a PID namespace, so of the tasks outside that, it cannot see the waits that began before the run, or name user code: run it in the host's");
	session->shortcut = shortcut_new(session->probe, session->symbols.ksyms);
	session->collector =
		collector_new(request, session->probe, session->symbols.ksyms, session->cgroups);
	/* The probe follows forks by now, so it needs to be told only of the older ones. */
	if (request->scope.children && request->scope.pids.nr)
		family_find(&request->scope.pids, collector_adopt, session->collector);
	*result = session;
	return STATUS_OK;
}

void session_free(struct session *session)
{
	if (!session)
		return;
	delayer_stop(&session->delays.delayer);
	shortcut_free(session->shortcut);
	collector_free(session->collector);
	live_naming_free(&session->naming);
	probe_free(session->probe);
	cgroups_free(session->cgroups);
	live_symbols_free(&session->symbols);
	targets_close(&session->targets);
	close_if_open(&session->signals.fd);
	free(session);
}

/* Nothing that an earlier run left behind, a process or a wait, is part of the next one. */
static void forget_last_run(struct session *session)
{
	if (request_follows_command(session->request))
		tables_unmark_tasks(session->probe);
	collector_forget(session->collector);
}

enum status session_start(struct session *session)
{
	const struct request *request = session->request;
	struct probe_control *control = session->probe->control;
	enum status status = STATUS_OK;
	bool first = !session->run_started;
	bool stopped = signals_poll(&session->signals), run_command = request->command && !stopped;

	if (!first)
		forget_last_run(session);
	session->command = (struct command){ 0 };
	session->nap = SHORTEST_NAP;
	session->never_began = stopped;
	if (run_command)
		status = command_prepare(&session->command, request->command,
					 request->command_to_stderr, &session->signals);
	if (status)
		return status;
	if (request_follows_command(request))
		SHARED_STORE(control->exec_pid, (uint32_t)session->command.pid);
	session->started_utc = clock_time_of_day();
	session->run_started = session->started = probe_now(session->probe);
	status = collector_start(session->collector, session->started);
	if (status)
		return status;
	if (run_command)
		return command_release(&session->command);
	if (!first)
		return STATUS_OK;
	if (stopped)
		log_loss("a signal stopped lockstat before the run began, so nothing was traced");
	else if (request->tape.trigger)
		log_note("tracing, and saving what leads up to any wait of %s or more%s",
			 text_of_time(request->tape.trigger).text,
			 request->duration ? "" : "; press Ctrl-C to stop");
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

static void tend(void *context)
{
	struct session *session = context;
	bool busy = collector_tend(session->collector, probe_now(session->probe));

	busy |= shortcut_learn(session->shortcut);
	session->nap = busy ? SHORTEST_NAP : MIN(session->nap + session->nap / 4, LONGEST_NAP);
}

/* Tends the probes until the deadline, until `fd` or a signal wakes it, or until *over. */
static enum status wait_until(struct session *session, uint64_t deadline, int fd, bool *over)
{
	uint64_t duration = session->request->duration;
	uint64_t end = duration ? session->run_started + duration : UINT64_MAX;

	for (bool woken = false;;) {
		struct pollfd fds[] = { { session->signals.fd, POLLIN, 0 }, { fd, POLLIN, 0 } };
		uint64_t now = probe_now(session->probe);
		struct timespec timeout;

		*over = run_is_over(session) || now >= end;
		if (*over || woken || now >= deadline)
			return STATUS_OK;
		timeout = clock_span(MIN(session->nap, MIN(deadline, end) - now));
		woken = ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL) < 0;
		if (woken && errno != EINTR)
			return fail_cannot("cannot wait for signals: %s", strerror(errno));
		woken |= fds[1].revents != 0;
		tend(session);
	}
}

static void describe(struct session *session, uint64_t duration, struct meta *meta)
{
	AUTO_FREE char *boot_id = file_read_line("/proc/sys/kernel/random/boot_id");
	struct short_text start = text_of_date(session->started_utc, false);
	struct short_text end = text_of_date(session->started_utc + duration, true);
	struct utsname system;
	bool is_named = uname(&system) == 0;
	struct meta news = {
		.kernel = is_named ? system.release : NULL,
		.arch = is_named ? system.machine : NULL,
		.boot_id = boot_id,
		.cpus = maybe_number(sysconf(_SC_NPROCESSORS_ONLN)),
		.start = start.text,
		.duration_ns = duration,
	};

	if (session->request->interval)
		news.interval =
			(struct meta_interval){ .number = ++session->nr_intervals, end.text };
	meta_update(meta, &news);
	request_describe(session->request, meta);
	delays_describe(&session->delays, session->request, meta);
	collector_describe(session->collector, meta);
}

/* Names the waits since the last cut and those that are open now, and starts any next interval. */
static enum status cut(struct session *session, enum wait_end end, struct profile **profile)
{
	struct reader reader =
		reader_for(session->request, session->symbols.ksyms, session->cgroups);
	uint64_t now = probe_now(session->probe), time_of_day = clock_time_of_day(), duration;
	const struct tally *tally;
	enum status status = collector_cut(session->collector, now, end, &tally);

	if (status)
		return status;
	/* Waits go on ending until they have been collected. */
	duration = (end == WAIT_ONGOING ? now : probe_now(session->probe)) - session->started;
	live_symbols_refresh(&session->symbols);
	reader.epoch = time_of_day - now;
	reader.lock_names = session->naming.names;
	reader.filters_locks = !session->probe->config.nr_locks;
	*profile = reader_read(&reader, tally);
	describe(session, duration, &(*profile)->meta);
	series_end_at(&(*profile)->over_time, duration);
	if ((*profile)->tape)
		(*profile)->tape->clocks =
			(struct tape_clocks){ session->started, session->started + duration,
					      reader.epoch, session->probe->control->boot_ahead,
					      .is_monotonic = true };
	if (end == WAIT_ONGOING)
		collector_next_interval(session->collector, now);
	session->started = now;
	session->started_utc = time_of_day;
	return STATUS_OK;
}

/* The next moment that is a whole number of intervals from the start. */
static uint64_t next_cut(const struct session *session)
{
	uint64_t length = session->request->interval, start = session->run_started;

	return length ? start + ((probe_now(session->probe) - start) / length + 1) * length :
			UINT64_MAX;
}

static enum status follow(struct session *session, struct follower *follower)
{
	uint64_t deadline = next_cut(session);
	enum status status = STATUS_OK;

	while (!status && !follower->over &&
	       (!follower->serve || follower->serve(follower->context))) {
		struct profile *interval = NULL;

		status = wait_until(session, deadline, follower->fd ? follower->fd() : -1,
				    &follower->over);
		if (status || follower->over || probe_now(session->probe) < deadline)
			continue;
		status = cut(session, WAIT_ONGOING, &interval);
		/* The tables must not fill while a slow reader takes the interval. */
		stall_meanwhile(tend, session);
		if (!status && follower->take)
			follower->take(follower->context, interval);
		stall_meanwhile(NULL, NULL);
		deadline = next_cut(session);
	}
	return status;
}

enum status session_follow(struct session *session, struct follower *follower,
			   struct profile **last)
{
	enum status status = follow(session, follower), finished;

	SHARED_STORE(session->probe->control->enabled, false);
	/* Before the command is stopped, which would end the waits that it is stuck in. */
	finished = cut(session, WAIT_UNFINISHED, last);
	command_stop(&session->command);
	if (finished)
		return finished;
	rules_warn_of_unmatched(&session->request->rules);
	(*last)->meta.exit_status = maybe_number(command_exit_status(&session->command));
	if (session->never_began)
		cut_mark(*last, STOPPED_BEFORE_START);
	finished = command_verdict(&session->command);
	return status ?: finished;
}

enum status session_run(struct session *session, struct profile **profile)
{
	enum status status = session_start(session);

	if (!status)
		return session_follow(session, &(struct follower){ 0 }, profile);
	SHARED_STORE(session->probe->control->enabled, false);
	command_stop(&session->command);
	return status;
}
