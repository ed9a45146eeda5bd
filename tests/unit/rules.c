/* What the rules make of a stack, and the forms of a name that they match and that text shows. */
#include "tests/unit/support.h"

#include "util/base/text.h"
#include "util/profile/plain_name.h"
#include "util/runtime/judge.h"

/* A stack is its functions with " < " between. Each may have " in FILE", and "?" has no name. */
struct example {
	enum lock_type type;
	enum language language;
	const char *stack;
	const char *verdict; /* a lock's kind, "idle", "unsure" or "none" */
	const char *caller;
};

static void assert_judged(const struct rules *rules, const struct example *example)
{
	static const char *const actions[] = { [RULE_IDLE] = "idle", [RULE_UNSURE] = "unsure" };
	AUTO_FREE char *text = must_strdup(example->stack);
	struct judge judge = { .rules = rules };
	struct judged_frames frames = { 0 };
	struct ruling ruling;

	for (char *name = text, *next, *file; name; name = next) {
		if ((next = strstr(name, " < ")))
			next = (char *)memset(next, 0, 1) + strlen(" < ");
		if ((file = strstr(name, " in ")))
			file = (char *)memset(file, 0, 1) + strlen(" in ");
		vec_push(&frames,
			 (struct judged_frame){
				 .frame = { *name == '?' ? NULL : name + (*name == '!'),
					    file ?: "/bin/app",
					    .language =
						    strpbrk(name, ":.") && !(file &&
									     strstr(file, ".map")) ?
							    example->language :
							    LANGUAGE_UNKNOWN },
				 .is_interrupted = *name == '!' });
	}
	ruling = judge_stack(&judge, &frames, example->type);
	ck_assert_msg(!text_compare(ruling.rule ?
					    ruling.rule->kind ?: actions[ruling.rule->action] :
					    "none",
				    example->verdict),
		      "not %s: %s", example->verdict, example->stack);
	if (example->caller)
		ck_assert_pstr_eq(frames.items[ruling.caller].frame.function, example->caller);
	vec_free(&frames);
	judge_free(&judge);
}

#define JVM " in /jdk/libjvm.so < "
#define JIT " in /tmp/perf-1.map"
#define AQS \
	"int java.util.concurrent.locks.AbstractQueuedSynchronizer.acquire(int, boolean)" JIT " < "

/* clang-format off */
static const struct example builtin_examples[] = {
	{ LOCK_FUTEX, LANGUAGE_RUST, "syscall < <std::sys::sync::mutex::futex::Mutex>::lock_contended < app::f", "rust-mutex", "app::f" },
	{ LOCK_FUTEX, LANGUAGE_CXX, "syscall < std::sys::sync::mutex::futex::Mutex::lock_contended", "none", "std::sys::sync::mutex::futex::Mutex::lock_contended" },
	{ LOCK_FUTEX, LANGUAGE_RUST, "std::sys::unix::locks::futex::Mutex::lock_contended < std::sys::unix::locks::futex::Condvar::wait < app::f", "rust-mutex", "app::f" },
	{ LOCK_FUTEX, LANGUAGE_RUST, "std::sys::unix::locks::futex::Condvar::wait < app::f", "unsure", "app::f" },
	{ LOCK_FUTEX, LANGUAGE_RUST, "std::thread::park < std::sync::once::Once::call_inner < app::f", "rust-once", "app::f" },
	{ LOCK_FUTEX, LANGUAGE_RUST, "std::thread::park < app::setup < std::sync::once::Once::call_inner < app::f", "unsure", "app::setup" },
	{ LOCK_FUTEX, LANGUAGE_RUST, "std::sync::Condvar::wait < tokio::runtime::park::Inner::park < tokio::runtime::park::CachedParkThread::block_on", "idle", NULL },
	{ LOCK_FUTEX, LANGUAGE_RUST, "std::sync::Condvar::wait < tokio::runtime::park::CachedParkThread::block_on", "unsure", NULL },
	{ LOCK_FUTEX, LANGUAGE_RUST, "syscall < app::f < tokio::runtime::scheduler::Context::park_timeout", "none", "app::f" },
	{ LOCK_FUTEX, LANGUAGE_RUST, "std::thread::park < std::thread::scoped::scope", "idle", NULL },
	{ LOCK_FUTEX, LANGUAGE_RUST, "std::sync::Condvar::wait < std::thread::scoped::scope", "unsure", NULL },
	{ LOCK_FUTEX, LANGUAGE_CXX, "gomp_team_barrier_wait_end < f", "idle", NULL },
	{ LOCK_FUTEX, LANGUAGE_CXX, "syscall < task < gomp_barrier_handle_tasks < gomp_team_barrier_wait_end", "none", "task" },
	{ LOCK_FUTEX, LANGUAGE_GO, "runtime.futex.abi0 < runtime.futexsleep < runtime.notesleep < runtime.stopm", "idle", NULL },
	{ LOCK_FUTEX, LANGUAGE_GO, "runtime.futexsleep < runtime.semasleep < runtime.lock2 < runtime.stopm", "go-runtime", "runtime.stopm" },
	{ LOCK_FUTEX, LANGUAGE_CXX, "AbslInternalPerThreadSemWait_lts < absl::lts::Mutex::Block < absl::lts::Mutex::LockSlowLoop < absl::lts::Mutex::Await < f", "unsure", "f" },
	{ LOCK_CONDVAR, LANGUAGE_CXX, "pthread_cond_wait < ? in /usr/bin/python3.11 < f in /usr/bin/python3.11", "python-gil", "f" },
	{ LOCK_CONDVAR, LANGUAGE_CXX, "pthread_cond_wait < g in /lib/_module.so < f in /usr/bin/python3.11", "none", "g" },
	{ LOCK_CONDVAR, LANGUAGE_CXX, "Parker::park" JVM "Unsafe_Park" JVM AQS "void Shop.f(java.util.concurrent.locks.Lock)" JIT, "java-lock", "void Shop.f(java.util.concurrent.locks.Lock)" },
	{ LOCK_CONDVAR, LANGUAGE_CXX, "Parker::park" JVM "Unsafe_Park" JVM AQS "Interpreter" JIT, "unsure", "Interpreter" },
	{ LOCK_CONDVAR, LANGUAGE_CXX, "ObjectMonitor::EnterI" JVM "ObjectMonitor::wait" JVM "f", "java-monitor", "f" },
	{ LOCK_CONDVAR, LANGUAGE_CXX, "?" JVM "?" JVM "f", "none", NULL },
	{ LOCK_USER_SLEEP, LANGUAGE_CXX, "? in /lib/libsqlite3.so.0 < sqlite3_sleep in /lib/libsqlite3.so.0 < f", "idle", NULL },
	{ LOCK_USER_SLEEP, LANGUAGE_CXX, "usleep in /lib/libc.so.6 < my_function < sqlite3_step in /lib/libsqlite3.so.0", "none", "my_function" },
	{ LOCK_LIBC, LANGUAGE_CXX, "__lll_lock_wait_private < malloc < _IO_file_doallocate < fprintf < f", "malloc-arena", "f" },
	{ LOCK_LIBC, LANGUAGE_CXX, "__lll_lock_wait_private < localtime_r < f", "none", "f" },
	{ LOCK_PTHREAD_MUTEX, LANGUAGE_CXX, "pthread_mutex_lock < IOThreadMain", "idle", "IOThreadMain" },
	{ LOCK_PTHREAD_MUTEX, LANGUAGE_CXX, "pthread_mutex_lock < writeToClient < IOThreadMain", "none", "writeToClient" },
	{ LOCK_PTHREAD_MUTEX, LANGUAGE_CXX, "pthread_mutex_lock < rocksdb::ThreadPoolImpl::Impl::BGThread", "none", NULL },
	{ LOCK_USER_SEMAPHORE, LANGUAGE_CXX, "sem_wait < ? < LWLockAcquire < f", "postgres-lwlock", "f" },
	{ LOCK_USER_SEMAPHORE, LANGUAGE_CXX, "sem_wait < handler < !f < LWLockAcquire < g", "none", "handler" },
};
/* clang-format on */

START_TEST(the_builtin_rules_judge_each_stack)
{
	assert_judged(builtin_rules_for_tests(), &builtin_examples[_i]);
}
END_TEST

START_TEST(a_file_overrides_them_and_its_digest_ignores_comments)
{
	char text[] = "idle LWLockAcquire\nlock mine file=/opt/*/lib*.so depth=direct\n";
	char same[] =
		"# Ours.\n idle   LWLockAcquire\nlock mine file=/opt/*/lib*.so depth=direct # too";
	struct rules rules = { 0 }, other = { 0 };

	ck_assert_int_eq(rules_load(&rules, &(struct rule_sources){ 0 }, &(struct strings){ 0 }),
			 STATUS_OK);
	other.digest = rules.digest;
	ck_assert_int_eq(rules_parse(&rules, "it", text, strlen(text)), STATUS_OK);
	ck_assert_uint_ne(rules.digest, other.digest);
	ck_assert_int_eq(rules_parse(&other, "it", same, strlen(same)), STATUS_OK);
	ck_assert_uint_eq(rules.digest, other.digest);
	assert_judged(&rules, &(struct example){ LOCK_USER_SEMAPHORE, 0,
						 "sem_wait < LWLockAcquire < f", "idle", NULL });
	assert_judged(&rules, &(struct example){ LOCK_FUTEX, 0,
						 "? in /opt/a/libx.so < g in /opt/a/libx.so < f",
						 "mine", "f" });
	assert_judged(&rules,
		      &(struct example){ LOCK_FUTEX, 0, "g in /lib/libx.so < f", "none", "g" });
	rules_free(&rules);
	rules_free(&other);
}
END_TEST

START_TEST(plain_names)
{
	static const char *const pairs[][2] = {
		{ "std::__1::unique_lock<std::__1::mutex>::lock", "std::unique_lock::lock" },
		{ "<shop::Gate<T> as shop::Lock>::enter", "shop::Gate::enter" },
		{ "<&mut a::B<fn() -> c::D>>::f::<u8>", "a::B::f" },
		{ "void shop.Gate.enter(int)", "shop.Gate.enter" },
		{ "gate_enter.constprop.0", "gate_enter" },
		{ "A<int>::operator<<", "A::operator<<" },
		{ "A<B<int> >::operator->", "A::operator->" },
		{ "sync.(*Mutex).Lock", "sync.(*Mutex).Lock" },
		{ "(anonymous namespace)::f", "(anonymous namespace)::f" },
		{ "<", "" },
		{ "", "" },
	};

	array_for_each(pair, pairs)
		assert_made_text(name_plain((*pair)[0]), (*pair)[1]);
}
END_TEST

START_TEST(a_name_gives_up_its_arguments_then_its_scopes_then_its_middle)
{
	const char *name = "shop::Table<std::pair<int, long> >::find_or_insert+0x1c";

	assert_made_text(name_fitted(name, 55), name);
	assert_made_text(name_fitted(name, 54), "shop::Table<>::find_or_insert+0x1c");
	assert_made_text(name_fitted(name, 33), "...Table<>::find_or_insert+0x1c");
	assert_made_text(name_fitted(name, 30), "...find_or_insert+0x1c");
	assert_made_text(name_fitted(name, 16), "find...sert+0x1c");
	assert_made_text(name_fitted("<shop::Gate<T> as shop::Lock>::enter", 20),
			 "shop::Gate<>::enter");
	assert_made_text(name_fitted("void org.shop.Gate.enter(int)+0x8", 20), "...Gate.enter+0x8");
	assert_made_text(name_fitted("a::\xc3\xa9\xc3\xa9\xc3\xa9\xc3\xa9\xc3\xa9\xc3\xa9", 5),
			 "\xc3\xa9...\xc3\xa9");
	assert_made_text(name_fitted("a_long_function_in_plain_c+0x1c", 10),
			 "a_long_function_in_plain_c+0x1c");
}
END_TEST

void add_rules_tests(TCase *tests)
{
	tcase_add_loop_test(tests, the_builtin_rules_judge_each_stack, 0,
			    ARRAY_SIZE(builtin_examples));
	tcase_add_test(tests, a_file_overrides_them_and_its_digest_ignores_comments);
	tcase_add_test(tests, plain_names);
	tcase_add_test(tests, a_name_gives_up_its_arguments_then_its_scopes_then_its_middle);
}
