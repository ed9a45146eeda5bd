#include "util/reader/verdict.h"

/* A slow holder may never wait itself, and it wakes the first of each queue. */
#define HANDED_OVER_ONE_IN 4

struct woken_time {
	uint64_t all;
	uint64_t handed_over;
};

/* A rule for a worker's main loop takes in every wait of that worker, which is easy to overlook. */
static const char *note_on_idle(const struct rule *rule, enum lock_type type)
{
	uint32_t either = TYPES_IDLE | TYPES_UNSURE | TYPE_BIT(LOCK_FUTEX) | TYPE_BIT(LOCK_SYSV) |
			  TYPE_BIT(LOCK_USER_SLEEP) | TYPE_BIT(LOCK_UNKNOWN);

	if (rule->note || rule->is_builtin || rule->types != TYPES_ALL || TYPE_BIT(type) & either)
		return rule->note;
	return "Your idle rules have also left out waits for a mutex or a like lock. To keep those, name the function that sleeps, or give the rule a type= in a file for --rules.";
}

struct verdict_on_wait verdict_by_rules(const struct named_stack *stack, enum lock_type type,
					enum sleep_verdict by_type)
{
	const struct rule *rule = stack->rule;

	if (!rule)
		return (struct verdict_on_wait){ by_type, NULL, NULL };
	if (rule->action == RULE_LOCK)
		return (struct verdict_on_wait){ SLEPT_FOR_LOCK, rule->kind, rule->note };
	if (rule->action == RULE_UNSURE || stack->is_doubtful)
		return (struct verdict_on_wait){ SLEPT_UNSURE, NULL, rule->note };
	/* A nap stays among the other sleeps, which say more of it than the idle time would. */
	return (struct verdict_on_wait){ by_type == SLEPT_OTHERWISE ? by_type : SLEPT_IDLE, NULL,
					 note_on_idle(rule, type) };
}

static uint64_t hash_of(const struct raw_key *raw)
{
	return hash_number(raw->type, (uintptr_t)raw->user_stack);
}

void wakings_add(struct wakings *wakings, const struct raw_entry *entry)
{
	struct woken_time *time;

	if (entry->key.evidence < EVIDENCE_WOKEN)
		return;
	(void)set_claim(&wakings->by_stack, hash_of(&entry->key), time);
	time->all = saturating_add(time->all, entry->figures.total);
	if (entry->key.evidence == EVIDENCE_HANDED_OVER)
		time->handed_over = saturating_add(time->handed_over, entry->figures.total);
}

enum evidence wakings_evidence(const struct wakings *wakings, const struct raw_key *raw)
{
	const struct woken_time *time = set_find(&wakings->by_stack, hash_of(raw), NULL, NULL);

	if (raw->evidence < EVIDENCE_WOKEN || !time)
		return raw->evidence;
	return time->handed_over > time->all / HANDED_OVER_ONE_IN ? EVIDENCE_HANDED_OVER :
								    EVIDENCE_WOKEN;
}

void wakings_free(struct wakings *wakings)
{
	set_free(&wakings->by_stack, free);
}
