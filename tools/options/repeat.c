#include "tools/options/repeat.h"

#include <unistd.h>

#include "util/live/session.h"
#include "util/profile/combine/sum.h"
#include "util/profile/cut.h"

const struct option repeat_options[] = {
	{ 0, "repeat", "N", "run N times, and keep each run's figures",
	  NUMBER(1, LIMIT_RUNS, repeats, runs) },
	{ 0, "warmup", "N", "first run N times without counting",
	  NUMBER(0, LIMIT_RUNS, repeats, warmup) },
	{ 0 },
};

static bool is_repeated(const struct repeats *repeats)
{
	return repeats->runs > 1 || repeats->warmup;
}

/* In whole lines, because the command writes to the same terminal. */
static void show_progress(const struct repeats *repeats, size_t round)
{
	if (!is_repeated(repeats) || !isatty(STDERR_FILENO))
		return;
	if (round < repeats->warmup)
		log_note("warm-up %zu of %zu", round + 1, repeats->warmup);
	else
		log_note("run %zu of %zu", round - repeats->warmup + 1, repeats->runs ?: 1);
}

/* Takes over the run, which was the last. */
static void keep_last(struct profile **sum, struct profile *run, bool failed)
{
	if (!*sum) {
		*sum = run;
		return;
	}
	if (failed)
		(*sum)->meta.exit_status = run->meta.exit_status;
	profile_free(run);
}

/* Sets *over if no run should follow. */
static enum status run_once(struct session *session, const struct repeats *repeats, size_t round,
			    struct profile **sum, bool *over)
{
	struct profile *run = NULL;
	enum status status = session_run(session, &run);
	bool counts = round >= repeats->warmup;

	*over = status || session_is_over(session);
	if (!run)
		return status;
	if (*over || (counts && !repeats->runs)) {
		keep_last(sum, run, status);
		return status;
	}
	if (counts) {
		*sum = *sum ?: profile_new(&run->keys);
		profile_add_run(*sum, run);
	}
	profile_free(run);
	return STATUS_OK;
}

static void note_early_end(const struct repeats *repeats, size_t round)
{
	size_t done = round - MIN(round, repeats->warmup);

	if (done)
		log_loss("stopped after %zu of %zu runs: the one that did not finish is left out",
			 done, repeats->runs);
	else if (is_repeated(repeats))
		log_loss("stopped before a whole run was counted");
}

enum status repeat_trace(struct request *request, const struct repeats *repeats,
			 char **const commands[], size_t nr_commands, struct profile *profiles[])
{
	size_t rounds = repeats->warmup + (repeats->runs ?: 1);
	struct session *session = NULL;
	enum status status;
	bool over = false;

	for (size_t i = 0; i < nr_commands; i++)
		profiles[i] = NULL;
	request->command = commands[0];
	if (is_repeated(repeats) && !request->command && !request->duration)
		return fail_usage("--repeat and --warmup need runs that end: give a COMMAND or -d");
	status = session_open(request, &session);
	for (size_t round = 0; round < rounds && !status && !over; round++) {
		show_progress(repeats, round);
		for (size_t turn = 0; turn < nr_commands && !over; turn++) {
			/* Going first may help or harm, so they take turns at it. */
			size_t which = round % 2 ? nr_commands - 1 - turn : turn;

			request->command = commands[which];
			status = run_once(session, repeats, round, &profiles[which], &over);
		}
		if (over && profiles[0])
			note_early_end(repeats, round);
	}
	/* A command that failed says so itself. */
	for (size_t i = 0; over && status != STATUS_COMMAND_FAILED && i < nr_commands; i++)
		if (profiles[i] && (is_repeated(repeats) || nr_commands > 1))
			cut_mark(profiles[i], STOPPED_IN_REPEATS);
	session_free(session);
	return status;
}
