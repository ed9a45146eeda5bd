#include "util/recorder/recorder.h"

#include <inttypes.h>

#include "util/base/clock.h"
#include "util/base/text.h"

/* For a dump, once the run is over. */
#define PATIENCE   (60 * NS_PER_S)
#define LOOK_AGAIN (10 * NS_PER_MS)

bool recorder_tend(struct recorder *recorder)
{
	bool is_saved = false;
	AUTO_FREE char *outcome = recorder->line ? dump_outcome(&recorder->dump, &is_saved) : NULL;

	if (!outcome)
		return recorder->line;
	log_line(LOG_ALWAYS, "", "%s; %s", recorder->line, outcome);
	recorder->nr_saved += is_saved;
	free(recorder->line);
	recorder->line = NULL;
	return false;
}

/* Returns whether the dump is over. */
static bool await_dump(struct recorder *recorder)
{
	for (uint64_t deadline = clock_now() + PATIENCE; recorder_tend(recorder);) {
		if (clock_now() > deadline)
			return false;
		clock_sleep(LOOK_AGAIN);
	}
	return true;
}

static void count_stalls(struct recorder *recorder, const struct tape *tape)
{
	vec_for_each(waiter, &tape->waiters) {
		if (waiter->standing != STANDING_CONTENDED || !waiter->sums.nr_stalls)
			continue;
		recorder->nr_stalls += waiter->sums.nr_stalls;
		recorder->nr_untold += waiter->sums.nr_stalls;
		recorder->worst_untold = MAX(recorder->worst_untold, waiter->sums.longest_stall.ns);
	}
}

static void tell_of_unsaved(const struct recorder *recorder)
{
	log_line(
		LOG_ALWAYS, "",
		"%" PRIu64
		" stall%s of up to %s came too soon after the last dump to be saved: see --dump-every",
		recorder->nr_untold, plural(recorder->nr_untold),
		text_of_time(recorder->worst_untold).text);
}

static void start_dump(struct recorder *recorder, const struct found_stall *stall, uint64_t now)
{
	AUTO_FREE char *text = found_stall_text(stall);
	AUTO_FREE char *others =
		recorder->nr_untold > 1 ?
			must_format("; one of %" PRIu64 " new stalls of up to %s",
				    recorder->nr_untold,
				    text_of_time(MAX(recorder->worst_untold, stall->is.ns)).text) :
			NULL;

	recorder->line = must_format("stall of %s%s", text, others ?: "");
	recorder->next_dump = now + recorder->settings->pause;
	dump_start(&recorder->dump, &recorder->settings->place, &recorder->window, stall);
}

void recorder_take(struct recorder *recorder, struct profile *interval, bool is_last)
{
	uint64_t now = interval->tape->clocks.to;
	struct found_stall stall;

	recorder->duration += interval->meta.duration_ns;
	recorder->window.length = recorder->settings->window;
	window_add(&recorder->window, interval);
	count_stalls(recorder, interval->tape);
	if (!recorder->nr_untold ||
	    (is_last ? !await_dump(recorder) :
		       recorder_tend(recorder) || now < recorder->next_dump))
		return;
	stall = window_worst_stall(&recorder->window, recorder->told_until);
	/* A wait that has ended shows more: who let go, and how long it took in all. */
	if (stall.is.is_open && !is_last && !recorder->has_lingered) {
		recorder->has_lingered = true;
		return;
	}
	if (stall.waiter)
		start_dump(recorder, &stall, now);
	else
		tell_of_unsaved(recorder);
	recorder->told_until = now - MIN(now, recorder->settings->trigger);
	recorder->nr_untold = recorder->worst_untold = 0;
	recorder->has_lingered = false;
}

void recorder_close(struct recorder *recorder)
{
	const struct recorder_settings *settings = recorder->settings;

	if (!await_dump(recorder)) {
		log_line(LOG_ALWAYS, "", "%s; process %d is still writing %s", recorder->line,
			 recorder->dump.writer, recorder->dump.stem);
		free(recorder->line);
		free(recorder->dump.stem);
	}
	if (recorder->nr_untold)
		tell_of_unsaved(recorder);
	if (recorder->nr_stalls)
		log_note("%" PRIu64 " wait%s passed %s in %s, and %" PRIu64 " dump%s saved",
			 recorder->nr_stalls, plural(recorder->nr_stalls),
			 text_of_time(settings->trigger).text,
			 text_of_time(recorder->duration).text, recorder->nr_saved,
			 recorder->nr_saved == 1 ? " was" : "s were");
	else if (recorder->duration)
		log_note("no wait passed %s in %s", text_of_time(settings->trigger).text,
			 text_of_time(recorder->duration).text);
	window_free(&recorder->window);
}
