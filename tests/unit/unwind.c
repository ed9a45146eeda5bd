/* Unwinding real stacks, whole, cut short and corrupt, and the expressions that it evaluates. */
#include "tests/unit/waiter.h"

#include <dwarf.h>
#include <inttypes.h>
#include <unistd.h>

#include "util/arch/x86/registers.h"
#include "util/base/clock.h"
#include "util/runtime/user_stack.h"
#include "util/unwind/cfi_machine.h"

static void assert_stack(const char *how, const char *callers, bool truncated)
{
	struct waiter *waiter = waiter_start(how, FUTEX_WAIT);

	assert_made_text(waiter_callers(waiter), callers);
	ck_assert_int_eq(waiter->truncated, truncated);
	waiter_free(waiter);
}

START_TEST(finds_every_frame_without_frame_pointers)
{
	waiter_build((enum waiter_build)_i);
	assert_stack("lock", "block main", false);
	assert_stack("qsort", "block compare main", false);
	assert_stack("realigned", "block realigned main", false);
	/* The signal comes at trap's first byte, so the byte before it is another function's. */
	assert_stack("signal", "block handler trap main", false);
	/* The copy has nothing of the interrupted stack, but a link register gives one more frame.
	 */
	assert_stack("altstack",
		     arch_native()->link == NO_REGISTER ? "block handler trap" :
							  "block handler trap main",
		     true);
}
END_TEST

START_TEST(code_without_cfi_is_followed_to_its_return_or_not_at_all)
{
	waiter_build(WAITER_STOCK);
	assert_stack("returning", "block returning main", false);
	assert_stack("bare", "block bare", true);
	/* Its code leads to a word that is in the program, but does not follow a call. */
	assert_stack("misleading", "block misleading", true);
}
END_TEST

static void assert_jit_stack(const char *how, const char *callers, bool truncated)
{
	struct waiter *waiter = waiter_start(how, FUTEX_WAIT);
	AUTO_FREE char *path = must_format("/tmp/perf-%d.map", waiter->pid);
	const struct user_frame *last = &waiter->frames[waiter->nr - 1];
	AUTO_FREE char *found = NULL;
	FILE *map;

	assert_made_text(waiter_callers(waiter), "block ?");
	ck_assert(waiter->truncated && !last->dso && !last->offset && !last->is_return);

	map = fopen(path, "wx");
	ck_assert_ptr_nonnull(map);
	clock_sleep(150 * NS_PER_MS);
	waiter_unwind(waiter);
	for (size_t i = 0; i < waiter->nr; i++)
		if (waiter->frames[i].dso && dso_is_jit_map(waiter->frames[i].dso))
			fprintf(map, "%" PRIx64 " %zx compiled\n",
				waiter->frames[i].offset - waiter_generated_bytes,
				waiter_generated_bytes);
	ck_assert_int_eq(fclose(map), 0);
	found = waiter_callers(waiter);
	ck_assert_int_eq(unlink(path), 0);
	ck_assert_str_eq(found, callers);
	ck_assert_int_eq(waiter->truncated, truncated);
	waiter_free(waiter);
}

START_TEST(follows_the_frame_pointer_through_jit_code_once_it_has_a_map)
{
	waiter_build(WAITER_STOCK);
	assert_jit_stack("jit", "block compiled generated main", false);
	assert_jit_stack("framelessjit", "block compiled", true);
}
END_TEST

START_TEST(a_short_copy_or_little_room_gives_a_marked_prefix)
{
	struct user_frame frames[WAITER_FRAMES];
	struct waiter *waiter;
	bool truncated;
	size_t nr;

	waiter_build(WAITER_STOCK);
	waiter = waiter_start("signal", FUTEX_WAIT);
	for (size_t size = 0; size <= waiter->copy.size; size += size < 8192 ? 3 : 512) {
		/* An exact allocation lets the sanitizer see a read past the end. */
		AUTO_FREE void *bytes = must_copy(waiter->stack, size ?: 1);
		struct stack_copy copy = { arch_native(), waiter->registers, bytes, size, true };

		nr = unwind(&waiter->unwinder, waiter->space, &copy, frames, WAITER_FRAMES,
			    &truncated, NULL);
		ck_assert(nr >= 1 && nr <= waiter->nr && truncated == (nr < waiter->nr));
		ck_assert_mem_eq(frames, waiter->frames, nr * sizeof(*frames));
		ck_assert(size >= sizeof(uint64_t) ||
			  nr <= 1U + (arch_native()->link != NO_REGISTER));
	}
	for (size_t room = 0; room <= waiter->nr; room++) {
		nr = unwind(&waiter->unwinder, waiter->space, &waiter->copy, frames, room,
			    &truncated, NULL);
		ck_assert(nr == room && truncated == (room < waiter->nr));
	}
	waiter_free(waiter);
}
END_TEST

START_TEST(a_repeated_stack_parses_no_rules)
{
	struct unwinder_counts first, second;
	struct waiter *waiter;

	waiter_build(WAITER_STOCK);
	waiter = waiter_start("signal", FUTEX_WAIT);
	first = waiter->unwinder.counts;
	waiter_unwind(waiter);
	second = waiter->unwinder.counts;
	ck_assert(first.steps == waiter->nr && first.parsed == waiter->nr);
	ck_assert(second.steps == 2 * first.steps && second.parsed == first.parsed);
	waiter_free(waiter);
}
END_TEST

/* Words of the real stack, shuffled and nudged, reach far more rules than random ones would. */
START_TEST(a_corrupt_stack_ends)
{
	enum {
		WORDS = 256,
		ROOM = 4 * WORDS
	};
	static struct user_frame frames[ROOM];
	uint64_t seed = 1, real[WORDS], words[WORDS], registers[MAX_REGISTERS];
	struct stack_copy copy = { arch_native(), registers, words, sizeof(words), true };
	struct waiter *waiter;
	size_t deepest = 0;
	bool truncated;

	waiter_build(WAITER_STOCK);
	waiter = waiter_start("signal", FUTEX_WAIT);
	memcpy(real, waiter->stack, sizeof(real));
	memcpy(registers, waiter->registers, sizeof(registers));
	for (int round = 0; round < 20000; round++) {
		size_t nr;

		memcpy(words, real, sizeof(words));
		for (int i = 0; i < round % WORDS; i++) {
			uint64_t choice = random_next(&seed), word = real[choice / 4 % WORDS];

			if (choice % 4 == 1)
				word += random_next(&seed) % 4096;
			if (choice % 4 == 2)
				word = registers[arch_native()->sp] +
				       random_next(&seed) % WORDS * 8;
			words[random_next(&seed) % WORDS] = choice % 4 == 3 ? choice : word;
		}
		nr = unwind(&waiter->unwinder, waiter->space, &copy, frames, ROOM, &truncated,
			    NULL);
		ck_assert(nr >= 1 && nr < ROOM);
		for (size_t i = 0; i < nr; i++)
			if (!frames[i].dso)
				ck_assert(i == nr - 1 && truncated && !frames[i].offset);
		deepest = MAX(deepest, nr);
	}
	ck_assert_uint_ge(deepest, 5);
	waiter_free(waiter);
}
END_TEST

/* A recipe is exact only if this holds: everything else may change, and the stack may move. */
START_TEST(nothing_but_the_clues_decides_the_frames)
{
	static const char *const hows[] = { "lock", "qsort" };
	static uint64_t words[WAITER_STACK / 8];
	uint64_t seed = 1, registers[MAX_REGISTERS], sp;
	struct user_frame frames[WAITER_FRAMES];
	struct stack_copy copy;
	struct waiter *waiter;
	struct clues clues;
	bool truncated;

	waiter_build(WAITER_STOCK);
	waiter = waiter_start(hows[_i], FUTEX_WAIT);
	unwind(&waiter->unwinder, waiter->space, &waiter->copy, frames, WAITER_FRAMES, &truncated,
	       &clues);
	ck_assert(clues.complete && clues.nr <= 2 * waiter->nr);

	array_for_each(word, words)
		*word = random_next(&seed);
	array_for_each(value, registers)
		*value = random_next(&seed);
	registers[arch_native()->ip] = waiter->registers[arch_native()->ip];
	registers[arch_native()->sp] = sp = waiter->registers[arch_native()->sp] - (1 << 20);
	for (const struct clue *clue = clues.items; clue < clues.items + clues.nr; clue++)
		*(clue->offset == IN_FRAME_POINTER ? &registers[arch_native()->fp] :
		  clue->offset == IN_LINK_REGISTER ? &registers[arch_native()->link] :
						     &words[clue->offset / 8]) =
			clue->value + (clue->is_pointer ? sp : 0);

	copy = (struct stack_copy){ arch_native(), registers, words, waiter->copy.size, true };
	ck_assert_uint_eq(unwind(&waiter->unwinder, waiter->space, &copy, frames, WAITER_FRAMES,
				 &truncated, NULL),
			  waiter->nr);
	ck_assert_mem_eq(frames, waiter->frames, waiter->nr * sizeof(*frames));
	ck_assert(!truncated);
	waiter_free(waiter);
}
END_TEST

START_TEST(a_frame_that_an_expression_finds_has_no_complete_clues)
{
	struct user_frame frames[WAITER_FRAMES];
	struct waiter *waiter;
	struct clues clues;
	bool truncated;

	waiter_build(WAITER_STOCK);
	/* On arm64 a realigned frame needs none, but a signal's is the same in this. */
	waiter = waiter_start(arch_native()->link == NO_REGISTER ? "realigned" : "signal",
			      FUTEX_WAIT);
	ck_assert_uint_eq(unwind(&waiter->unwinder, waiter->space, &waiter->copy, frames,
				 WAITER_FRAMES, &truncated, &clues),
			  waiter->nr);
	ck_assert(!clues.complete);
	waiter_free(waiter);
}
END_TEST

#define OP(name, value)                                           \
	{                                                         \
		.atom = DW_OP_##name, .number = (uint64_t)(value) \
	}

START_TEST(evaluates_the_expression_of_a_plt)
{
	static const Dwarf_Op ops[] = { OP(breg7, 8), OP(breg16, 0), OP(lit15, 0),
					OP(and, 0),   OP(lit11, 0),  OP(ge, 0),
					OP(lit3, 0),  OP(shl, 0),    OP(plus, 0) };
	struct cfi_machine machine = { .registers = { [X86_SP] = 0x1000, [X86_IP] = 0x4026 },
				       .known = REGISTER_BIT(X86_SP) | REGISTER_BIT(X86_IP) };
	uint64_t cfa;

	ck_assert(cfi_evaluate(&machine, ops, ARRAY_SIZE(ops), NULL, &cfa) && cfa == 0x1008);
	machine.registers[X86_IP] = 0x402b;
	ck_assert(cfi_evaluate(&machine, ops, ARRAY_SIZE(ops), NULL, &cfa) && cfa == 0x1010);
}
END_TEST

START_TEST(refuses_expressions_that_cannot_be_evaluated)
{
	static const Dwarf_Op bad[][2] = {
		{ OP(lit1, 0), OP(plus, 0) },	 { OP(lit1, 0), OP(drop, 0) },
		{ OP(lit1, 0), OP(skip, -3) },	 { OP(lit1, 0), OP(breg3, 0) },
		{ OP(lit1, 0), OP(bregx, 99) },	 { OP(lit1, 0), OP(call_frame_cfa, 0) },
		{ OP(breg7, -1), OP(deref, 0) }, { OP(breg7, 1), OP(deref, 0) },
	};
	static const Dwarf_Op good[] = { OP(breg7, 0), OP(deref, 0) };
	const uint64_t word = 77;
	struct cfi_machine machine = { { [X86_SP] = 0x1000 },
				       REGISTER_BIT(X86_SP),
				       (const unsigned char *)&word,
				       sizeof(word),
				       0x1000 };
	Dwarf_Op deep[100];
	uint64_t value;

	ck_assert(cfi_evaluate(&machine, good, 2, NULL, &value) && value == word);
	array_for_each(ops, bad)
		ck_assert(!cfi_evaluate(&machine, *ops, 2, NULL, &value));
	array_for_each(op, deep)
		*op = good[0];
	ck_assert(!cfi_evaluate(&machine, deep, ARRAY_SIZE(deep), NULL, &value));
}
END_TEST

void add_unwind_tests(TCase *tests)
{
	tcase_add_test(tests, evaluates_the_expression_of_a_plt);
	tcase_add_test(tests, refuses_expressions_that_cannot_be_evaluated);
	if (!WAITER_RUNS_HERE)
		return;
	tcase_add_loop_test(tests, finds_every_frame_without_frame_pointers, 0, NR_WAITER_BUILDS);
	tcase_add_test(tests, code_without_cfi_is_followed_to_its_return_or_not_at_all);
	tcase_add_test(tests, follows_the_frame_pointer_through_jit_code_once_it_has_a_map);
	tcase_add_test(tests, a_short_copy_or_little_room_gives_a_marked_prefix);
	tcase_add_test(tests, a_repeated_stack_parses_no_rules);
	tcase_add_test(tests, a_corrupt_stack_ends);
	tcase_add_loop_test(tests, nothing_but_the_clues_decides_the_frames, 0, 2);
	tcase_add_test(tests, a_frame_that_an_expression_finds_has_no_complete_clues);
}
