#include "util/report/notes.h"

#include <inttypes.h>
#include <string.h>

#include "util/base/text.h"
#include "util/profile/cut.h"

static void note_input_loss(const struct profile *profile)
{
	uint64_t left_out = profile->meta.perf_data.left_out;
	uint64_t lost = profile->lost[LOST_INPUT];

	if (lost)
		log_loss(
			"perf lost %" PRIu64
			" record%s, so waits are missing from the input: give perf more room with -m",
			lost, plural(lost));
	if (left_out)
		log_loss("left out %" PRIu64 " wait%s whose end perf may not have recorded",
			 left_out, plural(left_out));
}

/* If every stack that was lost stops in some file's code, no table was too small. */
static enum missing cause_of_lost_stacks(const struct profile *profile)
{
	enum missing cause = MISSING_NONE;
	uint64_t explained = 0;

	profile_for_each_row(entry, profile) {
		vec_for_each(part, &(*entry)->stacks) {
			const struct stack *stack = (*part)->stack;

			if (stack->missing &&
			    (!stack->nr ||
			     (*entry)->labels[KEY_UCALLER].missing == stack->missing)) {
				explained += (*part)->figures.contended;
				cause = MAX(cause, stack->missing);
			}
		}
	}
	return explained >= profile->lost[LOST_STACK] ? cause : MISSING_NONE;
}

static void note_lost_waits(const struct profile *profile, const char *list)
{
	const uint64_t *lost = profile->lost;
	AUTO_FREE char *advice = NULL;
	enum missing cause =
		lost[LOST_TABLE] || lost[LOST_SLOT] ? MISSING_NONE : cause_of_lost_stacks(profile);

	if (cause) {
		log_loss("%s: %s (%s)", list, all_missing[cause].text, all_missing[cause].advice);
		return;
	}
	text_append(&advice, "", "raise -M");
	if (lost[LOST_STACK])
		text_append(&advice, ", or ",
			    profile->meta.perf_data.given ?
				    "record more frames with --call-graph fp,32 or dwarf" :
				    "--max-stack if all their frames were skipped");
	if (profile->meta.user_stacks.given && (lost[LOST_STACK] || lost[LOST_TABLE]))
		text_append(
			&advice, "; ",
			"user stacks and locks are also lost when they come faster than lockstat can read them, so narrow the scope");
	log_loss("%s: %s", list, advice);
}

void notes_on_loss(const struct profile *profile)
{
	static const char *const fates[LOST_INPUT] = {
		[LOST_STACK] = "without a stack (" NAME_NO_STACK ")",
		[LOST_TABLE] = "without a row (" NAME_OTHER ")",
		[LOST_SLOT] = "dropped for want of a slot",
	};
	uint64_t missed = profile->lost[LOST_MISSED_EVENTS], other = profile->lost[LOST_OTHER];
	AUTO_FREE char *list = NULL;

	for (enum loss loss = 0; loss < LOST_INPUT; loss++) {
		uint64_t count = profile->lost[loss];
		AUTO_FREE char *item =
			must_format("%" PRIu64 " wait%s %s", count, plural(count), fates[loss]);

		if (count)
			text_append(&list, ", ", item);
	}
	if (list)
		note_lost_waits(profile, list);
	note_input_loss(profile);
	if (meta_unseen_32_bit(&profile->meta))
		log_loss(
			"32-bit programs slept for %s, and any of that which was for their own locks is not in the report: only a 64-bit build's are seen",
			text_of_time(meta_unseen_32_bit(&profile->meta)).text);
	if (other)
		log_loss("%" PRIu64 " wait%s lost for a cause that only a newer lockstat can name",
			 other, other == 1 ? " was" : "s were");
	if (missed)
		log_warning(
			"the kernel skipped %" PRIu64
			" lock event%s machine-wide that came while the probe was busy: up to that many waits may be missing",
			missed, plural(missed));
}

void notes_on_deadlock(const struct profile *profile)
{
	size_t threads = meta_deadlocked(&profile->meta);

	if (threads)
		log_loss(
			"%zu thread%s in a deadlock: the text and JSON reports say who blocks whom",
			threads, threads == 1 ? " is" : "s are");
}

const char *notes_stacks_text(const struct profile *profile)
{
	bool of_holders = keys_show_holder_stacks(&profile->keys);

	if (!profile_has_stacks(profile))
		return of_holders ?
			       "the profile has no stacks of holders to show: record it again" :
			       "the profile has no stacks to show: record it with -v or -a caller";
	if (!profile->entries.nr || !profile->meta.stacks_of != of_holders)
		return NULL;
	return of_holders ?
		       "these are the stacks of the waiters, since the profile has no others: 'lockstat record -a holder' keeps both" :
		       "these are the stacks of the holders, since the profile has no others: 'lockstat record -a holder' keeps both";
}

void notes_on_gaps(const struct profile *profile, bool stacks_wanted)
{
	const char *on_stacks = stacks_wanted ? notes_stacks_text(profile) : NULL;

	if (profile->meta.truncated)
		log_loss(
			"the profile was trimmed by -E, so rows and their waits are missing: record it with --save, which keeps them all");
	if (on_stacks)
		log_warning("%s", on_stacks);
}

static bool runs_sleep(const struct strings *command)
{
	const char *program = command->nr ? command->items[0] : NULL;

	return program && (strcmp(program, "sleep") == 0 || text_ends_with(program, "/sleep"));
}

static bool own_rules_may_hide_waits(const struct meta *meta)
{
	return meta->idle.contended && (meta->rules.files.nr || meta->rules.idle_frames.nr);
}

char *notes_emptiness_text(const struct profile *profile)
{
	const struct meta_scope *scope = &profile->meta.scope;
	bool command = scope->command.nr;
	bool user = meta_has_locks(&profile->meta, "user"),
	     kernel = meta_has_locks(&profile->meta, "kernel");
	const char *lock = !user  ? "a kernel lock" :
			   kernel ? "a lock" :
				    "a user lock (spinning is not seen)";
	bool filtered = meta_is_filtered(&profile->meta), program = command || scope->pids.nr;

	if (cut_before_start(profile))
		return NULL;
	if (runs_sleep(&scope->command))
		return must_strdup(
			"only sleep itself was traced: for the whole machine, use -d TIME or add --all-cpus");
	if ((profile->entries.nr || profile->unsure.nr) && program && !user && !filtered &&
	    profile_has_little(profile))
		return must_strdup(
			"kernel locks took little time: -u shows the program's own, such as pthread mutexes");
	if (profile->entries.nr || profile->unsure.nr || meta_unseen_32_bit(&profile->meta))
		return NULL;
	if (own_rules_may_hide_waits(&profile->meta))
		return must_strdup(
			"no waits: all were left out as idle; try without your own rules");
	if (!filtered && profile->meta.perf_data.given)
		return must_strdup(
			"no waits: the recording has no whole one in this scope; record for longer, or under load");
	if (filtered)
		return must_strdup("no waits: none passed the filters; try without them");
	if (program)
		return must_format(
			"no waits: the %s never waited for %s; %s--all-cpus takes in other tasks",
			command ? "command" : "process", lock,
			user ? "" : "-u shows its own locks, and ");
	if (!scope->all_cpus)
		return must_format(
			"no waits: nothing in the scope waited for %s; widen it, or trace for longer",
			lock);
	return must_format("no waits: nothing waited for %s; trace for longer, or under load",
			   lock);
}

void notes_on_emptiness(const struct profile *profile)
{
	AUTO_FREE char *text = notes_emptiness_text(profile);

	if (text)
		log_note("%s", text);
}
