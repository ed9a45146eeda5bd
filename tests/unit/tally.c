#include "tests/unit/support.h"

#include "bpf/abi/types.h"
#include "util/wait/tally.h"

START_TEST(a_full_tally_keeps_every_wait_by_type)
{
	struct tally *tally = tally_new(3);
	const struct raw_entry *entry;

	for (uint64_t i = 0; i < 200; i++) {
		struct raw_key key = { .lock = i % 100,
				       .type = i % 2 ? LOCK_MUTEX : LOCK_SPINLOCK };

		figures_add_wait(tally_figures(tally, &key), 10, WAIT_ACQUIRED);
	}
	ck_assert_uint_eq(tally->entries.nr, 5);
	set_for_each(entry, &tally->entries) {
		uint64_t overflowed = entry->key.type == LOCK_MUTEX ? 98 : 96;

		ck_assert_uint_eq(entry->figures.contended, entry->key.overflow ? overflowed : 2);
	}
	tally_free(tally);
}
END_TEST

START_TEST(a_reused_id_is_another_task)
{
	struct tally *tally = tally_new(2);
	struct raw_task task = { .id = 7, .start = 1 };
	const struct raw_task *first = store_task(&tally->store, &task), *second;

	task.start = 2;
	second = store_task(&tally->store, &task);
	ck_assert(first && second && first != second);
	task.start = 3;
	ck_assert_ptr_null(store_task(&tally->store, &task));
	task.start = 1;
	ck_assert_ptr_eq(store_task(&tally->store, &task), first);
	tally_free(tally);
}
END_TEST

START_TEST(a_task_keeps_its_latest_name_and_its_ids)
{
	struct tally *tally = tally_new(1);
	const struct raw_task *task =
		store_task(&tally->store, &(struct raw_task){ 1, 7, 3, 2, 10, "sh" });

	store_task(&tally->store, &(struct raw_task){ 1, 7, NO_ID, NO_ID, 30, "cc1" });
	store_task(&tally->store, &(struct raw_task){ 1, 7, NO_ID, NO_ID, 20, "gcc" });
	ck_assert_str_eq(task->name, "cc1");
	ck_assert(task->tid == 3 && task->pid == 2);
	tally_free(tally);
}
END_TEST

START_TEST(only_equal_stacks_are_shared)
{
	const uint64_t frames[] = { 1, 2, 1, 2 };
	struct tally *tally = tally_new(10);
	const struct raw_stack *stack = store_stack(&tally->store, frames, 2, false);

	ck_assert_ptr_eq(store_stack(&tally->store, frames + 2, 2, false), stack);
	ck_assert_ptr_ne(store_stack(&tally->store, frames + 1, 2, false), stack);
	ck_assert_ptr_ne(store_stack(&tally->store, frames, 1, false), stack);
	ck_assert_ptr_ne(store_stack(&tally->store, frames, 2, true), stack);
	tally_free(tally);
}
END_TEST

void add_tally_tests(TCase *tests)
{
	tcase_add_test(tests, a_full_tally_keeps_every_wait_by_type);
	tcase_add_test(tests, a_reused_id_is_another_task);
	tcase_add_test(tests, a_task_keeps_its_latest_name_and_its_ids);
	tcase_add_test(tests, only_equal_stacks_are_shared);
}
