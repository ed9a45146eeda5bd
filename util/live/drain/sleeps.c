#include "util/live/drain/sleeps.h"

#include "util/wait/sleep_kind.h"

#define for_each_sleep(word, probe)                   \
	for (__u64 * (word) = (probe)->sleeps->words; \
	     (word) < (__u64 *)((probe)->sleeps + probe_sleep_lines(&(probe)->config)); (word)++)

static void take_sums(struct sleeps *sleeps, const struct probe *probe)
{
	for (size_t kind = 0; kind < NR_SLEEP_KINDS; kind++) {
		struct sleep_sum all = { 0 }, *seen = &sleeps->seen[kind];

		for (size_t cpu = 0; cpu < probe->config.nr_cpus; cpu++) {
			const struct sleep_sum *part =
				&probe->sleep_sums[cpu * NR_SLEEP_KINDS + kind];

			all.count += SHARED_LOAD(part->count);
			all.total += SHARED_LOAD(part->total);
		}
		sleeps->since[kind] =
			(struct sleep_sum){ all.count - seen->count, all.total - seen->total };
		*seen = all;
	}
}

/* The word is exchanged, so that each part of a sleep is counted here or by the probe, not both. */
static bool replace(__u64 *word, __u64 old, __u64 new)
{
	return __atomic_compare_exchange_n(word, &old, new, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_RELAXED);
}

void sleeps_forget(struct sleeps *sleeps, struct probe *probe)
{
	for_each_sleep(word, probe) {
		__u64 seen = SHARED_LOAD(*word);

		if (SLEEP_KIND(seen) > SLEEP_IN_SLOT)
			replace(word, seen, 0);
	}
	take_sums(sleeps, probe);
}

void sleeps_cut(struct sleeps *sleeps, struct probe *probe, uint64_t now, bool is_last)
{
	struct sleep_sum open[NR_SLEEP_KINDS] = { 0 };

	for_each_sleep(word, probe) {
		__u64 seen = SHARED_LOAD(*word), kind = SLEEP_KIND(seen),
		      ns = sleep_length(seen, now);

		if (kind > SLEEP_IN_SLOT && ns &&
		    replace(word, seen, is_last ? 0 : seen - SLEEP_VALUE(seen) + SLEEP_TIME(now))) {
			open[kind].count += is_last;
			open[kind].total += ns;
		}
	}
	take_sums(sleeps, probe);
	for (size_t kind = 0; kind < NR_SLEEP_KINDS; kind++) {
		sleeps->since[kind].count += open[kind].count;
		sleeps->since[kind].total += open[kind].total;
	}
}

void sleeps_describe(const struct sleeps *sleeps, struct meta *meta)
{
	for (unsigned int kind = SLEEP_STOPPED; kind < NR_SLEEP_KINDS; kind++) {
		const struct sleep_sum *sum = &sleeps->since[kind];

		if (sum->count || sum->total)
			meta_add_sleep(meta, sleep_kind_name(kind).text, sum->count, sum->total);
	}
	meta_sort_sleeps(meta);
}
