/* Calibrating the stack shortcut from a sample of raw stack words, and cutting stacks short. */
#include "tests/unit/support.h"

#include "tests/unit/fake/run.h"
#include "util/live/kernel/shortcut.h"

#define FIRST_FRAME 2
#define BASE	    0xffffc90000004000

static const uint32_t steps[SAMPLE_FRAMES] = { 0, 0, 7, 11, 5, 0 };

static struct stack_sample blank_sample(void)
{
	return (struct stack_sample){
		.nr_words = SAMPLE_WORDS,
		.nr_frames = 7,
		.base = BASE,
		.frames = { IN_BPF_PROGRAM, IN_DISPATCHER, IN_MUTEX_SLOW_PATH, IN_MUTEX_LOCK,
			    IN_PIPE_IOCTL, IN_SYSCALL, IN_NOTHING },
	};
}

/* Leaves that many return addresses on the stack, the first of them at `word`. */
static void lay(struct stack_sample *sample, uint32_t word, uint32_t count)
{
	for (uint32_t frame = FIRST_FRAME; frame < FIRST_FRAME + count; word += steps[frame++])
		sample->words[word] = sample->frames[frame];
}

static uint32_t anchor(const struct stack_sample *sample)
{
	return shortcut_find_anchor(sample, FIRST_FRAME, steps);
}

START_TEST(finds_the_anchor_only_under_the_context)
{
	for (uint32_t under = 0; under < SAMPLE_BELOW; under++) {
		struct stack_sample sample = blank_sample();

		lay(&sample, SAMPLE_BELOW - under, 4);
		ck_assert_uint_eq(anchor(&sample), under);
	}
}
END_TEST

START_TEST(stale_copies_do_not_mislead)
{
	struct stack_sample sample = blank_sample();

	lay(&sample, 1, 1);
	lay(&sample, 2, 3);
	ck_assert_uint_eq(anchor(&sample), 0);
	lay(&sample, 6, 4);
	ck_assert_uint_eq(anchor(&sample), SAMPLE_BELOW - 6);
}
END_TEST

START_TEST(two_fits_prove_nothing)
{
	struct stack_sample sample = blank_sample();

	lay(&sample, 1, 4);
	lay(&sample, 3, 4);
	ck_assert_uint_eq(anchor(&sample), 0);
}
END_TEST

START_TEST(it_takes_four_frames_to_prove)
{
	struct stack_sample sample = blank_sample();

	lay(&sample, 2, 4);
	sample.nr_words = 2 + 7 + 11 + 5 + 1;
	ck_assert_uint_eq(anchor(&sample), SAMPLE_BELOW - 2);
	sample.nr_words--;
	ck_assert_uint_eq(anchor(&sample), 0);
	sample.nr_words = SAMPLE_WORDS;
	sample.nr_frames = FIRST_FRAME + 3;
	ck_assert_uint_eq(anchor(&sample), 0);
}
END_TEST

START_TEST(follows_saved_frame_pointers)
{
	const uint32_t by_pointer[SAMPLE_FRAMES] = {
		[FIRST_FRAME] = STEP_BY_POINTER | STEP(1, 3),
		STEP(4, 0),
		STEP_BY_POINTER | STEP(1, 1),
	};
	struct stack_sample sample = blank_sample();

	sample.words[9] = BASE + 50 * sizeof(uint64_t);
	sample.words[10] = IN_MUTEX_SLOW_PATH;
	sample.words[48] = BASE + 80 * sizeof(uint64_t);
	sample.words[51] = IN_MUTEX_LOCK;
	sample.words[55] = IN_PIPE_IOCTL;
	sample.words[81] = IN_SYSCALL;
	ck_assert_uint_eq(shortcut_find_anchor(&sample, FIRST_FRAME, by_pointer),
			  SAMPLE_BELOW - 10);
	sample.words[48] += sizeof(uint64_t);
	ck_assert_uint_eq(shortcut_find_anchor(&sample, FIRST_FRAME, by_pointer), 0);
	sample.words[9] = 0;
	ck_assert_uint_eq(shortcut_find_anchor(&sample, FIRST_FRAME, by_pointer), 0);
}
END_TEST

static size_t last_of(bool names_locks, const uint64_t *frames, size_t nr)
{
	struct ksyms *ksyms = small_kernel();
	size_t last = shortcut_last_frame(ksyms, frames, nr, names_locks);

	ksyms_free(ksyms);
	return last;
}

#define LAST_OF(names_locks, ...) \
	last_of(names_locks, (uint64_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((uint64_t[]){ __VA_ARGS__ })))
#define TRACER IN_BPF_PROGRAM, IN_DISPATCHER

START_TEST(a_short_stack_ends_at_the_caller)
{
	ck_assert_uint_eq(LAST_OF(false, TRACER, IN_MUTEX_SLOW_PATH, IN_MUTEX_LOCK, IN_PIPE_IOCTL,
				  IN_SYSCALL),
			  4);
	ck_assert_uint_eq(LAST_OF(false, TRACER, IN_TRACE_ITERATOR, IN_STRAY_SLOW_PATH,
				  IN_PIPE_WRITE, IN_SYSCALL),
			  4);
	ck_assert_uint_eq(LAST_OF(false, TRACER, IN_MUTEX_SLOW_PATH, IN_MUTEX_LOCK), 4);
}
END_TEST

START_TEST(naming_a_lock_looks_past_a_helper)
{
	ck_assert_uint_eq(
		LAST_OF(false, TRACER, IN_SPIN_LOCK, IN_WAKE_UP, IN_PIPE_WRITE, IN_SYSCALL), 3);
	ck_assert_uint_eq(
		LAST_OF(true, TRACER, IN_SPIN_LOCK, IN_WAKE_UP, IN_PIPE_WRITE, IN_SYSCALL), 4);
}
END_TEST

START_TEST(a_frame_that_fires_a_tracepoint_is_never_the_last)
{
	ck_assert_uint_eq(LAST_OF(false, TRACER, IN_SPIN_LOCK, IN_BPF_TRACE, IN_STRAY_SLOW_PATH,
				  IN_PIPE_WRITE),
			  5);
}
END_TEST

START_TEST(a_sockets_addresses_are_not_cut)
{
	ck_assert_uint_eq(LAST_OF(true, 0x5000a02800060002, 0x100007f, 0, 0x100007f, 0), 5);
}
END_TEST

START_TEST(the_probe_finds_a_stack_that_lockstat_has_added)
{
	const __u64 frames[] = { IN_DISPATCHER, IN_MUTEX_SLOW_PATH, IN_PIPE_IOCTL };

	run_start("caller", (struct request){ 0 }, 0);
	tables_add_stack(&run.probe, frames, ARRAY_SIZE(frames));
	tables_add_stack(&run.probe, frames, ARRAY_SIZE(frames));
	fake_begin(AT(2000, 1, 0x1000, IN_PIPE_IOCTL), BEGIN_SPIN);
	fake_end(AT(2500, 1, 0x1000), 0);
	ck_assert_uint_eq(run.probe.control->stacks_used[0], 1);
	assert_waits(row_by(run_finish(3000), KEY_CALLER, "pipe_ioctl+0x32"), 1, 500);
	run_free();
}
END_TEST

START_TEST(a_full_table_takes_no_more_stacks)
{
	const __u64 frames[] = { IN_DISPATCHER, IN_MUTEX_SLOW_PATH, IN_PIPE_IOCTL };

	run_start("caller", (struct request){ .max_entries = 1 }, 0);
	tables_add_stack(&run.probe, frames, 3);
	tables_add_stack(&run.probe, frames, 2);
	ck_assert_uint_eq(tables_stack(&run.probe, 0)->nr, 3);
	ck_assert_ptr_null(tables_stack(&run.probe, 1));
	run_free();
}
END_TEST

void add_shortcut_tests(TCase *tests)
{
	tcase_add_test(tests, finds_the_anchor_only_under_the_context);
	tcase_add_test(tests, stale_copies_do_not_mislead);
	tcase_add_test(tests, two_fits_prove_nothing);
	tcase_add_test(tests, it_takes_four_frames_to_prove);
	tcase_add_test(tests, follows_saved_frame_pointers);
	tcase_add_test(tests, a_short_stack_ends_at_the_caller);
	tcase_add_test(tests, naming_a_lock_looks_past_a_helper);
	tcase_add_test(tests, a_frame_that_fires_a_tracepoint_is_never_the_last);
	tcase_add_test(tests, a_sockets_addresses_are_not_cut);
	tcase_add_test(tests, the_probe_finds_a_stack_that_lockstat_has_added);
	tcase_add_test(tests, a_full_table_takes_no_more_stacks);
}
