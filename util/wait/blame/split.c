#include "util/wait/blame/split.h"

#include "bpf/abi/pairing.h"
#include "util/wait/blame/tenure.h"

/*
 * Each of a thousand waiters spans a thousand holds, which would take too long to go through. A
 * wait that needs more steps than it is allowed is sampled instead, at evenly spaced moments.
 */
#define STEPS_OF_A_WAIT	 128
#define SPARE_STEPS	 (1 << 18)
#define STEPS_OF_A_POINT 8
#define STEPS_TO_SEEK	 4096
/* How far a chain of holders that wait for other locks is followed. */
#define MAX_CHAIN 8
/* How many states ahead a sample of the same hold is looked for. */
#define STATES_TO_SAMPLE 8
#define MAX_SAMPLES	 4096

struct split {
	struct splitter *splitter;
	const struct wait *wait;
	struct blame_detail detail;
	bool is_single; /* it is not for the tally */
	int64_t steps;
	uint64_t weight; /* what each nanosecond stands for */
	uint32_t chain[MAX_CHAIN];
	size_t depth;
	const struct raw_blame *outer, *outermost;
};

static const struct raw_blame *intern(const struct split *split, const struct tenure *tenure,
				      struct raw_blame blame)
{
	blame.outer = split->outer;
	if (split->detail.holders)
		blame.holder = tenure->holder;
	if (split->detail.threads && tenure->thread)
		blame.task = journal_task(split->splitter->journal, tenure->thread);
	return store_blame(&split->splitter->tally->store, &blame);
}

static void charge(struct split *split, const struct raw_blame *blame, uint64_t ns, bool throttled)
{
	ns *= split->weight;
	split->steps--;
	charges_add(&split->splitter->charges, (struct charge){ blame, ns, throttled ? ns : 0 });
	if (split->detail.holders)
		charges_add(&split->splitter->of_tenure,
			    (struct charge){ split->outermost ?: blame, ns + 1, 0 });
}

/* Where a holder that has no sample of its own in this hold was last seen in that state. */
static struct stacks recall(struct split *split, const struct tenure *tenure, enum cause cause,
			    struct stacks place)
{
	struct set *samples = &split->splitter->samples;
	uint64_t hash = hash_number(stacks_id(tenure->holder), cause);
	struct stacks *latest = set_find(samples, hash, NULL, NULL);

	if (split->is_single || !stacks_are_known(tenure->holder))
		return place;
	if (!stacks_are_known(place))
		return latest ? *latest : place;
	if (!latest && samples->nr < MAX_SAMPLES)
		set_add(samples, hash, latest = must_alloc(1, sizeof(*latest)));
	if (latest) {
		stacks_pin(place);
		stacks_unpin(*latest);
		*latest = place;
	}
	return place;
}

/* The part of a thread's stacks that a lock of that type can have been held in. */
static struct stacks place_for(enum lock_type type, struct stacks place)
{
	if (TYPE_BIT(type) & TYPES_USER)
		return (struct stacks){ NULL, place.user_stack };
	return place.kernel_stack ? place : (struct stacks){ 0 };
}

static struct stacks place_of(struct split *split, const struct tenure *tenure,
			      const struct chronicle *states, size_t index, enum cause cause)
{
	const struct past_state *state = chronicle_at(states, index);
	enum lock_type type = split->wait->key.type;
	struct stacks place = { 0 };

	if (cause != CAUSE_RUNNING) {
		place = place_for(type, state->place);
		if (cause == CAUSE_PREEMPTED)
			return recall(split, tenure, cause, place);
		return stacks_are_known(place) ? place : tenure->asleep_at;
	}
	for (size_t last = index + STATES_TO_SAMPLE;
	     state && state->time < tenure->to && index < last && !stacks_are_known(place);
	     state = chronicle_at(states, ++index))
		if (state->is_sample && state->time >= tenure->from)
			place = place_for(type, state->place);
	return recall(split, tenure, cause, place);
}

static enum cause cause_of(const struct journal *journal, const struct chronicle *states,
			   size_t index)
{
	static const enum cause causes[] = {
		[STATE_UNKNOWN] = CAUSE_UNKNOWN,    [STATE_RUNNING] = CAUSE_RUNNING,
		[STATE_RUNNABLE] = CAUSE_PREEMPTED, [STATE_THROTTLED] = CAUSE_PREEMPTED,
		[STATE_IN_IO] = CAUSE_IO,	    [STATE_ASLEEP] = CAUSE_ASLEEP,
	};
	const struct past_state *state = chronicle_at(states, index);

	/* Only the next record can show that none is missing. */
	if (!state || (index + 1 == states->nr && state->time < journal->states_lost_at))
		return CAUSE_UNKNOWN;
	return causes[state->state];
}

static void charge_states(struct split *split, const struct tenure *tenure, uint64_t from,
			  uint64_t to)
{
	const struct journal *journal = split->splitter->journal;
	const struct chronicle *states = chronicles_find(&journal->states, tenure->thread);
	size_t index = chronicle_count(states, to - 1);

	while (from < to && split->steps >= 0) {
		const struct past_state *state = chronicle_at(states, --index);
		struct raw_blame blame = { .cause = (uint8_t)cause_of(journal, states, index) };
		uint64_t start = state ? MAX(state->time, from) : from;
		struct tenure named = *tenure;

		if (blame.cause && split->detail.holders)
			blame.place = place_of(split, tenure, states, index, blame.cause);
		/* An owner that has not let go has no other name. */
		if (tenure->is_open && !stacks_are_known(named.holder))
			named.holder = blame.place;
		if (split->depth)
			blame = (struct raw_blame){ 0 };
		if (start < to)
			charge(split, intern(split, &named, blame), to - start,
			       !split->depth && state && state->state == STATE_THROTTLED);
		to = start;
	}
}

/* For a time in which the holder waited for no other lock. */
static void charge_holder(struct split *split, const struct tenure *tenure, uint64_t from,
			  uint64_t to)
{
	struct raw_blame blame = { 0 };

	if (from >= to)
		return;
	if (split->detail.causes && tenure->thread && !type_only_spins(split->wait->key.type) &&
	    (!split->depth || (tenure->is_open && !stacks_are_known(tenure->holder)))) {
		charge_states(split, tenure, from, to);
		return;
	}
	if (split->detail.causes && split->detail.holders && type_only_spins(split->wait->key.type))
		blame.place = tenure->holder;
	charge(split, intern(split, tenure, blame), to - from, false);
}

static void split_range(struct split *split, struct tenure_walk *walk, uint64_t from, uint64_t to);

static struct tenure_walk walk_of(struct split *split, const struct past_wait *wait,
				  uint32_t thread)
{
	struct tenure_walk walk = { split->splitter->journal, wait,
				    .has_places = split->detail.causes, .steps = &split->steps };

	tenure_walk_start(&walk, thread);
	return walk;
}

static bool is_in_chain(const struct split *split, uint32_t thread)
{
	for (size_t i = 0; i < split->depth; i++)
		if (split->chain[i] == thread)
			return true;
	return thread == split->wait->waiter;
}

/* NOLINTBEGIN(misc-no-recursion): the depth is at most MAX_CHAIN */

static void charge_inner_wait(struct split *split, const struct tenure *tenure,
			      const struct past_wait *wait, uint64_t from, uint64_t to)
{
	const struct raw_blame *outer = split->outer, *outermost = split->outermost, *blame;
	struct tenure named = *tenure;
	struct tenure_walk walk;

	if (tenure->is_open && !stacks_are_known(named.holder))
		named.holder = wait->stacks;
	blame = intern(split, &named,
		       (struct raw_blame){ .place = wait->stacks,
					   .cause = CAUSE_LOCK,
					   .type = wait->type,
					   .verdict = wait->verdict });
	if (!blame || split->depth == MAX_CHAIN || is_in_chain(split, tenure->thread)) {
		charge(split, blame, to - from, false);
		return;
	}
	walk = walk_of(split, wait, tenure->thread);
	split->chain[split->depth++] = tenure->thread;
	split->outer = blame;
	split->outermost = outermost ?: blame;
	split_range(split, &walk, from, to);
	split->depth--;
	split->outer = outer;
	split->outermost = outermost;
}

static void charge_tenure(struct split *split, const struct tenure *tenure, uint64_t from,
			  uint64_t to)
{
	const struct chronicle *waits =
		chronicles_find(&split->splitter->journal->waits, tenure->thread);
	size_t index = type_only_spins(split->wait->key.type) ? 0 : chronicle_count(waits, to - 1);

	if (tenure->is_wakeup) {
		/* A holder goes on waiting for its lock while another waiter is being woken. */
		bool is_own = !split->depth || tenure->to == UINT64_MAX;

		charge(split,
		       intern(split, tenure,
			      (struct raw_blame){ .cause = is_own ? CAUSE_WAKEUP : 0 }),
		       to - from, false);
		return;
	}
	for (const struct past_wait *wait;
	     from < to && split->steps >= 0 && (wait = chronicle_at(waits, --index));) {
		uint64_t start = MAX(wait->start, from);
		uint64_t end = MIN(to, wait->end ?: wait->release ? wait->release->time : 0);

		if (start < end) {
			charge_holder(split, tenure, end, to);
			charge_inner_wait(split, tenure, wait, start, end);
			to = start;
		}
		if (wait->start <= from)
			break;
	}
	charge_holder(split, tenure, from, to);
}

/* A hold is counted when it has ended, or else at the end of the run. */
static struct counted *counted_of(struct split *split, const struct tenure *tenure)
{
	struct counted *counted = tenure->counted;

	if (tenure->is_open && tenure->thread && split->wait->end == WAIT_UNFINISHED)
		(void)set_claim(&split->splitter->open_holds, hash_number(0, split->wait->lock),
				counted);
	return counted;
}

static void add_piece(struct split *split, uint64_t from, uint64_t to, enum hold_piece kind)
{
	struct splitter *splitter = split->splitter;

	if (split->wait->taped && from < to)
		vec_push(&splitter->pieces,
			 (struct piece){
				 { from, to }, charges_main(&splitter->of_tenure)->blame, kind });
}

/* Several waits span one hold, so each adds only the part that the others have not. */
static void count_hold(struct split *split, const struct tenure *tenure)
{
	const struct wait *wait = split->wait;
	uint64_t from = tenure->from, to = MIN(tenure->to, wait->start + wait->ns), before;
	struct counted *counted = counted_of(split, tenure);
	struct raw_key key = wait->key;

	if (tenure->is_open && tenure->thread && wait->end == WAIT_ONGOING && !counted)
		add_piece(split, from, to, PIECE_ONGOING);
	if (!counted || from >= to || (from >= counted->from && to <= counted->to))
		return;
	before = counted->ns;
	if (!before)
		counted->from = counted->to = from;
	add_piece(split, from, MIN(to, counted->from), PIECE_BEFORE);
	add_piece(split, MAX(from, counted->to), to,
		  tenure->is_open ? PIECE_UNFINISHED :
		  before	  ? PIECE_AFTER :
				    PIECE_FIRST);
	counted->ns += MIN(to, counted->from) - MIN(from, counted->from);
	counted->ns += MAX(to, counted->to) - MAX(from, counted->to);
	counted->from = MIN(counted->from, from);
	counted->to = MAX(counted->to, to);
	key.blame = charges_main(&split->splitter->of_tenure)->blame;
	figures_add_hold(tally_figures(split->splitter->tally, &key), before, counted->ns);
}

static void split_range(struct split *split, struct tenure_walk *walk, uint64_t from, uint64_t to)
{
	while (from < to && split->steps >= 0) {
		struct tenure tenure = tenure_at(walk, to - 1);
		uint64_t start = MIN(MAX(tenure.from, from), to - 1);

		if (!split->depth)
			split->splitter->of_tenure.nr = 0;
		charge_tenure(split, &tenure, start, to);
		if (!split->depth && split->steps >= 0 && split->detail.holders &&
		    !split->is_single)
			count_hold(split, &tenure);
		to = start;
	}
}

/* NOLINTEND(misc-no-recursion) */

static uint64_t total_of(const struct charges *charges)
{
	uint64_t total = 0;

	vec_for_each(part, charges)
		total += part->ns;
	return total;
}

/* The first moment is the last of the hold that woke the waiter, which has only to be counted. */
static void sample_range(struct split *split, const struct past_wait *past, uint64_t from,
			 uint64_t to, uint64_t points)
{
	struct tenure_walk walk = walk_of(split, past, split->wait->waiter);
	uint64_t stride = (to - from + points - 1) / points;
	uint64_t phase = hash_number(from, split->wait->waiter);

	split->splitter->charges.nr = 0;
	split->steps = STEPS_TO_SEEK;
	if (walk.woken > from && walk.woken <= to) {
		split_range(split, &walk, walk.woken, to);
		to = walk.woken;
		split->weight = 0;
		split_range(split, &walk, to - 1, to);
	}
	for (split->steps += (int64_t)(points * STEPS_OF_A_POINT); from < to; to -= split->weight) {
		uint64_t time;

		split->weight = MIN(stride, to - from);
		time = to - 1 - phase % split->weight;
		split_range(split, &walk, time, time + 1);
	}
}

static void split_wait(struct split *split, uint64_t from, uint64_t to)
{
	const struct wait *wait = split->wait;
	struct splitter *splitter = split->splitter;
	const struct past_wait alone = { .start = wait->start,
					 .end = wait->start + wait->ns,
					 .first_try = wait->start,
					 .lock = wait->lock,
					 .owner = wait->owner,
					 .type = (uint8_t)wait->key.type,
					 .how_ended = (uint8_t)wait->end };
	const struct past_wait *past =
		journal_wait(splitter->journal, wait->waiter, wait->start) ?: &alone;
	int64_t spare = split->is_single ? SPARE_STEPS / 8 : splitter->spare_steps / 8;
	struct tenure_walk walk = walk_of(split, past, wait->waiter);

	splitter->charges.nr = 0;
	split->weight = 1;
	split->steps = STEPS_OF_A_WAIT + spare;
	split_range(split, &walk, from, to);
	if (!split->is_single)
		splitter->spare_steps -= spare - MIN(MAX(split->steps, 0), spare);
	if (split->steps < 0)
		sample_range(split, past, from, to,
			     (uint64_t)(STEPS_OF_A_WAIT + spare) / STEPS_OF_A_POINT);
	if (!splitter->charges.nr || total_of(&splitter->charges) < to - from)
		charges_add(&splitter->charges,
			    (struct charge){ .ns = to - from - total_of(&splitter->charges) });
}

void splitter_refresh(struct splitter *splitter)
{
	splitter->spare_steps = SPARE_STEPS;
}

const struct charges *splitter_split(struct splitter *splitter, const struct wait *wait,
				     struct blame_detail detail)
{
	splitter->pieces.nr = 0;
	split_wait(&(struct split){ splitter, wait, .detail = detail },
		   wait->start + wait->reported, wait->start + wait->ns);
	return &splitter->charges;
}

static const struct raw_blame *blame_between(struct splitter *splitter, const struct wait *wait,
					     uint64_t from, uint64_t to)
{
	split_wait(&(struct split){ splitter, wait, { true, true, true }, .is_single = true }, from,
		   to);
	return charges_main(&splitter->charges)->blame;
}

const struct raw_blame *splitter_blame(struct splitter *splitter, const struct wait *wait)
{
	return blame_between(splitter, wait, wait->start, wait->start + wait->ns);
}

const struct raw_blame *splitter_blame_hold(struct splitter *splitter, const struct wait *wait,
					    struct time_span span)
{
	const struct raw_blame *blame = blame_between(splitter, wait, span.from, span.to);

	while (blame && blame->outer)
		blame = blame->outer;
	return blame;
}

static void free_sample(void *place)
{
	stacks_unpin(*(struct stacks *)place);
	free(place);
}

void splitter_clear(struct splitter *splitter)
{
	set_free(&splitter->samples, free_sample);
	set_free(&splitter->open_holds, free);
	vec_free(&splitter->charges);
	vec_free(&splitter->of_tenure);
	vec_free(&splitter->pieces);
}
