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
	struct command command;

	struct drain drain;
	struct running_counts counted;
	uint64_t started; /* what the next snapshot starts from */
	uint64_t started_utc;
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
	probe_free(session->probe);
	tally_free(session->drain.tally);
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
	drain_disown(&session->drain);
}

static enum status begin_snapshot(struct session *session)
{
	tally_free(session->drain.tally);
	session->drain.tally = tally_new(request_tally_limit(session->request));
	if (session->drain.blame)
		blame_restart(session->drain.blame);
	session->started_utc = clock_time_of_day();
	session->started = clock_now();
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

/* Names the waits since the last snapshot, and those that are open now. */
static enum status snapshot(struct session *session, struct profile **result)
{
	const struct request *request = session->request;
	const struct running_counts *then = &session->counted;
	struct tally *tally = session->drain.tally;
	struct reader reader = reader_for(request, session->symbols.ksyms, session->cgroups);
	struct running_counts now;
	struct profile *profile;
	uint64_t duration;
	enum status status;

	status = session->drain.user ? user_trace_stop(session->drain.user) : STATUS_OK;
	drain_ended(&session->drain);
	status = status ?: read_counts(session->probe, &now);
	if (status)
		return status;
	drain_unfinished(&session->drain, now.missed_ends);
	duration = clock_now() - session->started;
	if (session->drain.blame)
		blame_settle(session->drain.blame, UINT64_MAX);
	tally->lost[LOST_SLOT] += now.probe.no_slot - then->probe.no_slot;
	tally->lost[LOST_MISSED_EVENTS] = now.missed_begins - then->missed_begins +
					  now.missed_ends - then->missed_ends +
					  now.probe.reentered - then->probe.reentered;

	live_symbols_refresh(&session->symbols);
	profile = reader_read(&reader, tally);
	machine_describe(profile, session->started_utc, duration);
	request_describe(request, profile);
	if (request_needs_kernel_stacks(request))
		describe_stacks(session, &now.probe, profile);
	if (session->drain.user)
		user_trace_describe(session->drain.user, profile);
	*result = profile;
	return STATUS_OK;
}

static enum status start_tracing(struct session *session)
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

bool session_is_over(struct session *session)
{
	return signals_poll(&session->signals) || targets_have_ended(&session->targets);
}

/* Returns whether there was anything to do. */
static bool tend_probe(struct session *session)
{
	bool due = drain_is_due(session->probe);

	if (due)
		drain_rows(&session->drain);
	if (session->drain.user)
		due |= user_trace_read(session->drain.user);
	return shortcut_learn(session->shortcut) || due;
}

static enum status trace_until_over(struct session *session)
{
	uint64_t duration = session->request->duration;
	uint64_t deadline = duration ? session->started + duration : UINT64_MAX;
	bool by_cgroup = keys_have(&session->request->keys, KEY_CGROUP);
	uint64_t nap = SHORTEST_NAP, swept = session->started, now;

	while (!run_is_over(session) && (now = clock_now()) < deadline) {
		struct pollfd signals = { .fd = session->signals.fd, .events = POLLIN };
		struct timespec timeout = clock_span(MIN(nap, deadline - now));

		if (ppoll(&signals, 1, &timeout, NULL) < 0 && errno != EINTR)
			return fail_cannot("cannot wait for signals: %s", strerror(errno));
		nap = tend_probe(session) ? SHORTEST_NAP : MIN(nap + nap / 4, LONGEST_NAP);
		if ((by_cgroup || session->drain.blame) && now - swept > SWEEP_INTERVAL) {
			drain_ended(&session->drain);
			if (session->drain.blame)
				blame_settle(session->drain.blame, now);
			swept = now;
		}
	}
	return STATUS_OK;
}

enum status session_run(struct session *session, struct profile **profile)
{
	enum status status = start_tracing(session) ?: trace_until_over(session);
	int exit_status;

	SHARED_STORE(session->probe->control->enabled, false);
	/* Before the command is stopped, which would end the waits that it is stuck in. */
	status = status ?: snapshot(session, profile);
	command_stop(&session->command);
	if (status)
		return status;
	exit_status = command_exit_status(&session->command);
	profile_set_meta(*profile, "exit_status",
			 exit_status < 0 ? json_null() : json_count((uint64_t)exit_status));
	return command_verdict(&session->command);
}
