#include "util/wait/hand_offs.h"

#include <string.h>

/* Of each set. Each takes some 10 MB when it is full. */
#define MAX_ITEMS   (1U << 17)
#define OWN_FUTEXES "a futex for each waiter"

/* A member of a disjoint set. */
struct member_of_set {
	struct member_of_set *parent; /* NULL for the one that stands for the set */
};

struct site {
	struct member_of_set kind;
	bool has_own_futexes; /* in the site that stands for its kind, once that is settled */
};

struct party {
	struct member_of_set lock;
	struct site *site;
	uint64_t who; /* a thread, or the id of a futex */
	bool is_futex;
	/* Of a futex. In the party that stands for a lock, they become the least of any of its
	 * futexes. */
	uint64_t id, address;
};

struct last_waking {
	uint64_t time;
	uint64_t futex;
	struct site *site;
};

struct passing {
	struct site *woken_at, *woke_at;
};

static void *root_of(struct member_of_set *member)
{
	while (member->parent) {
		member->parent = member->parent->parent ?: member->parent;
		member = member->parent;
	}
	return member;
}

static void unite(struct member_of_set *a, struct member_of_set *b)
{
	struct member_of_set *first = root_of(a), *second = root_of(b);

	if (first != second)
		second->parent = first;
}

/* Returns an item of zeros if there was none with that hash, or NULL if there is no room for it. */
static void *claim(struct set *set, uint64_t hash, size_t size)
{
	void *item = set_find(set, hash, NULL, NULL);

	if (!item && set->nr < MAX_ITEMS)
		set_add(set, hash, item = must_alloc(1, size));
	return item;
}

struct site *hand_offs_site(struct hand_offs *hand_offs, const struct raw_user_stack *stack)
{
	return stack && stack->nr ? claim(&hand_offs->sites, stack->id, sizeof(struct site)) : NULL;
}

void sites_join(struct site *a, struct site *b)
{
	if (a && b)
		unite(&a->kind, &b->kind);
}

bool sites_are_joined(struct site *a, struct site *b)
{
	return a && b && root_of(&a->kind) == root_of(&b->kind);
}

static struct party *party_at(struct hand_offs *hand_offs, uint64_t who, struct site *site)
{
	struct party *party =
		claim(&hand_offs->parties, hash_number(who, (uintptr_t)site), sizeof(*party));

	if (party) {
		party->who = who;
		party->site = site;
	}
	return party;
}

/*
 * A thread that was woken on one futex has woken another, whose wait was older than that. If both
 * were one lock, its waiters do not share a futex.
 */
static void note_passing(struct hand_offs *hand_offs, const struct release *release,
			 struct site *woke_at)
{
	const struct last_waking *own =
		set_find(&hand_offs->last_wakings, hash_number(0, release->thread), NULL, NULL);
	struct passing *passing;

	if (!own || own->time < release->woken->start ||
	    own->futex == release->woken->key.user_lock->id)
		return;
	passing = claim(&hand_offs->passings, hash_number((uintptr_t)own->site, (uintptr_t)woke_at),
			sizeof(*passing));
	if (passing)
		*passing = (struct passing){ own->site, woke_at };
}

void hand_offs_add(struct hand_offs *hand_offs, const struct release *release)
{
	const struct wait *wait = release->woken;
	const struct raw_lock *lock = wait->key.user_lock;
	struct site *waits_at = hand_offs_site(hand_offs, wait->key.user_stack);
	struct site *wakes_at = hand_offs_site(hand_offs, release->stacks.user_stack);
	struct party *waiter, *waker, *futex;
	struct last_waking *last;

	if (!lock || lock->object_is_name || !waits_at || !wakes_at)
		return;
	sites_join(waits_at, wakes_at);
	note_passing(hand_offs, release, wakes_at);
	last = claim(&hand_offs->last_wakings, hash_number(0, wait->waiter), sizeof(*last));
	if (last)
		*last = (struct last_waking){ release->time, lock->id, waits_at };
	waiter = party_at(hand_offs, wait->waiter, waits_at);
	waker = party_at(hand_offs, release->thread, wakes_at);
	futex = party_at(hand_offs, lock->id, waits_at);
	if (!waiter || !waker || !futex)
		return;
	futex->is_futex = true;
	futex->id = futex->id ?: lock->id;
	futex->address = futex->address ?: lock->address;
	unite(&waiter->lock, &waker->lock);
	unite(&waiter->lock, &futex->lock);
}

static uint64_t least(uint64_t a, uint64_t b)
{
	return a && b ? MIN(a, b) : a | b;
}

static struct site *kind_of(struct site *site)
{
	return root_of(&site->kind);
}

/* A futex that is one thread's own for one kind of lock is so for any other. */
static void find_own_futexes(struct hand_offs *hand_offs)
{
	const struct passing *passing;
	struct set own = { 0 };
	struct party *party;

	set_for_each(passing, &hand_offs->passings)
		if (sites_are_joined(passing->woken_at, passing->woke_at))
			kind_of(passing->woke_at)->has_own_futexes = true;
	set_for_each(party, &hand_offs->parties)
		if (party->is_futex && kind_of(party->site)->has_own_futexes)
			set_add_once(&own, party->who, party);
	set_for_each(party, &hand_offs->parties)
		if (party->is_futex && set_find(&own, party->who, NULL, NULL))
			kind_of(party->site)->has_own_futexes = true;
	set_free(&own, NULL);
}

/* A thread is taken to use one lock of each kind. */
void hand_offs_settle(struct hand_offs *hand_offs)
{
	struct set firsts = { 0 };
	struct party *party;

	find_own_futexes(hand_offs);
	set_for_each(party, &hand_offs->parties) {
		uint64_t hash = hash_number(party->who, (uintptr_t)kind_of(party->site));

		unite(&((struct party *)set_add_once(&firsts, hash, party))->lock, &party->lock);
	}
	set_for_each(party, &hand_offs->parties) {
		struct party *root = root_of(&party->lock);

		root->id = least(root->id, party->id);
		root->address = least(root->address, party->address);
	}
	set_free(&firsts, NULL);
}

const struct raw_lock *hand_offs_lock(struct hand_offs *hand_offs, const struct raw_key *key)
{
	struct site *site = key->user_lock && key->user_stack ?
				    set_find(&hand_offs->sites, key->user_stack->id, NULL, NULL) :
				    NULL;
	struct raw_lock *lock;
	struct party *party;

	if (!site || !kind_of(site)->has_own_futexes)
		return key->user_lock;
	party = set_find(&hand_offs->parties, hash_number(key->user_lock->id, (uintptr_t)site),
			 NULL, NULL);
	if (!party)
		return key->user_lock;
	party = root_of(&party->lock);
	lock = claim(&hand_offs->locks, hash_number(0, (uintptr_t)party),
		     sizeof(*lock) + sizeof(OWN_FUTEXES));
	if (!lock)
		return key->user_lock;
	/* A thread sleeps on the same futex for locks of other kinds. */
	lock->id = hash_number(party->id, (uintptr_t)kind_of(site));
	lock->address = party->address;
	lock->has_own_futexes = true;
	lock->object_size = sizeof(OWN_FUTEXES);
	memcpy(lock->object, OWN_FUTEXES, sizeof(OWN_FUTEXES));
	return lock;
}

void hand_offs_next_interval(struct hand_offs *hand_offs)
{
	set_free(&hand_offs->locks, free);
	set_free(&hand_offs->last_wakings, free);
	if (hand_offs->parties.nr > MAX_ITEMS / 2)
		set_free(&hand_offs->parties, free);
}

void hand_offs_free(struct hand_offs *hand_offs)
{
	hand_offs_next_interval(hand_offs);
	set_free(&hand_offs->parties, free);
	set_free(&hand_offs->passings, free);
	set_free(&hand_offs->sites, free);
}
