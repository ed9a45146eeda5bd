#include "tests/unit/support.h"

#include "util/symbol/kallsyms.h"
#include "util/symbol/kernel_stack.h"

#define TRACER IN_BPF_PROGRAM, IN_DISPATCHER
/* With a second tracer, the tracepoint calls each of them through its iterator. */
#define TWO_TRACERS TRACER, IN_BPF_TRACE, IN_TRACE_ITERATOR

struct example {
	size_t caller;
	uint64_t frames[10]; /* up to the first 0 */
};

static void assert_callers(const struct ksyms *ksyms, const struct example *examples, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		AUTO_FREE uint64_t *frames = NULL;
		size_t nr = 0, found;

		while (examples[i].frames[nr])
			nr++;
		frames = must_copy(examples[i].frames, nr * sizeof(*frames));
		found = kernel_stack_skip_internal(ksyms, frames, nr, false);
		ck_assert_msg(found == examples[i].caller, "example %zu gave frame %zu", i, found);
	}
}

static const struct example ordinary[] = {
	{ 3, { TRACER, IN_SPIN_LOCK, IN_PIPE_IOCTL, IN_SYSCALL } },
	{ 4, { TRACER, IN_MUTEX_SLOW_PATH, IN_MUTEX_LOCK, IN_PIPE_IOCTL } },
	{ 6, { TWO_TRACERS, IN_MUTEX_SLOW_PATH, IN_MUTEX_LOCK, IN_PIPE_IOCTL } },
	{ 3, { TRACER, IN_MUTEX_LOCK, IN_EXT4, IN_SYSCALL } },
	{ 3, { TRACER, IN_MUTEX_LOCK, IN_NOTHING, IN_SYSCALL } },
	/* arm64 gives the first frame twice. */
	{ 4, { IN_BPF_PROGRAM, TRACER, IN_SPIN_LOCK, IN_PIPE_IOCTL, IN_SYSCALL } },
	/* Lock and tracing code further out belongs to the caller's own story. */
	{ 3, { TRACER, IN_SPIN_LOCK, IN_PIPE_IOCTL, IN_DISPATCHER, IN_MUTEX_LOCK, IN_SYSCALL } },
	/* No caller */
	{ 4, { TRACER, IN_MUTEX_SLOW_PATH, IN_MUTEX_LOCK } },
	{ 2, { TRACER } },
	{ 0, { 0 } },
};

START_TEST(finds_the_caller_by_what_each_frame_is)
{
	static const struct example with_symbols[] = {
		{ 1, { IN_MUTEX_LOCK, IN_PIPE_IOCTL } },
		{ 3, { IN_BPF_TRACE, IN_TRACE_ITERATOR, IN_MUTEX_LOCK, IN_PIPE_IOCTL } },
		{ 3, { TRACER, IN_STRAY_SLOW_PATH, IN_PIPE_IOCTL } },
		/* The function that fires the tracepoint, wherever it is. */
		{ 4, { TRACER, 0xffffffff81100310, IN_MUTEX_LOCK, IN_PIPE_IOCTL } },
		/* A call that ends a function returns to the first byte of the next. */
		{ 4, { TRACER, IN_SPIN_LOCK, 0xffffffff82001100, IN_PIPE_IOCTL } },
		{ 3, { TRACER, IN_SPIN_LOCK, 0xffffffff82000000, IN_PIPE_IOCTL } },
	};
	struct ksyms *ksyms = small_kernel();

	assert_callers(ksyms, ordinary, ARRAY_SIZE(ordinary));
	assert_callers(ksyms, with_symbols, ARRAY_SIZE(with_symbols));
	ksyms_free(ksyms);
}
END_TEST

START_TEST(finds_the_same_callers_without_symbols)
{
	assert_callers(&(struct ksyms){ 0 }, ordinary, ARRAY_SIZE(ordinary));
}
END_TEST

START_TEST(finds_the_caller_in_perfs_stacks_without_symbols)
{
	const uint64_t alone[] = { IN_MUTEX_SLOW_PATH, IN_MUTEX_LOCK, IN_PIPE_IOCTL };
	const uint64_t in_module[] = { IN_MUTEX_LOCK, IN_EXT4, IN_SYSCALL };
	const uint64_t beside_another[] = { IN_TRACE_ITERATOR, IN_MUTEX_LOCK, IN_PIPE_IOCTL };

	ck_assert_uint_eq(kernel_stack_skip_internal(&(struct ksyms){ 0 }, alone, 3, true), 2);
	ck_assert_uint_eq(kernel_stack_skip_internal(&(struct ksyms){ 0 }, in_module, 3, true), 1);
	ck_assert_uint_eq(kernel_stack_skip_internal(&(struct ksyms){ 0 }, beside_another, 3, true),
			  2);
}
END_TEST

START_TEST(names_a_frame_by_its_call)
{
	static const struct {
		uint64_t address;
		const char *text;
	} examples[] = {
		{ IN_PIPE_IOCTL, "pipe_ioctl+0x32" },
		{ 0xffffffff81400100, "pipe_ioctl+0x100" },
		{ IN_EXT4, "sync_file+0x10 [ext4]" },
		{ IN_NOTHING, "0xffffffffd0000010" },
		{ 0, "0x0" },
	};
	struct ksyms *ksyms = small_kernel();

	array_for_each(example, examples) {
		struct frame frame = kernel_frame_at(ksyms, &example->address, 0);

		assert_made_text(frame_text(&frame), example->text);
	}
	ksyms_free(ksyms);
}
END_TEST

START_TEST(names_an_interrupted_instruction_by_itself)
{
	const uint64_t frames[] = { 0xffffffff81000016, 0xffffffff81000200 };
	struct ksyms *ksyms = ksyms_new();
	struct frame frame;

	kallsyms_parse(ksyms,
		       must_strdup("ffffffff81000000 T asm_sysvec_apic_timer_interrupt\n"
				   "ffffffff81000100 T before\n"
				   "ffffffff81000200 T interrupted\n"),
		       false);
	ksyms_finish(ksyms);
	frame = kernel_frame_at(ksyms, frames, 1);
	assert_made_text(frame_text(&frame), "interrupted");
	ksyms_free(ksyms);
}
END_TEST

void add_kernel_stack_tests(TCase *tests)
{
	tcase_add_test(tests, finds_the_caller_by_what_each_frame_is);
	tcase_add_test(tests, finds_the_same_callers_without_symbols);
	tcase_add_test(tests, finds_the_caller_in_perfs_stacks_without_symbols);
	tcase_add_test(tests, names_a_frame_by_its_call);
	tcase_add_test(tests, names_an_interrupted_instruction_by_itself);
}
