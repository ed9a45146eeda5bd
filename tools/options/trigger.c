#include "tools/options/trigger.h"

#include "tools/options/trace_options.h"
#include "util/base/clock.h"
#include "util/base/text.h"
#include "util/live/session.h"
#include "util/report/notes.h"

#define INTERVAL NS_PER_S
/* A shorter wait for a spinlock is only ever part of a sum. */
#define SHORTEST_TRIGGER (100 * NS_PER_US)
#define DEFAULT_WINDOW	 (5 * NS_PER_S)
#define LONGEST_WINDOW	 (120 * NS_PER_S)
#define DEFAULT_PAUSE	 (60 * NS_PER_S)
#define DEFAULT_DUMPS	 20
#define TIME_STEP	 (250 * NS_PER_MS)
/* A machine that loses records in one interval is likely to in each. */
#define WARNING_PAUSE (60 * NS_PER_S)

#define HANDLER(name) OPTION_HANDLER(name, struct recorder_settings, settings)

HANDLER(set_trigger)
{
	enum status status = option_time(option, value, 0, &settings->trigger);

	if (!status && settings->trigger < SHORTEST_TRIGGER)
		return fail_usage("--trigger needs at least 100us, not '%s'", value);
	return status;
}

HANDLER(set_window)
{
	enum status status = option_time(option, value, NS_PER_S, &settings->window);

	if (!status && (settings->window < INTERVAL || settings->window > LONGEST_WINDOW))
		return fail_usage("--window takes from 1s to 2m, not '%s'", value);
	return status;
}

HANDLER(set_pause)
{
	return option_time(option, value, NS_PER_S, &settings->pause);
}

const struct option trigger_options[] = {
	{ 0, "trigger", "TIME",
	  "report nothing, but when a wait passes TIME,\nsave a profile and a timeline of it",
	  .apply = set_trigger },
	{ 0, "window", "TIME", "how much to save (default 5s more than\nthe trigger)",
	  .apply = set_window },
	{ 0, "dump-dir", "DIR", "where to save (default .)",
	  PATH(recorder_settings, place.directory) },
	{ 0, "dump-every", "TIME", "save at most once in this time (default 1m)",
	  .apply = set_pause },
	{ 0, "max-dumps", "N",
	  "save none while DIR has this many (default " TEXT_OF(DEFAULT_DUMPS) ")",
	  NUMBER(1, INT32_MAX, recorder_settings, place.max_dumps) },
	{ 0 },
};

struct recorder_settings trigger_defaults(void)
{
	return (struct recorder_settings){ .pause = DEFAULT_PAUSE,
					   .place = { ".", .max_dumps = DEFAULT_DUMPS } };
}

/* The first option given that is about a report or a file, or NULL. */
static const char *stray_option(const struct command_line *line)
{
	static const char *const strays[] = { "timeline", "input",   "interval",
					      "repeat",	  "warmup",  "output",
					      "save",	  "format",  "field-separator",
					      "key",	  "field",   "entries",
					      "hist",	  "fail-if", "fail-on-loss" };

	array_for_each(name, strays)
		if (options_have(line, *name))
			return *name;
	return NULL;
}

static enum status check(const struct recorder_settings *settings, const struct command_line *line,
			 const struct request *request)
{
	const char *stray = stray_option(line);

	if (!settings->trigger)
		return fail_usage("--%s is for the flight recorder: add --trigger TIME",
				  options_given(line, trigger_options)->name);
	if (stray)
		return fail_usage(
			"--trigger only traces, and saves its own files in --dump-dir: leave out --%s",
			stray);
	if (request->filters.min_wait > settings->trigger)
		return fail_usage(
			"--min-wait would hide the waits that pass --trigger: make it shorter than that");
	return trace_options_check_waits(request) ?: dump_check_place(&settings->place);
}

static void log_sparingly(const char *prefix, const char *message)
{
	static uint64_t quiet_until, since;
	uint64_t now = clock_now();

	/* The warnings of one interval come together. */
	if (*prefix && now >= quiet_until) {
		since = now;
		quiet_until = now + WARNING_PAUSE;
	}
	if (*prefix && now > since + INTERVAL / 2)
		return;
	log_divert(NULL);
	log_line(LOG_ALWAYS, prefix, "%s", message);
	log_divert(log_sparingly);
}

static bool serve(void *recorder)
{
	recorder_tend(recorder);
	return true;
}

static void take(void *recorder, struct profile *interval)
{
	notes_on_loss(interval);
	recorder_take(recorder, interval, false);
}

enum status trigger_trace(struct recorder_settings *settings, const struct command_line *line,
			  const struct timeline_file *timeline, const struct reporting *reporting,
			  struct request *request)
{
	struct recorder recorder = { .settings = settings };
	struct session *session = NULL;
	struct profile *last = NULL;
	enum status status;

	reporting_set_log_level(reporting);
	settings->window =
		settings->window ?: MIN(settings->trigger + DEFAULT_WINDOW, LONGEST_WINDOW);
	settings->place.max_bytes = timeline->max_disk ?: DEFAULT_MAX_DISK;
	trace_options_ask_for_all(request);
	request->interval = INTERVAL;
	request->time_step = TIME_STEP;
	request->tape = (struct tape_settings){ INTERVAL_ROOM, .trigger = settings->trigger };
	status = check(settings, line, request)		 ?:
			 session_open(request, &session) ?:
							   session_start(session);
	log_divert(log_sparingly);
	status =
		status ?:
			 session_follow(session,
					&(struct follower){
						.serve = serve, .take = take, .context = &recorder },
					&last);
	log_divert(NULL);
	session_free(session);
	if (last) {
		notes_on_loss(last);
		recorder_take(&recorder, last, true);
	}
	recorder_close(&recorder);
	return status;
}
