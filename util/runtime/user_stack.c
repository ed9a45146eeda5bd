#include "util/runtime/user_stack.h"

#include <ctype.h>
#include <string.h>

/*
 * In these tables a final * stands for anything, and a final # for a digit and then anything. Any
 * other entry is a whole name, and also covers its members, template instances and clones.
 */
/* clang-format off */
static const char *const musl_files[] = { "ld-musl-*", "libc.musl-*", NULL };

static const char *const c_library_files[] = {
	"libc.so", "libc-#", "libpthread.so", "libpthread-#", "ld-linux*", "ld-#", "ld.so",
	"[vdso]", NULL
};

static const char *const runtime_files[] = {
	"libstdc++.so", "libc++.so", "libc++abi.so", "libgcc_s.so", "libgcc_s-#", NULL
};

/* How the C library shows in a static binary. Public names match after any underscores. */
static const char *const c_library_functions[] = {
	"pthread_mutex_*", "pthread_cond_*", "pthread_rwlock_*", "pthread_barrier_*",
	"pthread_join", "pthread_timedjoin_np", "pthread_clockjoin_np", "pthread_once",
	"pthread_create", "pthread_exit", "mtx_lock", "mtx_timedlock", "cnd_wait", "cnd_timedwait",
	"cnd_signal", "cnd_broadcast", "thrd_join", "call_once", "sem_wait", "sem_timedwait",
	"sem_clockwait", "do_futex_wait.constprop", "syscall", "start_thread", "clone", "clone3",
	"malloc", "calloc", "realloc", "free", "cfree", "memalign", "posix_memalign",
	"aligned_alloc", "malloc_trim", "malloc_consolidate", "sysmalloc", "sysmalloc_mmap",
	"arena_get2", "arena_get_retry", "get_free_list", "tcache_init", "munmap_chunk",
	"mmap", "mmap64", "munmap", "mremap", "mprotect", "madvise", "brk", "sbrk", "fork",
	"printf", "fprintf", "vprintf", "vfprintf", "printf_chk", "fprintf_chk", "vfprintf_chk",
	"buffered_vfprintf", "puts", "fputs", "putc", "fputc", "putchar", "getc", "fgetc",
	"getchar", "fgets", "getline", "getdelim", "fread", "fwrite", "fflush", "fopen", "fopen64",
	"fclose", "fseek", "ftell", "flockfile", "rand", "random", "localtime", "localtime_r",
	"gmtime", "gmtime_r", "mktime", "tzset", "syslog", "qsort", "qsort_r", "msort_with_tmp",
	"raise", "exit", NULL
};

/* Names that are reserved to the library, so that no program's can match. */
static const char *const c_library_internals[] = {
	"__pthread_*", "___pthread_*", "__lll_*", "__futex_*", "__condvar_*", "__new_sem_*",
	"___sem_*", "__nptl_*", "__libc_*", "__GI_*", "_IO_*", "_dl_*", "_int_malloc", "_int_free*",
	"_int_realloc", "_int_memalign", "_mid_memalign", "__malloc_*", "__vfprintf_*",
	"__tz_convert", "__vsyslog_internal", "__syscall_cancel*", "__internal_syscall_cancel",
	"__timedwait", "__timedwait_cp", "_start", NULL
};

/* These follow "std::", in C++ and then in Rust. */
static const char *const std_locks[] = {
	"mutex", "recursive_mutex", "timed_mutex", "recursive_timed_mutex", "shared_mutex",
	"shared_timed_mutex", "__timed_mutex_impl", "__shared_mutex_*", "__glibcxx_rwlock_*",
	"lock_guard", "unique_lock", "scoped_lock", "shared_lock", "lock", "__lock_first",
	"__detail::__lock_impl", "condition_variable", "condition_variable_any", "__condvar",
	"thread::join", "jthread::join", "jthread::~jthread", "call_once", "__call_once",
	"future", "shared_future", "__basic_future", "__future_base::_State_baseV2::wait*",
	"__future_base::_Async_state_commonV2", "__atomic_futex_unsigned*",
	"__assoc_sub_state", "__assoc_state", "__libcpp_mutex_*", "__libcpp_recursive_mutex_*",
	"__libcpp_condvar_*", "__libcpp_thread_join", "__libcpp_atomic_wait*", "_Sp_locker",
	"counting_semaphore", "__atomic_semaphore", "latch", "__atomic_wait*",
	"__detail::__platform_wait*", "__detail::__waiter*",

	"sys", "sys_common", "sync", "thread::park*", "thread::JoinHandle", "thread::JoinInner",
	NULL
};

static const char *const other_locks[] = {
	"__gthread_*", "__gnu_cxx::__mutex", "__gnu_cxx::__recursive_mutex",
	"__gnu_cxx::__scoped_lock", "operator new", "operator delete", "__cxa_guard_*",
	"parking_lot::*", "parking_lot_core::*", "lock_api::*",
	"runtime.futex*", "runtime.lock*", "runtime.notesleep", "runtime.notetsleep*",
	"runtime.semasleep", "sync.*", "internal/sync.*", NULL
};

static const char *const runtime_functions[] = {
	"std::*", "__gnu_cxx::*", "__cxxabiv1::*", "__cxa_*", "_Unwind_*",
	"execute_native_thread_routine", "core::*", "alloc::*", "__rust_*", "__rdl_*", "runtime.*",
	NULL
};
/* clang-format on */

static bool matches(const char *name, const char *pattern)
{
	for (; *pattern; pattern++, name++) {
		if (*pattern == '*')
			return true;
		if (*pattern == '#')
			return isdigit((unsigned char)*name);
		if (*pattern != *name)
			return false;
	}
	return !*name || strchr(".:<[(@ ", *name);
}

static bool is_listed(const char *name, const char *const *table)
{
	for (; name && *table; table++)
		if (**table == *name && matches(name, *table))
			return true;
	return false;
}

static const char *file_name(const struct frame *frame)
{
	return frame->dso ? basename(frame->dso) : NULL;
}

/* What follows the prefix, or NULL. */
static const char *after(const char *name, const char *prefix)
{
	size_t length = strlen(prefix);

	return name && strncmp(name, prefix, length) == 0 ? name + length : NULL;
}

/* Rust's "<&std::fs::File as std::io::Write>::write" belongs to the type that it starts with. */
static const char *owner_of(const char *function)
{
	if (!function || function[0] != '<')
		return function;
	function += strspn(function, "<&");
	function = after(function, "mut ") ?: function;
	return after(function, "dyn ") ?: function;
}

/* The rest of a name in std, without the namespace that versions a C++ library; or NULL. */
static const char *within_std(const char *name)
{
	static const char *const versions[] = { "__1::", "__2::", "__ndk1::", "_V2::" };

	name = after(name, "std::");
	array_for_each(version, versions)
		name = after(name, *version) ?: name;
	return name;
}

bool user_frame_is_musl(const struct frame *frame)
{
	const char *name = file_name(frame);

	/* glibc's always has a version after it. */
	return is_listed(name, musl_files) || (name && strcmp(name, "libc.so") == 0);
}

bool user_frame_is_c_library(const struct frame *frame)
{
	const char *name = frame->function;

	if (is_listed(file_name(frame), c_library_files) || user_frame_is_musl(frame))
		return true;
	/* A namespace may be called anything, "random" included. */
	if (!name || strpbrk(name, ":<"))
		return false;
	return is_listed(name, c_library_internals) ||
	       is_listed(name + strspn(name, "_"), c_library_functions);
}

bool user_frame_is_lock_internal(const struct frame *frame)
{
	const char *name = owner_of(frame->function);

	return user_frame_is_c_library(frame) || is_listed(within_std(name), std_locks) ||
	       is_listed(name, other_locks);
}

bool user_frame_is_runtime(const struct frame *frame)
{
	return is_listed(file_name(frame), runtime_files) ||
	       is_listed(owner_of(frame->function), runtime_functions) ||
	       user_frame_is_lock_internal(frame);
}

size_t user_frame_name(const struct user_frame *raw, bool lines,
		       struct frame named[MAX_SOURCE_LINES])
{
	struct source_line source[MAX_SOURCE_LINES];
	struct dso_symbol symbol = { 0 };
	struct frame frame;
	uint64_t address;
	size_t nr = 0;

	named[0] = (struct frame){ 0 };
	if (!raw->dso)
		return 1;
	if (dso_address_of_offset(raw->dso, raw->offset - raw->is_return, &address)) {
		symbol = dso_function_at(raw->dso, address);
		nr = lines ? dso_source_lines(raw->dso, address, source) : 0;
	}
	/* Any address outside the files is put down to the JIT, but only its map can confirm it. */
	if (!symbol.name && dso_is_jit_map(raw->dso))
		return 1;
	frame = (struct frame){
		.function = symbol.name,
		.dso = dso_path(raw->dso),
		.offset = symbol.name ? address + raw->is_return - symbol.address : raw->offset,
		.build_id = dso_build_id(raw->dso),
	};
	named[0] = frame;
	for (size_t i = 0; i < nr; i++) {
		named[i] = frame;
		named[i].file = source[i].file;
		named[i].line = source[i].line;
		if (i + 1 < nr) {
			named[i].function = source[i].function;
			named[i].offset = 0;
			named[i].inlined = true;
		}
	}
	return MAX(nr, 1);
}
