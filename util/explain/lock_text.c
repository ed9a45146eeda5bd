#include "util/explain/lock_text.h"

#include <inttypes.h>

#include "util/explain/follow_up.h"
#include "util/profile/plain_name.h"
#include "util/profile/types.h"
#include "util/report/columns.h"
#include "util/runtime/user_stack.h"

#define PARTS_TO_SHOW 3
/* After the first, a part is left out unless it has this much of the lock's waiting. */
#define SMALL_PART_ONE_IN  20
#define SMALL_CAUSE_ONE_IN 100
#define LONGEST_LOCK_NAME  80

struct section {
	struct lock_text *text;
	const struct report *report;
	const struct finding *finding;
	uint64_t total;
	struct gaps *gaps;
};

struct short_text text_of_percentage(uint64_t part, uint64_t whole)
{
	double percent = 100 * (double)part / (double)(whole ?: 1);
	struct short_text out;

	if (part && percent < 1)
		return (struct short_text){ "<1%" };
	snprintf(out.text, sizeof(out.text), "%.0f%%", part < whole ? MIN(percent, 99) : percent);
	return out;
}

/* Takes over the text. */
static void add_line(const struct section *section, const char *title, char *text)
{
	vec_push(&section->text->lines, (struct lock_line){ title, text, NR_CAUSES });
}

static bool is_shown(const struct section *section, const struct named_parts *parts, size_t index)
{
	return index < parts->nr &&
	       (!index || section->report->stacks ||
		(index < PARTS_TO_SHOW &&
		 parts->items[index]->figures.total >= section->total / SMALL_PART_ONE_IN));
}

static void add_heading(const struct section *section, const struct findings *findings)
{
	const struct finding *finding = section->finding;
	const struct entry *entry = finding->lock.largest;
	const struct figures *figures = &finding->lock.figures;
	uint64_t duration = section->report->profile->meta.duration_ns;
	AUTO_FREE char *name =
		name_fitted(finding_lock_name(finding) ?: "Locks with no name", LONGEST_LOCK_NAME);
	AUTO_FREE char *many = must_format(", %zu locks", finding->instances.nr);
	AUTO_FREE char *share =
		must_format("%s of the waiting.",
			    text_of_percentage(figures->total, findings->totals.total).text);
	AUTO_FREE char *held =
		must_format(" It was held against a waiter for %s of the time.",
			    text_of_percentage(MIN(figures->hold_total, duration), duration).text);
	const char *kind = entry->kind || entry->types == finding->types ?
				   entry_kind_name(entry) :
				   types_name(finding->types);
	/* A lock that is only a name may be several, whose holds overlap. */
	bool is_one = finding->instances.nr == 1 && entry->addr;

	section->text->name = must_format(
		"%s (%s%s)",
		keys_name_locks(&section->report->profile->keys) ? name : "All locks of one type",
		kind, finding->instances.nr > 1 ? many : "");
	section->text->summary = must_format(
		"%s in %" PRIu64 " wait%s, %s%s", text_of_time(figures->total).text,
		figures->contended, plural(figures->contended),
		entry->unsure ?
			"which may be for a lock or for work. Its waiters wake each other, as a lock's do." :
			share,
		is_one && figures->holds ? held : "");
	gaps_add(section->gaps, entry, false);
}

static void add_waiters(const struct section *section)
{
	const struct named_parts *waiters = &section->finding->waiters;
	char *text = NULL;

	for (size_t i = 0; is_shown(section, waiters, i); i++) {
		AUTO_FREE char *item =
			must_format("%s %s", waiters->items[i]->name,
				    text_of_time(waiters->items[i]->figures.total).text);

		text_append(&text, ", ", item);
		gaps_add(section->gaps, waiters->items[i]->largest, false);
	}
	if (text)
		add_line(section, "waiting", text);
}

static void add_holders(const struct section *section)
{
	const struct named_parts *holders = &section->finding->holders;

	for (size_t i = 0; is_shown(section, holders, i); i++) {
		const struct named_part *part = holders->items[i];
		AUTO_FREE char *holds = part->figures.holds ? holds_text(&part->figures) : NULL;

		add_line(section, i ? "" : "held by",
			 must_format("%s %s%s%s", part->name,
				     text_of_percentage(part->figures.total, section->total).text,
				     holds ? ", with " : "", holds ?: ""));
		gaps_add(section->gaps, part->largest, false);
	}
}

/* For the caller to free. It names a second place if the first has less than all of the time. */
static char *places_text(const struct section *section, enum cause cause)
{
	const struct named_parts *places = &section->finding->places[cause];
	uint64_t total = section->finding->by_cause[cause].total;
	char *text = must_strdup("");

	for (size_t i = 0; is_shown(section, places, i) && (i < 2 || section->report->stacks);
	     i++) {
		uint64_t part = places->items[i]->figures.total;
		AUTO_FREE char *share =
			must_format("%s ", text_of_percentage(part, section->total).text);
		AUTO_FREE char *item =
			must_format("%s%sin %s", i ? "; " : ", ",
				    part > total - total / 10 ? "" : share, places->items[i]->name);

		if (total >= section->total / SMALL_PART_ONE_IN)
			text_append(&text, "", item);
	}
	return text;
}

const char *cause_meaning(enum cause cause)
{
	static const char *const meanings[NR_CAUSES] = {
		[CAUSE_UNKNOWN] = "what the holder was doing is not known",
		[CAUSE_RUNNING] = "the holder was on a CPU",
		[CAUSE_PREEMPTED] = "the holder was ready to run and had no CPU",
		[CAUSE_IO] = "the holder was waiting for I/O",
		[CAUSE_LOCK] =
			"the holder was waiting for another lock, whose holder gets the blame",
		[CAUSE_ASLEEP] = "the holder was sleeping",
		[CAUSE_WAKEUP] = "a waiter had been woken and had no CPU yet",
	};

	return meanings[cause];
}

static char *cause_text(const struct section *section, enum cause cause)
{
	const struct figures *figures = &section->finding->by_cause[cause];
	AUTO_FREE char *places = places_text(section, cause);
	AUTO_FREE char *throttled =
		must_format(". It was throttled by its cgroup's CPU limit for %s of the waiting",
			    text_of_percentage(figures->throttled, section->total).text);

	return must_format("%s %s: %s%s%s", cause_name(cause),
			   text_of_percentage(figures->total, section->total).text,
			   cause_meaning(cause), places, figures->throttled ? throttled : "");
}

static void add_causes(const struct section *section)
{
	const struct figures *by_cause = section->finding->by_cause;
	bool is_done[NR_CAUSES] = { 0 };

	for (size_t turn = 0; turn < NR_CAUSES; turn++) {
		enum cause next = 0;

		for (enum cause cause = 0; cause < NR_CAUSES; cause++)
			if (is_done[next] ||
			    (!is_done[cause] && by_cause[cause].total > by_cause[next].total))
				next = cause;
		is_done[next] = true;
		if (by_cause[next].total &&
		    by_cause[next].total >= section->total / SMALL_CAUSE_ONE_IN)
			vec_push(&section->text->lines,
				 (struct lock_line){ turn ? "" : "because",
						     cause_text(section, next), next });
	}
}

static void add_longest(const struct section *section)
{
	const struct long_wait *wait = section->finding->longest;
	AUTO_FREE char *waiter = wait ? thread_text(wait->comm, wait->tid) : NULL;
	AUTO_FREE char *holder = wait ? thread_text(wait->holder_comm, wait->holder_tid) : NULL;
	AUTO_FREE char *place = wait ? stack_outline(wait->holder_stack, PARTS_TO_SHOW) : NULL;
	const char *time = wait ? strchr(wait->time, 'T') : NULL;

	if (!wait) {
		add_line(section, "longest",
			 must_strdup(text_of_time(section->finding->lock.figures.max).text));
		return;
	}
	add_line(section, "longest",
		 must_format("%s%s at %s, %s%s%s; %s%s%s", text_of_time(wait->ns).text,
			     wait->unfinished ? " so far" : "", time ? time + 1 : wait->time,
			     waiter, wait->holder_comm ? " behind " : "",
			     wait->holder_comm ? holder : "", wait->cause,
			     wait->holder_stack->nr ? " in " : "",
			     wait->holder_stack->nr ? place : ""));
}

/* Why most of the time has no holder or no cause, or NULL if it has both. */
static const char *what_is_hidden(const struct section *section)
{
	const struct finding *finding = section->finding;
	const struct entry *entry = finding->lock.largest;
	const struct named_part *holder = finding->holders.nr ? finding->holders.items[0] : NULL;
	bool lacks_holder = holder && strcmp(holder->name, NAME_UNKNOWN) == 0 &&
			    holder->figures.total > section->total / 3;
	bool lacks_cause = finding->by_cause[CAUSE_UNKNOWN].total > section->total / 3;

	if (!lacks_holder && !lacks_cause)
		return holder && code_is_interpreter(holder->name,
						     holder->largest->labels[KEY_HOLDER].dso) ?
			       "The holder's own function. It is interpreted, so the stacks have only the interpreter's." :
			       NULL;
	if (text_starts_with(entry_lock_name(entry) ?: "", "polled@"))
		return "The holder and the cause. This lock is polled: its waiters nap and try again, so no unlock is ever seen.";
	if (entry->types & TYPES_SPINNING)
		return "The holder. That of a spinlock is seen only if it keeps a waiter for 20 us, and on a kernel that 'lockstat doctor' finds new enough. That of an rwlock never is.";
	if (lacks_holder && holder->largest->labels[KEY_HOLDER].missing)
		return "The holder's code, which has no name. The line on missing names, below, says why.";
	if (!lacks_holder)
		return "The cause. The holder was outside the scope, or was an interrupt.";
	if (finding->lock.figures.unfinished + finding->lock.figures.aborted >
	    finding->lock.figures.contended / 2)
		return "The holder. It shows when it lets go and wakes a waiter, and these waits ended without that, or have not ended.";
	return "The holder's code. The holder was outside the scope, or it never woke a waiter and was never sampled.";
}

struct lock_text lock_text_of(const struct report *report, const struct findings *findings,
			      const struct finding *finding, struct gaps *gaps)
{
	struct lock_text text = { .finding = finding,
				  .command = follow_up_on_lock(report, finding) };
	const struct section section = { &text, report, finding, finding->lock.figures.total,
					 gaps };
	const char *hidden = what_is_hidden(&section);

	add_heading(&section, findings);
	add_waiters(&section);
	add_holders(&section);
	add_causes(&section);
	add_longest(&section);
	if (hidden)
		add_line(&section, "hidden", must_strdup(hidden));
	return text;
}

void lock_text_free(struct lock_text *text)
{
	vec_for_each(line, &text->lines)
		free(line->text);
	vec_free(&text->lines);
	free(text->name);
	free(text->summary);
	free(text->command);
}
