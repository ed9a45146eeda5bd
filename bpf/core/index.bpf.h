/*
 * The lock-free hash index that the row and stack tables share. A cell is 0, or 32 bits of the hash
 * above an entry's index plus one. Entries are handed out in order, and the compare-and-swap
 * that fills a cell releases its entry. There are half again as many cells as entries and a search
 * runs on to the first empty one, so a collision never loses an entry while the table has room.
 */
#ifndef BPF_CORE_INDEX_BPF_H
#define BPF_CORE_INDEX_BPF_H

#include "bpf/core/maps.bpf.h"

/* Claims the next entry of a table. Returns its index plus one, or 0 when the table is full. */
static __always_inline __u32 claim_entry(__u64 *used)
{
	__u64 index;

	if (ONCE(*used) >= config.max_entries)
		return 0;
	index = __sync_fetch_and_add(used, 1);
	return index < config.max_entries ? index + 1 : 0;
}

static __always_inline __u64 *index_cell(void *index, __u32 base, __u64 hash, __u32 turn)
{
	return element(index, base + (((hash >> 32) + turn) & config.index_mask));
}

/* Returns the index plus one of the entry that a search would look at first, or 0. */
static __always_inline __u32 likely_entry(void *index, __u32 base, __u64 hash)
{
	const __u64 *cell = index_cell(index, base, hash, 0);
	__u64 seen = cell ? ONCE(*cell) : 0;

	return seen >> 32 == hash >> 32 ? (__u32)seen : 0;
}

/*
 * One turn of a search for cpu->hash, which leaves its result in cpu->found. At an empty cell,
 * create() makes the entry. If another CPU fills that cell first, the search goes on with the entry
 * in hand.
 */
static __always_inline long search_turn(struct turns *search, __u32 turn, void *index, __u32 base,
					bool (*matches)(struct turns *, __u32 entry),
					__u32 (*create)(struct turns *))
{
	struct cpu_state *cpu = search->cpu;
	__u64 tag = cpu->hash >> 32;
	__u64 *cell = index_cell(index, base, cpu->hash, turn);
	__u64 seen;

	if (!cell)
		return LOOP_STOP;
	seen = ONCE(*cell);
	if (!seen) {
		if (!cpu->created)
			cpu->created = create(search);
		if (!cpu->created)
			return LOOP_STOP;
		seen = __sync_val_compare_and_swap(cell, 0, tag << 32 | cpu->created);
		if (!seen) {
			cpu->found = cpu->created;
			return LOOP_STOP;
		}
	}
	if (seen >> 32 != tag || !matches(search, (__u32)seen - 1))
		return LOOP_ON;
	cpu->found = (__u32)seen;
	return LOOP_STOP;
}

/* Returns the index plus one of the entry that turn() finds or creates, or 0. */
static __always_inline __u32 search_index(struct turns *search, __u64 hash,
					  long (*turn)(__u32, struct turns *))
{
	search->cpu->hash = hash;
	search->cpu->found = 0;
	search->cpu->created = 0;
	bpf_loop(config.index_mask + 1, turn, search, 0);
	return ONCE(search->cpu->found);
}

#endif
