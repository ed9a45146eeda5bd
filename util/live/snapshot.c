#include "util/live/snapshot.h"

#include <inttypes.h>

#include "util/base/clock.h"
#include "util/live/blame.h"
#include "util/live/machine.h"
#include "util/live/open_waits.h"
#include "util/live/tables.h"
#include "util/live/user.h"
#include "util/profile/json_value.h"
#include "util/reader.h"

static enum status read_counts(const struct probe *probe, struct running_counts *counts)
{
	counts->probe = tables_counters(probe);
	return probe_misses(probe, &counts->missed_begins, &counts->missed_ends);
}

enum status snapshot_begin(struct session *session)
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

enum status snapshot_take(struct session *session, uint64_t now, enum wait_end end,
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
	if (session->drain.user) {
		user_trace_settle(session->drain.user);
		user_trace_describe(session->drain.user, profile);
	}
	profile_set_meta(profile, "exit_status", json_null());
	session->counted = counts;
	*result = profile;
	return STATUS_OK;
}

/* Nothing outlives an interval that an open wait does not need, so no table fills for good. */
void snapshot_begin_next(struct session *session, uint64_t now, uint64_t time_of_day)
{
	struct drain *drain = &session->drain;
	struct tally *old = drain->tally;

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
	if (tables_renew_stacks(session->probe))
		shortcut_follow_generation(session->shortcut);
}
