/* Telling the kinds of futex wait apart, in a real program, and the decoder that this rests on. */
#include "tests/unit/waiter.h"

#include <string.h>

#include "util/arch/x86/code.h"
#include "util/base/text.h"

#define BITSET FUTEX_WAIT_BITSET

static const struct wait {
	const char *how;
	uint32_t command;
	enum lock_type type;
	const char *variable; /* that holds the lock, if a global of the program does */
} waits[] = {
	{ "lock", FUTEX_WAIT, LOCK_PTHREAD_MUTEX, "mutex" },
	{ "data", FUTEX_WAIT, LOCK_PTHREAD_MUTEX, "data_mutex" },
	{ "signal", FUTEX_WAIT, LOCK_PTHREAD_MUTEX, "mutex" },
	{ "timedlock", BITSET, LOCK_PTHREAD_MUTEX, "mutex" },
	{ "clocklock", BITSET, LOCK_PTHREAD_MUTEX, "mutex" },
	{ "pi", FUTEX_LOCK_PI, LOCK_PTHREAD_MUTEX, "pi_mutex" },
	{ "robust", FUTEX_WAIT, LOCK_PTHREAD_MUTEX, "robust_mutex" },
	{ "mtx", FUTEX_WAIT, LOCK_PTHREAD_MUTEX, "mtx" },
	{ "timedmtx", BITSET, LOCK_PTHREAD_MUTEX, "mtx" },
	{ "retake", FUTEX_WAIT, LOCK_PTHREAD_MUTEX, "cond_mutex" },
	{ "read", BITSET, LOCK_PTHREAD_READ, "write_held" },
	{ "timedread", BITSET, LOCK_PTHREAD_READ, "write_held" },
	{ "fairread", BITSET, LOCK_PTHREAD_READ, "fair" },
	{ "write", BITSET, LOCK_PTHREAD_WRITE, "write_held" },
	{ "clockwrite", BITSET, LOCK_PTHREAD_WRITE, "read_held" },
	{ "cond", BITSET, LOCK_CONDVAR, "cond" },
	{ "timedcond", BITSET, LOCK_CONDVAR, "cond" },
	{ "cnd", BITSET, LOCK_CONDVAR, "cnd" },
	{ "sem", BITSET, LOCK_USER_SEMAPHORE, "sem" },
	{ "timedsem", BITSET, LOCK_USER_SEMAPHORE, "sem" },
	{ "clocksem", BITSET, LOCK_USER_SEMAPHORE, "sem" },
	{ "barrier", FUTEX_WAIT, LOCK_BARRIER, "barrier" },
	{ "join", BITSET, LOCK_JOIN, NULL },
	{ "timedjoin", BITSET, LOCK_JOIN, NULL },
	{ "clockjoin", BITSET, LOCK_JOIN, NULL },
	{ "thrdjoin", BITSET, LOCK_JOIN, NULL },
	{ "stdio", FUTEX_WAIT, LOCK_LIBC, NULL },
	{ "once", FUTEX_WAIT, LOCK_LIBC, "once" },
	{ "raw", FUTEX_WAIT, LOCK_FUTEX, "word" },
};

static struct futex_kind kind_of(const struct waiter *waiter, size_t nr)
{
	struct futex_kinds kinds = { 0 };
	struct futex_kind kind = futex_kind_of(&kinds, &waiter->call, waiter->frames, nr);
	struct futex_kind cached = futex_kind_of(&kinds, &waiter->call, waiter->frames, nr);

	ck_assert(cached.type == kind.type && cached.lock == kind.lock);
	futex_kinds_free(&kinds);
	return kind;
}

static void assert_lock_is(const struct waiter *waiter, struct futex_kind kind,
			   const char *variable)
{
	struct place place = address_space_data(waiter->space, kind.lock);
	struct dso_symbol symbol;

	ck_assert_ptr_nonnull(place.dso);
	symbol = dso_variable_at(place.dso, place.at);
	ck_assert_pstr_eq(symbol.name, variable);
	/* Where a condvar's words are depends on glibc's version. */
	if (kind.type != LOCK_CONDVAR)
		ck_assert_uint_eq(place.at, symbol.address);
}

START_TEST(tells_each_kind_of_wait_and_its_lock)
{
	waiter_build((enum waiter_build)_i);
	array_for_each(wait, waits) {
		struct waiter *waiter = waiter_start(wait->how, wait->command);
		struct futex_kind kind = kind_of(waiter, waiter->nr);
		AUTO_FREE char *callers = waiter_callers(waiter);

		ck_assert_msg(kind.type == wait->type, "'%s' has type %d", wait->how, kind.type);
		ck_assert_msg(text_starts_with(callers, "block ") && !waiter->truncated,
			      "'%s' has the stack '%s'", wait->how, callers);
		if (wait->variable)
			assert_lock_is(waiter, kind, wait->variable);
		waiter_free(waiter);
	}
}
END_TEST

/* As lld lays a file out: the code's first page starts with a segment that is loaded elsewhere. */
START_TEST(finds_a_global_when_segments_share_a_page_of_the_file)
{
	static const char *const compilers[] = {
		"gcc -O2 -Wl,-z,noseparate-code,--section-start=.init=0x20900", /* in one page */
		"gcc -O2 -Wl,-z,noseparate-code,--section-start=.init=0x20f80", /* across two */
	};
	struct waiter *waiter;

	waiter_compile(compilers[_i], "pthread_mutex_t held; int main(void) "
				      "{ for (;;) pthread_mutex_lock(&held); }");
	waiter = waiter_start("", FUTEX_WAIT);
	assert_lock_is(waiter, kind_of(waiter, waiter->nr), "held");
	waiter_free(waiter);
}
END_TEST

START_TEST(a_condvars_words_are_one_lock)
{
	struct waiter *waiter;
	uint64_t lock;

	waiter_build(WAITER_STOCK);
	waiter = waiter_start("cond", BITSET);
	lock = kind_of(waiter, waiter->nr).lock;
	waiter->call.address ^= 4;
	ck_assert_uint_eq(kind_of(waiter, waiter->nr).lock, lock);
	/* As an older glibc waits. */
	waiter->call.command = FUTEX_WAIT;
	waiter->call.value = 0;
	ck_assert_int_eq(kind_of(waiter, waiter->nr).type, LOCK_CONDVAR);
	waiter_free(waiter);
}
END_TEST

START_TEST(too_few_frames_give_a_plain_futex)
{
	struct waiter *waiter;
	uint64_t address;

	waiter_build(WAITER_BARE_LIBC);
	waiter = waiter_start("sem", BITSET);
	/* The copy of libc is as bare as it is meant to be. */
	ck_assert(dso_address_of_offset(waiter->frames[0].dso, waiter->frames[0].offset, &address));
	ck_assert_pstr_eq(dso_function_at(waiter->frames[0].dso, address).name, NULL);
	for (size_t nr = 0; nr < 2; nr++) {
		ck_assert_int_eq(kind_of(waiter, nr).type, LOCK_FUTEX);
		ck_assert_uint_eq(kind_of(waiter, nr).lock, waiter->call.address);
	}
	waiter->frames[0] = (struct user_frame){ 0 };
	ck_assert_int_eq(kind_of(waiter, 1).type, LOCK_FUTEX);
	waiter_free(waiter);
}
END_TEST

#define CODE(bytes) bytes, sizeof(bytes) - 1

START_TEST(decodes_the_size_and_target_of_instructions)
{
	static const struct {
		const char *bytes;
		size_t size;
		int64_t distance;
	} cases[] = {
		{ CODE("\xc3"), 0 },
		{ CODE("\xeb\xfe"), -2 },
		{ CODE("\x74\x10"), 16 },
		{ CODE("\xe9\x00\xff\xff\xff"), -256 },
		{ CODE("\x0f\x85\x00\x01\x00\x00"), 256 },
		{ CODE("\xe8\x00\x00\x00\x00"), 0 },	       /* call */
		{ CODE("\xf3\x0f\x1e\xfa"), 0 },	       /* endbr64 */
		{ CODE("\x48\x8b\x74\x24\x08"), 0 },	       /* mov 8(%rsp), %rsi */
		{ CODE("\x64\x48\x8b\x04\x25\x28\0\0\0"), 0 }, /* mov %fs:0x28, %rax */
		{ CODE("\x48\x8d\x3d\xe9\0\0\0"), 0 },	       /* lea 0xe9(%rip), %rdi */
		{ CODE("\x48\xb8\1\2\3\4\5\6\7\0"), 0 },       /* movabs */
		{ CODE("\x66\xc7\x07\x01\x00"), 0 },	       /* movw $1, (%rdi) */
		{ CODE("\xf7\xc1\0\0\0\x40"), 0 },	       /* test $0x40000000, %ecx */
		{ CODE("\xf7\xd8"), 0 },		       /* neg %eax */
		{ CODE("\x66\x0f\x3a\x0f\xc1\x08"), 0 },       /* palignr */
	};
	uint8_t prefixes[32];

	array_for_each(one, cases) {
		struct x86_instruction found =
			x86_decode((const uint8_t *)one->bytes, one->size + 1);

		ck_assert_uint_eq(found.size, one->size);
		ck_assert(found.is_jump == !!one->distance && found.distance == one->distance);
		ck_assert_uint_eq(x86_decode((const uint8_t *)one->bytes, one->size - 1).size, 0);
	}
	memset(prefixes, 0x66, sizeof(prefixes));
	ck_assert_uint_eq(x86_decode(prefixes, sizeof(prefixes)).size, 0);
}
END_TEST

void add_futex_kind_tests(TCase *tests)
{
	tcase_add_test(tests, decodes_the_size_and_target_of_instructions);
	if (!WAITER_RUNS_HERE)
		return;
	tcase_add_loop_test(tests, tells_each_kind_of_wait_and_its_lock, 0, NR_WAITER_BUILDS);
	tcase_add_loop_test(tests, finds_a_global_when_segments_share_a_page_of_the_file, 0, 2);
	tcase_add_test(tests, a_condvars_words_are_one_lock);
	tcase_add_test(tests, too_few_frames_give_a_plain_futex);
}
