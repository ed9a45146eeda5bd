/*
 * Adding up waits. A wait goes into a row of its CPU's cache, with plain stores. Only a row that is
 * pushed out of the cache reaches the shared table, with atomics. The reader drains both.
 *
 * None of these stores needs an order: lockstat reads a generation only once it has switched to the
 * other, and has seen handler_leave() of every handler that may have chosen the old one.
 */
#ifndef BPF_CORE_ROWS_BPF_H
#define BPF_CORE_ROWS_BPF_H

#include "bpf/core/index.bpf.h"

/* A compare-and-swap fails only when another CPU has just set a new record. */
#define RAISE_TRIES 4096

/*
 * The verifier removes a test that it can decide, but not the work that leads up to it. So this
 * reads the setting once, into 64 bits so that the verifier never loses track of it, and passes
 * over four unused words at a time.
 */
#define for_each_key_word(i)                                                              \
	UNROLLED for (__u64 words = opaque(config.key_words), four = 0; four < KEY_WORDS; \
		      four += 4) if (opaque(words) & 0xfULL << four)                      \
		UNROLLED for (__u64 i = four; (i) < four + 4 && (i) < KEY_WORDS;          \
			      (i)++) if (words & 1ULL << (i))

static __always_inline void key_copy(struct wait_key *to, const struct wait_key *from)
{
	for_each_key_word(i)
		((__u64 *)to)[i] = ((const __u64 *)from)[i];
}

static __always_inline bool key_equal(const struct wait_key *a, const struct wait_key *b)
{
	__u64 difference = 0;

	for_each_key_word(i)
		difference |= ((const __u64 *)a)[i] ^ ((const __u64 *)b)[i];
	return !difference;
}

static __always_inline __u64 key_hash(const struct wait_key *key)
{
	__u64 hash = 0;

	for_each_key_word(i)
		if (i)
			hash = hash_word(hash, ((const __u64 *)key)[i]);
	/* Last, as its band has only just been worked out. */
	return hash_word(hash, *(const __u64 *)key);
}

static __always_inline struct row *row_at(const struct cpu_state *cpu, __u32 index)
{
	return element(&ls_rows, cpu->generation * GENERATION_ROWS(config) + index);
}

static __always_inline struct row *cached_row(const struct cpu_state *cpu, __u32 place)
{
	return row_at(cpu, cpu->first_row + place);
}

static __always_inline struct row *shared_row(const struct cpu_state *cpu, __u32 entry)
{
	return row_at(cpu, FIRST_SHARED_ROW(config) + entry);
}

static __always_inline bool row_matches(struct turns *search, __u32 entry)
{
	const struct row *row = shared_row(search->cpu, entry);

	return row && key_equal(&row->key, search->key);
}

static __always_inline __u32 row_create(struct turns *search)
{
	__u32 entry = claim_entry(&control.rows_used[search->cpu->generation & 1]);
	struct row *row = entry ? shared_row(search->cpu, entry - 1) : NULL;

	if (!row)
		return 0;
	key_copy(&row->key, search->key);
	return entry;
}

static long row_search_turn(__u32 turn, struct turns *search)
{
	return search_turn(search, turn, &ls_row_index,
			   search->cpu->generation * (config.index_mask + 1), row_matches,
			   row_create);
}

struct raise {
	__u64 *record;
	__u64 value;
};

static long raise_turn(__u32 turn __attribute__((unused)), struct raise *raise)
{
	__u64 seen = ONCE(*raise->record);

	if (seen >= raise->value)
		return LOOP_STOP;
	return __sync_val_compare_and_swap(raise->record, seen, raise->value) == seen ? LOOP_STOP :
											LOOP_ON;
}

static __always_inline void raise_to(__u64 *record, __u64 value)
{
	struct raise raise = { record, value };

	if (ONCE(*record) < value)
		bpf_loop(RAISE_TRIES, raise_turn, &raise, 0);
}

/*
 * Moves a cached row's figures to the shared table, or to an overflow row when that is full. This
 * and the other functions that are not static are verified once, and not at every call.
 */
__noinline int evict_row(struct cpu_state *cpu, __u32 place)
{
	struct turns search = { .cpu = cpu };
	struct row *row, *cached = cpu ? cached_row(cpu, place) : NULL;
	__u32 entry;

	if (!cached)
		return 0;
	search.key = &cached->key;
	entry = search_index(&search, key_hash(&cached->key), row_search_turn);
	row = entry ? shared_row(cpu, entry - 1) :
		      row_at(cpu, cached->key.type * BANDS + cached->key.band);
	if (!row)
		return 0;

	row->seen = cached->seen;
	__sync_fetch_and_add(&row->total, cached->total);
	if (cached->aborted)
		__sync_fetch_and_add(&row->aborted, cached->aborted);
	UNROLLED
	for (int i = 0; i < BAND_BUCKETS; i++) {
		if (cached->buckets[i]) {
			__sync_fetch_and_add(&row->buckets[i], cached->buckets[i]);
			cached->buckets[i] = 0;
		}
	}
	raise_to(&row->max, cached->max);
	raise_to(&row->inverted_min, cached->inverted_min);
	cached->total = cached->max = cached->inverted_min = cached->aborted = 0;
	return 0;
}

/*
 * For a key that is not at its place in the cache. Returns that place or the one next to it, with
 * the key in it. With only one, two keys of a storm could push each other out at every wait.
 */
__noinline int make_place(struct cpu_state *cpu, struct slot *slot, __u32 place)
{
	struct row *row = cpu ? cached_row(cpu, place) : NULL;
	struct row *next = cpu ? cached_row(cpu, place ^ 1) : NULL;

	if (!slot || !row || !next)
		return (int)place;
	/* A key goes next door only if its own place is in use. */
	if (row->seen) {
		if (key_equal(&next->key, &slot->key))
			return (int)place ^ 1;
		if (next->seen < row->seen) {
			row = next;
			place ^= 1;
		}
		if (row->seen)
			evict_row(cpu, place);
	}
	key_copy(&row->key, &slot->key);
	return (int)place;
}

/* Stores the whole word: a CPU stalls when it loads one of which it has only just stored a part. */
static __always_inline void set_band(struct wait_key *key, __u16 band)
{
	__u64 word = *(__u64 *)key;

	__builtin_memcpy((char *)&word + __builtin_offsetof(struct wait_key, band), &band,
			 sizeof(band));
	ONCE(*(__u64 *)key) = word;
}

/* Adds the wait that ended in a slot, which the caller has claimed, to its row. */
static __always_inline void account_wait(struct cpu_state *cpu, struct slot *slot, __u64 done_state)
{
	__u64 ns = done_state >> SLOT_DURATION_SHIFT;
	__u32 bucket = histogram_bucket(ns), place;
	struct row *row;

	set_band(&slot->key, bucket / BAND_BUCKETS);
	cpu->generation = ONCE(control.generation);
	place = (key_hash(&slot->key) >> 48) & config.cache_mask;
	row = cached_row(cpu, place);
	if (!row)
		return;
	fetch(row->buckets[bucket % BAND_BUCKETS]);
	if (!key_equal(&row->key, &slot->key))
		row = cached_row(cpu, make_place(cpu, slot, place));
	if (!row)
		return;

	row->seen = slot->start;
	row->total += ns;
	row->aborted += (done_state / SLOT_ABORTED) & 1;
	row->buckets[bucket % BAND_BUCKETS]++;
	if (ns > row->max)
		row->max = ns;
	if (~ns > row->inverted_min)
		row->inverted_min = ~ns;
}

#endif
