/* Giving a raw entry its verdict, from its type, the rules and -Y, and an unsure one its evidence.
 */
#ifndef UTIL_READER_VERDICT_H
#define UTIL_READER_VERDICT_H

#include "util/reader/named_stack.h"

struct verdict_on_wait {
	enum sleep_verdict verdict;
	const char *kind; /* these two last as long as the rules do, and may be NULL */
	const char *note;
};

/* `by_type` is the verdict that holds if the stack has no rule. */
struct verdict_on_wait verdict_by_rules(const struct named_stack *stack, enum lock_type type,
					enum sleep_verdict by_type);

/* How the waits of each stack were woken. All zeros is empty. */
struct wakings {
	struct set by_stack;
};

void wakings_add(struct wakings *wakings, const struct raw_entry *entry);
/*
 * After all of a tally's entries have been added. One wait says little, since any thread may happen
 * to wake it. So all those of a stack that were woken at all get the same evidence.
 */
enum evidence wakings_evidence(const struct wakings *wakings, const struct raw_key *raw);
void wakings_free(struct wakings *wakings);

#endif
