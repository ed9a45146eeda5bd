/*
 * What has lately been seen of locks and threads: who released or owned each lock, and when each
 * thread waited, ran and slept. It takes these in any order, except for one thread's states. Its
 * memory is bounded, and it pins the stacks that it is given.
 */
#ifndef UTIL_WAIT_BLAME_JOURNAL_H
#define UTIL_WAIT_BLAME_JOURNAL_H

#include "bpf/abi/records.h"
#include "util/base/clock.h"
#include "util/wait/blame/chronicle.h"
#include "util/wait/hand_offs.h"

/* A wait that follows so soon on one that nobody ended is another try for the same lock. */
#define RETRY_GAP NS_PER_MS

/* The part of a hold that has gone into the tally so far. */
struct counted {
	uint64_t from, to;
	uint64_t ns;
};

/* A hold that ended in a release, which several chronicles share. */
struct hold {
	uint64_t time;
	uint64_t lock;
	uint64_t last_waking; /* one release may wake several threads in turn */
	uint64_t resumed;     /* when the first of those ended its wait, or 0 */
	struct stacks stacks;
	struct site *site;
	struct counted counted;
	uint32_t thread;
	uint32_t references;
	bool is_sure; /* as in struct release */
};

struct hold_at {
	uint64_t time;
	struct hold *hold;
};

struct past_sighting {
	struct sighting seen;
	struct counted counted; /* of the hold before it, if it is the first of another owner */
};

struct past_wait {
	uint64_t start;
	uint64_t end;	    /* 0 if that is not known yet */
	uint64_t first_try; /* the start of the first in a row of tries */
	uint64_t lock;
	struct stacks stacks;
	struct site *site;
	struct hold *release; /* the last that woke it, or NULL */
	uint32_t owner;	      /* as in struct wait */
	uint32_t blocker;     /* the owner of a user lock as the wait was cut, or 0 */
	uint8_t type, verdict, how_ended;
};

/* A thread is in that state until the next. */
struct past_state {
	uint64_t time;
	struct stacks place;
	uint32_t switches;
	uint8_t state; /* enum thread_state */
	bool is_sample;
	bool in_scope;
	bool was_woken; /* while it was running, so its next sleep may never begin */
};

struct journal {
	struct chronicles releases, sightings;	  /* by lock */
	struct chronicles wakings, waits, states; /* by thread */
	struct set tasks;			  /* struct raw_task, by id */
	struct hand_offs *hand_offs;
	/* For stacks that may never be needed again, and so must not fill the tally's store. */
	struct store store;
	uint64_t states_lost_at; /* when some were last found to be missing */
	struct state_times {
		uint64_t ns[STATE_ASLEEP + 1];
	} times;	     /* that the threads in scope have spent in each state */
	uint64_t times_from; /* since then */
};

/* `limit` is on each kind of item, and there is room for four times as many states. It keeps
 * `hand_offs`. */
void journal_open(struct journal *journal, size_t limit, struct hand_offs *hand_offs);
/* Forgets everything, and leaves it ready for use. */
void journal_clear(struct journal *journal);
void journal_thin(struct journal *journal, uint64_t now);

void journal_add_task(struct journal *journal, const struct raw_task *task);
void journal_add_release(struct journal *journal, const struct release *release);
void journal_add_sighting(struct journal *journal, uint64_t lock, struct sighting seen);
/* The first takes a wait that has no length yet. The second may come again at each cut. */
void journal_begin_wait(struct journal *journal, const struct wait *wait);
void journal_end_wait(struct journal *journal, const struct wait *wait);
void journal_add_state(struct journal *journal, const struct state_record *record,
		       struct stacks place);

/* Returns the times up to that moment, and starts them anew. */
struct state_times journal_take_times(struct journal *journal, uint64_t now);

/* These two return NULL if it is not known. */
const struct raw_task *journal_task(const struct journal *journal, uint32_t thread);
const struct past_wait *journal_wait(const struct journal *journal, uint32_t thread,
				     uint64_t start);
/* The last of the tries that one of the thread's waits belongs to. */
const struct past_wait *journal_last_try(const struct journal *journal, uint32_t thread,
					 const struct past_wait *wait);

#endif
