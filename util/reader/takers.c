#include "util/reader/takers.h"

#include "util/base/text.h"

/*
 * Functions that take and give back, or add and remove, wait about equally often, and which is
 * ahead changes from run to run. So all with at least this share of the most waits are candidates,
 * and the first by name is chosen.
 */
#define CANDIDATE_SHARE 0.4

struct use {
	const struct frame *taker;
	uint64_t waits;	    /* their number varies less from run to run than their time does */
	struct use *first;  /* of its lock */
	struct use *parent; /* in its group, whose root has none */
	uint64_t most;	    /* these two are a root's */
	const struct frame *main;
	bool is_divided; /* a first use's: its lock has several groups */
};

static uint64_t hash_use(uint64_t lock, const struct frame *taker)
{
	return hash_number(lock, (uintptr_t)taker);
}

static struct use *root_of(struct use *use)
{
	for (; use->parent; use = use->parent)
		use->parent = use->parent->parent ?: use->parent;
	return use;
}

static void join(struct use *a, struct use *b)
{
	if (a && b && root_of(a) != root_of(b))
		root_of(a)->parent = root_of(b);
}

void takers_add(struct takers *takers, uint64_t lock, const struct frame *taker, uint64_t waits,
		bool joined)
{
	struct use *use;

	if (set_claim(&takers->uses, hash_use(lock, taker), use)) {
		use->taker = taker;
		use->first = set_add_once(&takers->locks, hash_number(0, lock), use);
	}
	use->waits += waits;
	if (joined)
		join(use, use->first);
}

void takers_join(struct takers *takers, uint64_t lock, const struct frame *a, const struct frame *b)
{
	join(set_find(&takers->uses, hash_use(lock, a), NULL, NULL),
	     set_find(&takers->uses, hash_use(lock, b), NULL, NULL));
}

/* One with a name comes before any without. */
static bool comes_before(const struct frame *a, const struct frame *b)
{
	int order = COMPARE(!a->function, !b->function) ?: text_compare(a->function, b->function);

	if (!order)
		order = text_compare(a->dso, b->dso) ?: COMPARE(a->address, b->address);
	return order < 0;
}

static void settle(struct takers *takers)
{
	struct use *use;

	set_for_each(use, &takers->uses) {
		struct use *root = root_of(use);

		root->most = MAX(root->most, use->waits);
		use->first->is_divided |= root != root_of(use->first);
	}
	set_for_each(use, &takers->uses) {
		struct use *root = root_of(use);

		if ((double)use->waits >= CANDIDATE_SHARE * (double)root->most &&
		    (!root->main || comes_before(use->taker, root->main)))
			root->main = use->taker;
	}
	takers->is_settled = true;
}

const struct frame *takers_main(struct takers *takers, uint64_t lock, const struct frame *taker)
{
	struct use *use = taker ? set_find(&takers->uses, hash_use(lock, taker), NULL, NULL) :
				  set_find(&takers->locks, hash_number(0, lock), NULL, NULL);

	if (!takers->is_settled)
		settle(takers);
	return use && (taker || !use->is_divided) ? root_of(use)->main : NULL;
}

void takers_free(struct takers *takers)
{
	set_free(&takers->locks, NULL);
	set_free(&takers->uses, free);
	takers->is_settled = false;
}
