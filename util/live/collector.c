#include "util/live/collector.h"

#include <inttypes.h>

#include "util/base/clock.h"
#include "util/live/drain/holds.h"
#include "util/live/drain/sleeps.h"
#include "util/live/drain/slots.h"
#include "util/live/kernel/landmarks.h"
#include "util/live/sources/source.h"

/* How long a cgroup must live to be sure of its name, and a wait is kept to be split by holder. */
#define SWEEP_INTERVAL (250 * NS_PER_MS)

/* These only grow, and an interval reports by how much. */
struct counts {
	struct probe_counters probe;
	struct unwinder_counts unwinder;
	struct recipe_counts recipes;
	uint64_t missed_begins, missed_ends, missed_feeds;
	uint64_t dropped_holds, dropped_states;
	uint64_t unwound, truncated;
};

#define GROWTH(count) (collector->at_cut.count - collector->at_start.count)

struct collector {
	struct drain drain;
	struct holds *holds;
	struct sleeps sleeps;
	struct counts at_start, at_cut;
	uint64_t swept;
	uint64_t step_end;	 /* of the waiting over time */
	uint64_t dropped_states; /* as the journal knows it */
	uint64_t gaps[NR_GAPS];	 /* as the tape knows them */
	struct state_times times;
};

static struct sink_settings sink_settings(const struct request *request,
					  const struct probe_config *config)
{
	const struct keys *keys = &request->keys;
	bool tapes = request->tape.room;

	return (struct sink_settings){
		.held_types = config->held_types,
		.detail = { tapes || keys_have(keys, KEY_HOLDER),
			    tapes || keys_have(keys, KEY_CAUSE),
			    tapes || keys_have(keys, KEY_OWNER) },
		.longest = request->longest,
		.time_step = request->time_step,
		.tape = request->tape,
		.filters_locks = request->filters.locks.nr != 0,
		.joins_locks = config->hand_offs,
		.lists_blocked = request_lists_blocked(request),
	};
}

struct collector *collector_new(const struct request *request, struct probe *probe,
				const struct ksyms *ksyms, struct cgroups *cgroups)
{
	struct collector *collector = must_alloc(1, sizeof(*collector));
	struct sink_settings settings = sink_settings(request, &probe->config);
	struct drain *drain = &collector->drain;

	*drain = (struct drain){ request, probe, ksyms, cgroups,
				 .ring = probe_has_ring(&probe->config) ? ring_new(request, probe) :
									  NULL };
	sinks_open(&drain->sinks, request_tally_limit(request), &settings);
	drain->slots = slots_new(drain);
	if (probe_sends_releases(&probe->config))
		collector->holds = holds_new(drain);
	if (USES_SOURCE(probe->config, SOURCE_USER)) {
		drain->ring->wants.context = &drain->kinds;
		drain->ring->wants.read_code = futex_kinds_study;
	}
	if (drain->ring)
		processes_settle(drain->ring->processes, &drain->ring->wants);
	return collector;
}

void collector_free(struct collector *collector)
{
	if (!collector)
		return;
	holds_free(collector->holds);
	futex_kinds_free(&collector->drain.kinds);
	figures_free(&collector->drain.idle);
	figures_free(&collector->drain.unwanted);
	slots_free(collector->drain.slots);
	sinks_close(&collector->drain.sinks);
	ring_free(collector->drain.ring);
	free(collector);
}

void collector_adopt(int pid, void *collector)
{
	struct drain *drain = &((struct collector *)collector)->drain;

	tables_mark_task(drain->probe, (uint32_t)pid);
	if (request_sees_user_code(drain->request))
		processes_expect(drain->ring->processes, pid);
}

static enum status read_counts(const struct drain *drain, struct counts *counts)
{
	const struct ring_control *control = drain->probe->ring_control;

	counts->probe = tables_counters(drain->probe);
	counts->missed_feeds = probe_feed_skips(drain->probe);
	if (drain->ring) {
		counts->unwinder = drain->ring->unwinder.counts;
		counts->recipes = recipes_counts(drain->ring->recipes);
		counts->dropped_holds = SHARED_LOAD(control->dropped_holds);
		counts->dropped_states = SHARED_LOAD(control->dropped_states);
		counts->unwound = drain->ring->unwound;
		counts->truncated = drain->ring->truncated;
	}
	return probe_misses(drain->probe, &counts->missed_begins, &counts->missed_ends);
}

/* After the slots, since a wait moves from a slot to a row or the ring, and never back. Returns
 * false if a handler was late. */
static bool drain_the_rest(struct drain *drain, bool is_last)
{
	bool in_time = drain_rows(drain, is_last);

	if (drain->ring)
		ring_read(drain->ring);
	if (drain->cgroups_stale)
		cgroups_scan(drain->cgroups);
	drain->cgroups_stale = false;
	return in_time && !(drain->ring && ring_is_stuck(drain->ring));
}

static void note_gaps(struct collector *collector, uint64_t now)
{
	const struct probe *probe = collector->drain.probe;
	const uint64_t gaps[NR_GAPS] = {
		[GAP_WAITS] = tables_counters(probe).no_slot,
		[GAP_HOLDS] = SHARED_LOAD(probe->ring_control->dropped_holds),
		[GAP_STATES] = SHARED_LOAD(probe->ring_control->dropped_states),
	};

	for (enum gap gap = 0; gap < NR_GAPS; gap++) {
		taping_add_gap(&collector->drain.sinks.tally->taping, gap,
			       gaps[gap] - collector->gaps[gap],
			       (struct time_span){ collector->swept, now });
		collector->gaps[gap] = gaps[gap];
	}
}

/* `until` is the time up to which all has been drained. */
static void settle(struct collector *collector, uint64_t now, uint64_t until)
{
	struct drain *drain = &collector->drain;
	uint64_t dropped = SHARED_LOAD(drain->probe->ring_control->dropped_states);

	if (dropped != collector->dropped_states)
		drain->sinks.holders->journal.states_lost_at = now;
	collector->dropped_states = dropped;
	if (drain->request->tape.room)
		note_gaps(collector, now);
	sinks_settle(&drain->sinks, until);
}

static void begin_step(struct collector *collector, uint64_t now)
{
	struct sinks *sinks = &collector->drain.sinks;

	sinks->summed = (struct time_span){ now, now };
	collector->step_end = sinks->settings.time_step ?
				      over_time_step_end(&sinks->tally->over_time, now) :
				      UINT64_MAX;
}

static void begin_interval(struct collector *collector, uint64_t now)
{
	collector->swept = now;
	collector->drain.sinks.tally->over_time.start = now;
	begin_step(collector, now);
}

void collector_forget(struct collector *collector)
{
	struct drain *drain = &collector->drain;

	slots_disown(collector->drain.slots);
	slots_drain(collector->drain.slots);
	drain_the_rest(drain, true);
	sinks_settle(&drain->sinks, UINT64_MAX);
	if (drain->sinks.holders)
		holders_forget(drain->sinks.holders);
	tally_clear(drain->sinks.tally);
	figures_clear(&drain->idle);
	drain->idle_types = 0;
	if (probe_times_sleeps(&drain->probe->config))
		sleeps_forget(&collector->sleeps, drain->probe);
}

enum status collector_start(struct collector *collector, uint64_t now)
{
	struct drain *drain = &collector->drain;
	enum status status = read_counts(drain, &collector->at_start);

	begin_interval(collector, now);
	SHARED_STORE(drain->probe->control->enabled, true);
	for_each_source(id, drain->probe->config)
		if (!status && all_sources[id]->start)
			status = all_sources[id]->start(drain, now);
	return status;
}

bool collector_tend(struct collector *collector, uint64_t now)
{
	struct drain *drain = &collector->drain;
	const struct holders *holders = drain->sinks.holders;
	bool busy = drain_is_due(drain->probe);

	drain->sinks.summed.to = now;
	if (now >= collector->step_end) {
		slots_end_step(drain->slots);
		if (drain_the_rest(drain, false))
			begin_step(collector, now);
	} else if (busy) {
		drain_rows(drain, false);
	}
	slots_drain_carried(collector->drain.slots);
	if (drain->ring)
		busy |= ring_read(drain->ring);
	if ((holders && holders_are_due(holders)) ||
	    (now - collector->swept >= SWEEP_INTERVAL &&
	     (holders || keys_have(&drain->request->keys, KEY_CGROUP)))) {
		slots_drain(collector->drain.slots);
		if (drain_the_rest(drain, false))
			settle(collector, now, now);
		collector->swept = now;
		/* Without steps, only the tape asks when a sum's waits were. */
		if (!drain->request->time_step)
			begin_step(collector, now);
	}
	return busy;
}

enum status collector_cut(struct collector *collector, uint64_t now, enum wait_end end,
			  const struct tally **tally)
{
	struct drain *drain = &collector->drain;
	uint64_t *lost = drain->sinks.tally->lost;
	enum status status = read_counts(drain, &collector->at_cut);
	bool is_last = end != WAIT_ONGOING, late;

	for_each_source(id, drain->probe->config)
		if (!status && all_sources[id]->cut)
			status = all_sources[id]->cut(drain);
	if (status)
		return status;
	drain->sinks.summed.to = now;
	slots_cut(collector->drain.slots, now, end, collector->at_cut.missed_ends);
	if (probe_times_sleeps(&drain->probe->config))
		sleeps_cut(&collector->sleeps, drain->probe, now, is_last);
	late = !drain_the_rest(drain, is_last) && is_last;
	if (late)
		log_loss(
			"a task was preempted inside the probe and did not run again in time, so the last waits may be missing");
	settle(collector, now, UINT64_MAX);
	if (drain->probe->config.causes)
		collector->times = journal_take_times(&drain->sinks.holders->journal, now);
	status = read_counts(drain, &collector->at_cut);
	lost[LOST_SLOT] += GROWTH(probe.no_slot);
	lost[LOST_MISSED_EVENTS] = GROWTH(missed_begins) + GROWTH(missed_ends) +
				   GROWTH(missed_feeds) + GROWTH(probe.reentered) + late;
	*tally = drain->sinks.tally;
	return status;
}

static void describe_kernel_stacks(const struct collector *collector,
				   struct meta_kernel_stacks *stacks)
{
	*stacks = (struct meta_kernel_stacks){ true,
					       NULL,
					       GROWTH(probe.unwinds),
					       GROWTH(probe.shortcuts),
					       GROWTH(probe.checked),
					       GROWTH(probe.wrong) };
	if (stacks->wrong)
		log_loss(
			"the stack shortcut gave a wrong stack and was turned off, so some earlier callers may be wrong: run again with --self-check, which corrects them all, and report this");
	if (collector->drain.request->self_check)
		log_note("self-check: %" PRIu64 " stacks from the shortcut checked, %" PRIu64
			 " wrong; %" PRIu64 " more from the unwinder",
			 stacks->checked, stacks->wrong, stacks->unwound);
}

static void describe_user_stacks(const struct collector *collector, struct meta_user_stacks *stacks)
{
	*stacks = (struct meta_user_stacks){ .given = true,
					     .unwound = GROWTH(unwound),
					     .truncated = GROWTH(truncated),
					     .steps = GROWTH(unwinder.steps),
					     .parsed = GROWTH(unwinder.parsed),
					     .recognised = GROWTH(probe.recognised),
					     .checked = GROWTH(recipes.checked),
					     .wrong = GROWTH(recipes.wrong) };
	if (stacks->wrong)
		log_loss(
			"a user stack was taken for another, so some callers may be wrong: run again with --self-check, which corrects them all, and report this");
	if (collector->drain.request->self_check)
		log_note("self-check: %" PRIu64
			 " user stacks that were recognised checked, %" PRIu64 " wrong; %" PRIu64
			 " more were new",
			 stacks->checked, stacks->wrong, stacks->unwound - stacks->checked);
}

void collector_describe(struct collector *collector, struct meta *meta)
{
	const uint64_t *times = collector->times.ns;
	struct drain *drain = &collector->drain;

	if (drain->ring)
		processes_settle(drain->ring->processes, &drain->ring->wants);
	if (request_needs_kernel_stacks(drain->request))
		describe_kernel_stacks(collector, &meta->kernel_stacks);
	if (request_sees_user_code(drain->request))
		describe_user_stacks(collector, &meta->user_stacks);
	if (drain->probe->config.causes)
		meta->cpu_time = (struct meta_cpu_time){
			.given = true,
			.running = times[STATE_RUNNING],
			.runnable = times[STATE_RUNNABLE] + times[STATE_THROTTLED],
			.throttled = times[STATE_THROTTLED],
		};
	if (GROWTH(dropped_states))
		log_loss(
			"%" PRIu64
			" records of what threads were doing came faster than lockstat could read them, so some causes are unknown: narrow the scope",
			GROWTH(dropped_states));
	if (GROWTH(dropped_holds) && drain->sinks.holders)
		log_loss(
			"%" PRIu64
			" records of holders came faster than lockstat could read them, so some time is charged to the holder before or after: narrow the scope",
			GROWTH(dropped_holds));
	if (GROWTH(probe.untimed))
		log_warning(
			"%llu sleeps that were not for a lock are missing from meta.sleeps: raise -M",
			GROWTH(probe.untimed));
	if (drain->request->locks != LOCKS_KERNEL)
		meta_add_idle(meta, drain->idle_types, &drain->idle);
	figures_clear(&drain->idle);
	drain->idle_types = 0;
	sleeps_describe(&collector->sleeps, meta);
	if (meta_unseen_32_bit(meta))
		meta_add_text(
			&meta->notes,
			"A 32-bit program was in the scope. Its waits for the kernel's locks are seen, but not those for its own.");
	meta_set_types(meta, request_types(drain->request) & ~landmarks_hidden_types(drain->probe));
}

/* Only the journal and what open waits need outlive an interval, so no table fills for good. */
void collector_next_interval(struct collector *collector, uint64_t now)
{
	struct drain *drain = &collector->drain;

	collector->at_start = collector->at_cut;
	if (drain->sinks.holders)
		journal_thin(&drain->sinks.holders->journal, now);
	tally_clear(drain->sinks.tally);
	begin_interval(collector, now);
	if (drain->cgroups)
		cgroups_keep_none(drain->cgroups);
	tables_renew_stacks(drain->probe);
}
