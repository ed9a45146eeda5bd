/* What must hold of any run, tried on seeded ones in which many threads wait at once. */
#include "tests/unit/fake/run.h"

#include "util/profile/combine/regroup.h"
#include "util/profile/combine/sum.h"
#include "util/profile/fields.h"

#define STEPS 3000
#define SEEDS 12

static const char *const key_lists[] = { "caller,task", "addr,owner", "task,holder", "type",
					 "task,cause" };
static uint32_t futex_words[8];

struct script {
	uint64_t random, time;
	struct event_at open[FAKE_TASKS + 1];
	struct figures truth;
};

static bool is_futex(int task)
{
	return task % 3 == 0;
}

/* Has some task begin a wait, or end the one that it is in. */
static void step(struct script *script)
{
	static const uint64_t callers[] = { IN_PIPE_IOCTL, IN_PIPE_WRITE, IN_EXT4, IN_XFS };
	uint64_t bits = random_next(&script->random);
	int task = 1 + (int)(bits % FAKE_TASKS);
	struct event_at *open = &script->open[task];
	struct event_at at = { script->time += 1 + (bits >> 40) % (1U << (bits >> 8) % 22),
			       task,
			       open->lock,
			       callers[bits >> 16 & 3],
			       bits >> 18 & 1,
			       0,
			       false };
	bool gives_up = (bits >> 20) % 8 == 0;

	if (open->time) {
		figures_add_wait(&script->truth, at.time - open->time,
				 gives_up ? WAIT_ABORTED : WAIT_ACQUIRED);
		if (is_futex(task)) {
			fake_wake(AT(at.time, 0), at.task, !gives_up);
			fake_resume(at);
		} else {
			fake_end(at, -gives_up);
		}
		open->time = 0;
		return;
	}
	at.lock = is_futex(task) ? (uint64_t)&futex_words[bits >> 24 & 3] :
				   fake_mutex(bits >> 24 & 3, 1 + (int)(bits >> 26 & 31));
	*open = at;
	if (is_futex(task))
		fake_futex_sleep(at);
	else
		fake_begin(at, LOCK_F_MUTEX);
}

/* Gives the sum of the intervals, for the caller to free. About one step in `spacing` ends one. */
static struct profile *play(int seed, uint64_t spacing, struct figures *truth)
{
	struct script script = { .random = (uint64_t)seed << 32, .time = RUN_START };
	uint64_t cuts = ~script.random;
	struct profile *sum;

	run_start(key_lists[seed % (int)ARRAY_SIZE(key_lists)],
		  (struct request){ .locks = LOCKS_BOTH,
				    .interval = 1,
				    .max_entries = 2048,
				    .user_stacks = seed % 3 == 0 },
		  0);
	sum = profile_new(&run.request.keys);
	for (int i = 0; i < STEPS; i++) {
		step(&script);
		script.time++;
		if (random_next(&cuts) % spacing == 0)
			profile_add_interval(sum, run_cut(script.time));
		else if (i % 50 == 0)
			collector_tend(run.collector, script.time);
	}
	array_for_each(open, script.open)
		if (open->time)
			figures_add_wait(&script.truth, script.time + 1 - open->time,
					 WAIT_UNFINISHED);
	profile_add_interval(sum, run_finish(script.time + 1));
	run_free();
	*truth = script.truth;
	return sum;
}

static void assert_parts_add_up(const struct entry_stacks *parts, const struct figures *whole)
{
	struct figures sum = { 0 };

	vec_for_each(part, parts)
		figures_add(&sum, &(*part)->figures);
	if (parts->nr)
		assert_same_figures(&sum, whole);
	figures_free(&sum);
}

START_TEST(the_parts_add_up_to_the_waits_that_were_made)
{
	struct figures truth, totals;
	struct profile *profile = play(_i, 100, &truth);

	totals = profile_totals(profile);
	ck_assert_uint_gt(truth.contended, STEPS / 3);
	assert_same_waits(&totals, &truth);
	ck_assert_uint_eq(profile->lost[LOST_SLOT] + profile->lost[LOST_TABLE], 0);
	vec_for_each(entry, &profile->entries) {
		assert_parts_add_up(&(*entry)->stacks, &(*entry)->figures);
		vec_for_each(part, &(*entry)->stacks)
			assert_parts_add_up(&(*part)->holders, &(*part)->figures);
	}
	figures_free(&totals);
	figures_free(&truth);
	profile_free(profile);
}
END_TEST

static struct profile *without_holders(struct profile *profile)
{
	struct keys keys = profile->keys;
	struct profile *rows;

	keys.nr -= keys.items[keys.nr - 1] == KEY_HOLDER || keys.items[keys.nr - 1] == KEY_CAUSE;
	rows = profile_new(&keys);
	profile_add_rows(rows, profile, &(struct filters){ 0 });
	profile_sort(rows, &(struct fields){ 0 });
	profile_free(profile);
	return rows;
}

/* A cut cannot know who will release a lock, so only a wait's split among holders may differ. */
START_TEST(the_intervals_add_up_to_the_run)
{
	struct figures truths[2];
	struct profile *cut = without_holders(play(_i, 100, &truths[0]));
	struct profile *whole = without_holders(play(_i, UINT64_MAX, &truths[1]));

	ck_assert_uint_gt(whole->entries.nr, 1);
	ck_assert_uint_eq(cut->entries.nr, whole->entries.nr);
	for (size_t row = 0; row < whole->entries.nr; row++) {
		ck_assert_str_eq(entry_name(cut, cut->entries.items[row]),
				 entry_name(whole, whole->entries.items[row]));
		assert_same_waits(&cut->entries.items[row]->figures,
				  &whole->entries.items[row]->figures);
	}
	array_for_each(truth, truths)
		figures_free(truth);
	profile_free(cut);
	profile_free(whole);
}
END_TEST

void add_properties_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_parts_add_up_to_the_waits_that_were_made, 0, SEEDS);
	tcase_add_loop_test(tests, the_intervals_add_up_to_the_run, 0, SEEDS);
}
