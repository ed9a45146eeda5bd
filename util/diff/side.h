/*
 * What a comparison needs of one profile. It is a third of the size, so the first of two large
 * profiles can be let go before the second is read.
 */
#ifndef UTIL_DIFF_SIDE_H
#define UTIL_DIFF_SIDE_H

#include "util/profile/profile.h"

enum side {
	SIDE_OLD,
	SIDE_NEW,
	NR_SIDES,
};

/* Matching replaces or shortens the names and the DSOs, to leave what rows are matched by. */
struct diff_entry {
	const char *names[NR_KEYS]; /* NULL for a key that the profile cannot answer */
	const char *dsos[NR_KEYS];
	const char *type;
	const char *kind; /* which is only shown, since rules may differ between the sides */
	uint32_t types;
	uint32_t needs; /* its type as in struct type_part, which a run must see */
	bool is_later_type;
	bool is_user;
	bool is_in_stripped_file; /* its lock is named after the file */
	uint64_t total;
	uint64_t weight; /* of an unsure row, by its evidence */
	/* A bit for the name of each function that its stacks start in, and for each that calls
	 * one. */
	uint64_t callers;
	uint64_t parents;
	struct run_log runs;
};

struct diff_side {
	char *name;	      /* for messages */
	struct profile *head; /* without its rows */
	bool has_kernel_addresses;
	VEC(struct diff_entry) entries;
	char *storage; /* of their names and runs, in one piece so that the profile's memory is
			  freed in one too */
	struct diff_entry totals; /* which has only its runs */
	struct diff_side *unsure; /* its unsure rows as a side of their own; NULL in that one */
	bool is_mostly_unsure;
};

/* Takes over the profile. The caller frees the result. */
struct diff_side *side_new(struct profile *profile, const char *name);
/* Drops the waits of other types, from the totals too. Returns the types that it had any of. */
uint32_t side_keep_types(struct diff_side *side, uint32_t types);
void side_free(struct diff_side *side);

static inline enum side side_other(enum side side)
{
	return side == SIDE_OLD ? SIDE_NEW : SIDE_OLD;
}

#endif
