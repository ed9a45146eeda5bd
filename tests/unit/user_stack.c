/* Naming user frames, and telling whose they are. */
#include "tests/unit/waiter.h"

#include <string.h>
#include <unistd.h>

#include "util/base/text.h"
#include "util/runtime/judge.h"
#include "util/runtime/user_stack.h"

enum owner {
	PROGRAM,
	RUNTIME,
	LOCK
};

static bool is_part_of_lock(const struct frame *frame)
{
	struct judge judge = { .rules = builtin_rules_for_tests() };
	bool skipped = judge_skips(&judge, frame, LOCK_FUTEX);

	judge_free(&judge);
	return skipped;
}

static void assert_owner(struct frame frame, enum owner owner)
{
	ck_assert_msg(
		is_part_of_lock(&frame) == (owner == LOCK) &&
			(owner == LOCK || user_frame_is_runtime(&frame) == (owner == RUNTIME)),
		"%s in %s", frame.function ?: "nothing", frame.dso ?: "nothing");
}

START_TEST(knows_libraries_by_their_base_names)
{
	static const struct {
		const char *path;
		enum owner owner;
	} cases[] = {
		{ "/usr/lib/x86_64-linux-gnu/libc.so.6", LOCK },
		{ "/lib64/libc-2.28.so", LOCK },
		{ "/lib64/libpthread-2.28.so", LOCK },
		{ "/lib64/ld-linux-x86-64.so.2", LOCK },
		{ "/lib/ld-musl-x86_64.so.1", LOCK },
		{ "[vdso]", LOCK },
		{ "/usr/lib/libstdc++.so.6.0.30", RUNTIME },
		{ "/usr/lib/libgcc_s.so.1", RUNTIME },
		{ "/usr/lib/libc-client.so.2007e", PROGRAM },
		{ "/usr/lib/libcrypto.so.3", PROGRAM },
		{ "/opt/libc.so.6/server", PROGRAM },
		{ "/opt/", PROGRAM },
		{ NULL, PROGRAM },
	};

	array_for_each(one, cases)
		assert_owner((struct frame){ .dso = one->path }, one->owner);
}
END_TEST

START_TEST(knows_functions_by_name_and_language)
{
	/* clang-format off */
	static const char *const names[NR_LANGUAGES][LOCK + 1][20] = {
		[LANGUAGE_UNKNOWN][LOCK] = {
			"__lll_lock_wait", "___pthread_mutex_lock", "pthread_cond_wait", "malloc",
			"__new_sem_wait_slow64.constprop.0", "_IO_puts", "__gthread_mutex_lock",
			"__cxa_guard_acquire", "_L_lock_883", "__syscall_cp_c", "__timedwait_cp",
		},
		[LANGUAGE_UNKNOWN][PROGRAM] = {
			"main", "", "_", "pthread_worker", "free_list_pop", "futex_wait", "sync_files",
			"sync.part.0", "runtime.cold", "lock",
		},
		[LANGUAGE_CXX][LOCK] = {
			"std::mutex::lock", "std::__1::mutex::lock", "std::thread::join",
			"std::lock_guard<std::mutex>::lock_guard", "std::lock<std::mutex, std::mutex>",
			"std::_V2::condition_variable_any::wait", "operator new[]",
		},
		[LANGUAGE_CXX][RUNTIME] = {
			"std::vector<int>::push_back", "std::thread::_State_impl<F>::_M_run",
			"std::locale::locale", "std::system_error::what",
		},
		[LANGUAGE_CXX][PROGRAM] = {
			"mutex::lock", "random::next", "stdx::mutex::lock", "app::std::mutex",
			"Cache<std::mutex>::get", "core::worker", "alloc::pool::take", "lock_api::take",
		},
		[LANGUAGE_RUST][LOCK] = {
			"std::sys::sync::mutex::futex::Mutex::lock_contended",
			"<std::sync::mutex::Mutex<T>>::lock", "parking_lot::raw_mutex::RawMutex::lock_slow",
		},
		[LANGUAGE_RUST][RUNTIME] = {
			"core::ops::function::FnOnce",
			"<&std::io::stdio::Stdout as std::io::Write>::write_fmt",
			"<alloc::vec::Vec<T> as core::ops::drop::Drop>::drop",
			"<&dyn core::ops::function::Fn<()> as core::ops::function::FnOnce<()>>::call",
		},
		[LANGUAGE_RUST][PROGRAM] = { "<app::Pool as core::ops::drop::Drop>::drop" },
		[LANGUAGE_GO][LOCK] = { "runtime.futexsleep", "runtime.lock2", "sync.(*Mutex).Lock" },
		[LANGUAGE_GO][RUNTIME] = {
			"runtime.mallocgc", "os.(*File).Write", "runtime/internal/syscall.Syscall6",
			"net/http.(*conn).serve", "golang.org/x/sys/unix.Write", "slices.Sort[a.b/c.T]",
		},
		[LANGUAGE_GO][PROGRAM] = {
			"main.lock", "go.uber.org/zap.New", "shop/log.Write", "logger.Write", "free.Run",
		},
	};
	/* clang-format on */

	for (enum language language = 0; language < NR_LANGUAGES; language++)
		for (enum owner owner = PROGRAM; owner <= LOCK; owner++)
			for (const char *const *name = names[language][owner]; *name; name++)
				assert_owner(
					(struct frame){ *name, "/bin/app", .language = language },
					owner);
}
END_TEST

/* clang-format off */
static const char guarded[] = "#include <mutex>\n#include <thread>\n" SOURCE(
	std::mutex lock;
	volatile int sink;
	static inline __attribute__((always_inline)) void update()
	{
		std::lock_guard<std::mutex> guard(lock);
		sink = 1;
	}
) "\n#line 500\n" SOURCE(
	namespace app { __attribute__((noipa)) void serve() { update(); } }
	int main() { lock.lock(); app::serve(); return sink; }
);
/* clang-format on */

/* Fills in the names of the first frame that has a function of the program's own. */
static size_t name_caller(const struct waiter *waiter, bool lines, struct frame *named)
{
	for (size_t i = 0; i < waiter->nr; i++) {
		size_t nr = user_frame_name(&waiter->frames[i], lines, named);

		if (!is_part_of_lock(&named[nr - 1]))
			return nr;
	}
	ck_abort_msg("every frame is internal");
}

START_TEST(the_caller_of_a_guard_is_the_programs_function)
{
	struct frame plain[MAX_SOURCE_LINES], named[MAX_SOURCE_LINES];
	AUTO_FREE char *path = NULL;
	struct waiter *waiter;
	size_t nr;

	waiter_compile(_i ? "g++ -g -O2" : "g++ -g -O0", guarded);
	path = realpath("waiter", NULL);
	waiter = waiter_start("", FUTEX_WAIT);
	ck_assert_uint_eq(name_caller(waiter, false, plain), 1);
	ck_assert_pstr_eq(plain->function, "app::serve");
	ck_assert_pstr_eq(plain->dso, path);
	ck_assert(plain->offset && plain->offset < 256 && plain->build_id && !plain->file);

	nr = name_caller(waiter, true, named);
	ck_assert_uint_ge(nr, 2);
	for (size_t i = 0; i < nr - 1; i++) {
		ck_assert(named[i].inlined && !named[i].offset && named[i].line);
		ck_assert_int_eq(is_part_of_lock(&named[i]), i < nr - 2);
	}
	ck_assert_pstr_eq(named[nr - 2].function, "update");
	ck_assert_pstr_eq(named[nr - 1].function, "app::serve");
	ck_assert(!named[nr - 1].inlined && named[nr - 1].offset == plain->offset);
	ck_assert(text_ends_with(named[nr - 1].file, "waiter.c") && named[nr - 1].line == 500);
	waiter_free(waiter);
}
END_TEST

static void assert_nowhere(struct user_frame raw, struct frame *named)
{
	ck_assert_uint_eq(user_frame_name(&raw, true, named), 1);
	ck_assert(!named->function && !named->dso && !named->offset && !named->build_id);
}

START_TEST(a_frame_without_a_name_keeps_nothing_of_the_last)
{
	AUTO_FREE char *path = must_format("/tmp/perf-%d.map", getpid());
	struct dsos *dsos = dsos_new();
	struct dso *missing = dsos_get(dsos, &(struct mapped_file){ .path = "/no/such" }), *jit;
	struct frame named[MAX_SOURCE_LINES];
	FILE *map = fopen(path, "wx");

	ck_assert(map && fputs("5000 10 first\n5010 10 second\n", map) >= 0 && fclose(map) == 0);
	jit = dsos_jit_map(dsos, getpid());
	user_frame_name(&(struct user_frame){ jit, 0x5010, true, MISSING_NONE }, false, named);
	ck_assert_int_eq(unlink(path), 0);
	ck_assert(text_compare(named->function, "first") == 0 && named->offset == 0x10);
	assert_nowhere((struct user_frame){ 0 }, named);

	user_frame_name(&(struct user_frame){ jit, 0x5010, false, MISSING_NONE }, false, named);
	ck_assert(text_compare(named->function, "second") == 0 && !named->offset);
	assert_nowhere((struct user_frame){ jit, 0x9000, true, MISSING_NONE }, named);

	ck_assert_uint_eq(
		user_frame_name(&(struct user_frame){ missing, 0x1234, true, MISSING_NONE }, true,
				named),
		1);
	ck_assert(!named->function && named->offset == 0x1234);
	ck_assert_str_eq(named->dso, "/no/such");
	dsos_free(dsos);
}
END_TEST

void add_user_stack_tests(TCase *tests)
{
	tcase_add_test(tests, knows_libraries_by_their_base_names);
	tcase_add_test(tests, knows_functions_by_name_and_language);
	tcase_add_test(tests, a_frame_without_a_name_keeps_nothing_of_the_last);
	if (WAITER_RUNS_HERE)
		tcase_add_loop_test(tests, the_caller_of_a_guard_is_the_programs_function, 0, 2);
}
