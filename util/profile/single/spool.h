/*
 * The single waits and holds of a run, as marks of a fixed size in a file that has no name. They
 * refer to waiters and holders by number, since those get their names only at the end.
 */
#ifndef UTIL_PROFILE_SINGLE_SPOOL_H
#define UTIL_PROFILE_SINGLE_SPOOL_H

#include "util/base/vec.h"

/* The first two belong to the next MARK_WAIT, or for a part, to the next MARK_SUM. */
enum mark_kind {
	MARK_PART,   /* so much of its time is put down to that holder */
	MARK_UNLOCK, /* that holder woke it then */
	MARK_WAIT,   /* `number` of its nanoseconds were in earlier intervals */
	MARK_HOLD,   /* of the waiter's lock; it may be only a piece of one */
	MARK_SUM,    /* `number` waits within that time, which are known only by their sum */
	MARK_GAP,    /* `number` things are missing from that time */
};

/* A hold comes to light piece by piece, as the waits that span it end. */
enum hold_piece {
	PIECE_FIRST,
	PIECE_BEFORE, /* what is known of the hold so far */
	PIECE_AFTER,
	PIECE_UNFINISHED,
	PIECE_ONGOING, /* a later interval has this hold again */
};

enum gap {
	GAP_WAITS,
	GAP_HOLDS,
	GAP_STATES,
	GAP_INPUT,
	NR_GAPS,
};

#define MAX_TAPE_HOLDERS (1U << 18)

struct mark {
	uint64_t start, ns;
	uint64_t number;
	uint32_t waiter;
	uint32_t holder : 24;
	uint32_t kind : 4;
	uint32_t detail : 4; /* an enum wait_end, hold_piece or gap */
};

struct marks {
	VEC_MEMBERS(struct mark);
};

/* All zeros is an empty one in memory. */
struct spool {
	const char *directory; /* of the file, or NULL for memory; not owned */
	bool is_open;
	int fd;
	int error;	   /* the first errno, after which nothing more is kept */
	uint64_t nr_saved; /* in the file */
	struct marks unsaved;
};

void spool_add(struct spool *spool, struct mark mark);
/* Saves the rest, after which the marks can be read. */
void spool_finish(struct spool *spool);
/* A second spool with the same saved marks, for reading. */
struct spool spool_share(const struct spool *spool);
/* Leaves it empty, and ready for use. */
void spool_clear(struct spool *spool);

static inline uint64_t spool_bytes(const struct spool *spool)
{
	return (spool->nr_saved + spool->unsaved.nr) * sizeof(struct mark);
}

/* Marks are read in blocks, of which there are this many. */
size_t spool_blocks(const struct spool *spool);
/* Replaces `marks` with one of them. Returns an errno value. */
int spool_read(const struct spool *spool, size_t block, struct marks *marks);

#endif
