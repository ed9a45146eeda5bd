#include "util/live/session.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "util/base/clock.h"
#include "util/base/text.h"
#include "util/live/blame.h"
#include "util/live/command.h"
#include "util/live/configure.h"
#include "util/live/drain.h"
#include "util/live/machine.h"
#include "util/live/naming.h"
#include "util/live/open_waits.h"
#include "util/live/shortcut.h"
#include "util/live/support.h"
#include "util/live/symbols.h"
#include "util/live/targets.h"
#include "util/live/user.h"
#include "util/profile/json_value.h"
#include "util/reader.h"

/* The loop looks at the probe often while there is work, and backs off when there is none. */
#define SHORTEST_NAP (2 * NS_PER_MS)
#define LONGEST_NAP  (8 * NS_PER_MS)
/* How long a cgroup must live to be sure of its name, and a wait is kept to be split by holder. */
#define SWEEP_INTERVAL (250 * NS_PER_MS)

/* Counts that the kernel keeps from the start, of which a snapshot reports the growth. */
struct running_counts {
	struct probe_counters probe;
	uint64_t missed_begins;
	uint64_t missed_ends;
};

struct session {
	const struct request *request;
	struct signals signals;
	struct targets targets;
	struct live_symbols symbols;
	struct cgroups *cgroups;
	struct probe *probe;
	struct shortcut *shortcut;
	struct live_naming naming;
	struct command command;

	struct drain drain;
	struct running_counts counted;
	uint64_t started; /* what the next snapshot starts from */
	uint64_t started_utc;
	uint64_t run_started;
	uint64_t nr_intervals;
	uint64_t nap;
	uint64_t swept;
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
	status = status ?: live_symbols_load(request, &session->symbols);
	status = status ?:
			  configure_probe(request, session->symbols.ksyms, session->cgroups,
					  &session->probe);
	if (!status)
		status = live_naming_start(&session->naming, request, session->probe,
					   session->symbols.ksyms);
	status = status ?: probe_attach(session->probe);
	if (status) {
		session_free(session);
		return status;
	}
	if (session->symbols.problem)
		log_warning("showing addresses instead of names: %s", session->symbols.problem);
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

static enum status read_counts(const struct probe *probe, struct running_counts *counts)
{
	counts->probe = probe_counters(probe);
	return probe_misses(probe, &counts->missed_begins, &counts->missed_ends);
}

/* Nothing that an earlier run left behind, a process or a wait, is part of the next one. */
static void forget_last_run(struct session *session)
{
	if (request_follows_command(session->request))
		probe_unmark_tasks(session->probe);
	open_waits_disown(&session->drain);
}

static enum status begin_snapshot(struct session *session)
{
	tally_free(session->drain.tally);
	session->drain.tally = tally_new(request_tally_limit(session->request));
	if (session->drain.blame)
		blame_restart(session->drain.blame);
	session->started_utc = clock_time_of_day();
	session->started = session->run_started = session->swept = clock_now();
	session->nap = SHORTEST_NAP;
	if (session->drain.user)
		user_trace_start(session->drain.user, session->started);
	return read_counts(session->probe, &session->counted);
}

static void describe_stacks(const struct session *session, const struct probe_counters *now,
			    struct profile *profile)
{
	const struct probe_counters *then = &session->counted.probe;
	uint64_t checked = now->checked - then->checked, wrong = now->wrong - then->wrong;
	uint64_t unwound = now->unwinds - then->unwinds;
	json_t *stacks = must(json_object());

	json_put(stacks, "unwound", json_count(unwound));
	json_put(stacks, "shortcut", json_count(now->shortcuts - then->shortcuts));
	json_put(stacks, "checked", json_count(checked));
	json_put(stacks, "wrong", json_count(wrong));
	profile_set_meta(profile, "kernel_stacks", stacks);
	if (wrong)
		log_loss(
			"the stack shortcut gave a wrong stack and was turned off, so some earlier callers may be wrong: run again with --self-check, which corrects them all, and report this");
	if (session->request->self_check)
		log_note("self-check: %" PRIu64 " stacks from the shortcut checked, %" PRIu64
			 " wrong; %" PRIu64 " more from the unwinder",
			 checked, wrong, unwound);
}

/* Moves into the tally all that has happened up to that moment, and gives the probe's counts. */
static enum status collect(struct session *session, uint64_t now, enum wait_end end,
			   struct running_counts *counts)
{
	const struct running_counts *then = &session->counted;
	struct drain *drain = &session->drain;
	enum status status = read_counts(session->probe, counts);

	if (!status && drain->user)
		status = user_trace_end(drain->user, now, end);
	if (status)
		return status;
	open_waits_add(drain, now, end, counts->missed_ends);
	if (drain->blame)
		blame_settle(drain->blame, UINT64_MAX);
	drain->tally->lost[LOST_SLOT] += counts->probe.no_slot - then->probe.no_slot;
	drain->tally->lost[LOST_MISSED_EVENTS] = counts->missed_begins - then->missed_begins +
						 counts->missed_ends - then->missed_ends +
						 counts->probe.reentered - then->probe.reentered;
	return STATUS_OK;
}

/* Names the waits since the last snapshot, and those that are open now. */
static enum status snapshot(struct session *session, uint64_t now, enum wait_end end,
			    struct profile **result)
{
	const struct request *request = session->request;
	struct reader reader = reader_for(request, session->symbols.ksyms, session->cgroups);
	struct running_counts counts;
	enum status status = collect(session, now, end, &counts);
	struct profile *profile;
	uint64_t duration;

	if (status)
		return status;
	/* Waits go on ending until they have been collected. */
	duration = (end == WAIT_ONGOING ? now : clock_now()) - session->started;
	live_symbols_refresh(&session->symbols);
	reader.lock_names = session->naming.names;
	reader.filters_locks = !session->probe->config.nr_locks;
	profile = reader_read(&reader, session->drain.tally);
	machine_describe(profile, session->started_utc, duration);
	if (request->interval)
		profile_mark_interval(profile, ++session->nr_intervals,
				      session->started_utc + duration);
	request_describe(request, profile);
	if (request_needs_kernel_stacks(request))
		describe_stacks(session, &counts.probe, profile);
	if (session->drain.user)
		user_trace_describe(session->drain.user, profile);
	profile_set_meta(profile, "exit_status", json_null());
	session->counted = counts;
	*result = profile;
	return STATUS_OK;
}

/* Nothing outlives an interval that an open wait does not need, so no table fills for good. */
enum status session_cut(struct session *session, struct profile **profile)
{
	uint64_t now = clock_now(), time_of_day = clock_time_of_day();
	struct drain *drain = &session->drain;
	struct tally *old = drain->tally;
	enum status status = snapshot(session, now, WAIT_ONGOING, profile);

	if (status)
		return status;
	session->started = now;
	session->started_utc = time_of_day;
	drain->tally = tally_new(old->limit);
	if (drain->user)
		user_trace_next_interval(drain->user);
	if (drain->blame)
		blame_next_interval(drain->blame, now);
	tally_free(old);
	if (session->cgroups)
		cgroups_keep_none(session->cgroups);
	if (probe_renew_stacks(session->probe))
		shortcut_follow_generation(session->shortcut);
	return STATUS_OK;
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
	bool run_command = request->command && !signals_poll(&session->signals);

	if (!first)
		forget_last_run(session);
	session->command = (struct command){ 0 };
	status = begin_snapshot(session);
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
	if (request->duration)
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
	status = snapshot(session, clock_now(), WAIT_UNFINISHED, profile);
	command_stop(&session->command);
	if (status)
		return status;
	exit_status = command_exit_status(&session->command);
	profile_set_meta(*profile, "exit_status", json_id(exit_status));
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
