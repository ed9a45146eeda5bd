#include "util/diff/gate/arrangements.h"

#include "util/base/alloc.h"
#include "util/base/set.h"

#define SEED UINT64_C(0x6c6f636b73746174)

size_t arrangements_count(size_t old_runs, size_t new_runs)
{
	size_t count = 1;

	for (size_t i = 1; i <= new_runs && count <= MAX_ARRANGEMENTS; i++)
		count = count * (old_runs + i) / i;
	return count;
}

/* `chosen` lists the new runs in order. Steps to the list before it, in dictionary order. */
static void previous_choice(size_t *chosen, size_t nr, size_t runs)
{
	size_t i = nr - 1;

	while (i && chosen[i] == chosen[i - 1] + 1)
		i--;
	chosen[i]--;
	for (i++; i < nr; i++)
		chosen[i] = runs - nr + i;
}

/* Shuffles the first `nr` places of a list of all the runs. */
static void random_choice(size_t *chosen, size_t nr, size_t runs, uint64_t *draws)
{
	for (size_t i = 0; i < nr && i < runs; i++) {
		size_t other = i + hash_number(SEED, ++*draws) % (runs - i), run = chosen[other];

		chosen[other] = chosen[i];
		chosen[i] = run;
	}
}

static void mark_new(struct arrangements *all, size_t nth, size_t run)
{
	all->runs_of[nth * all->width + run / BYTE_BITS] |= (uint8_t)(1U << run % BYTE_BITS);
	all->new_in[run].words[nth / WORD_BITS] |= UINT64_C(1) << nth % WORD_BITS;
}

/* The real one must be among them for the test to keep its level. */
struct arrangements arrangements_new(size_t old_runs, size_t new_runs)
{
	size_t runs = old_runs + new_runs, count = arrangements_count(old_runs, new_runs);
	struct arrangements all = { .nr = MIN(count, MAX_ARRANGEMENTS),
				    .width = (runs + BYTE_BITS - 1) / BYTE_BITS };
	AUTO_FREE size_t *chosen = must_alloc(runs, sizeof(*chosen));
	uint64_t draws = 0;

	all.runs_of = must_alloc(all.nr, all.width);
	all.new_in = must_alloc(runs, sizeof(*all.new_in));
	for (size_t i = 0; i < runs; i++)
		chosen[i] = (old_runs + i) % runs;
	for (size_t nth = 0; nth < all.nr; nth++) {
		if (nth && count <= MAX_ARRANGEMENTS)
			previous_choice(chosen, new_runs, runs);
		else if (nth)
			random_choice(chosen, new_runs, runs, &draws);
		for (size_t i = 0; i < new_runs; i++)
			mark_new(&all, nth, chosen[i]);
	}
	return all;
}

void arrangements_free(struct arrangements *arrangements)
{
	free(arrangements->runs_of);
	free(arrangements->new_in);
}
