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
	"_start", "__restore_rt", "_L_lock_#", "_L_unlock_#", "_L_cond_lock_#", "_L_robust_*", "_L_timedlock_#",

	/* musl's */
	"__timedwait", "__timedwait_cp", "__syscall_cp*", "__syscall#", "__futex4*", "__futexwait",
	"sccp", "__wait", "__wake", "__lock", "__unlock", "__lockfile", "__unlockfile", "__tl_*",
	"__vm_wait", "__private_cond_signal", "libc_start_main_stage2", "_start_c", NULL
};

/* In musl these have helpers with ordinary names, and they call nothing of the program's. */
static const char *const c_lock_functions[] = {
	"pthread_mutex_timedlock", "pthread_cond_timedwait", "pthread_cond_broadcast",
	"pthread_cond_signal", "pthread_barrier_wait", NULL
};

static const char *const runtime_functions[] = {
	"std::*", "__gnu_cxx::*", "__cxxabiv1::*", "__cxa_*", "_Unwind_*",
	"execute_native_thread_routine", "__rust_*", "__rdl_*", NULL
};

/* A program in any other language is free to use these names, so they hold for Rust alone. */
static const char *const rust_runtime[] = { "core::*", "alloc::*", "__rustc::*", NULL };

/* The first part of the path of each package of Go's standard library. */
static const char *const go_packages[] = {
	"archive", "bufio", "bytes", "cmp", "compress", "container", "context", "crypto", "database",
	"debug", "embed", "encoding", "errors", "expvar", "flag", "fmt", "go", "hash", "html",
	"image", "index", "internal", "io", "iter", "log", "maps", "math", "mime", "net", "os",
	"path", "plugin", "reflect", "regexp", "runtime", "slices", "sort", "strconv", "strings",
	"sync", "syscall", "testing", "text", "time", "unicode", "unique", "vendor", "weak", NULL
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

bool code_is_interpreter(const char *function, const char *path)
{
	static const char *const files[] = { "python#", "libpython#", "ruby*", "libruby*",
					     "perl*",	"libperl*",   NULL };

	return strcmp(function, "Interpreter") == 0 || (path && is_listed(basename(path), files));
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
	if (!name || frame->language || strpbrk(name, ":<"))
		return false;
	return is_listed(name, c_library_internals) ||
	       is_listed(name + strspn(name, "_"), c_library_functions);
}

bool user_frame_is_c_lock_function(const struct frame *frame)
{
	return frame->function && !frame->language &&
	       is_listed(frame->function + strspn(frame->function, "_"), c_lock_functions);
}

/* A module's path starts with a domain, as "go.uber.org/zap" does, so a dot comes before a slash.
 */
static bool is_in_go_library(const char *name)
{
	size_t length = strcspn(name, "./");

	if (after(name, "golang.org/x/sys/"))
		return true;
	if (name[length] == '.' && name[strcspn(name, "/[(")] == '/')
		return false;
	for (const char *const *package = go_packages; *package; package++)
		if (strlen(*package) == length && strncmp(name, *package, length) == 0)
			return true;
	return false;
}

bool user_frame_is_runtime(const struct frame *frame)
{
	if (frame->language == LANGUAGE_GO && frame->function)
		return is_in_go_library(frame->function);
	return is_listed(file_name(frame), runtime_files) ||
	       (frame->language == LANGUAGE_RUST &&
		is_listed(owner_of(frame->function), rust_runtime)) ||
	       is_listed(owner_of(frame->function), runtime_functions) ||
	       user_frame_is_c_library(frame);
}

static size_t look_up(struct dso *dso, uint64_t address, bool lines, struct dso_symbol *symbol,
		      struct source_line source[MAX_SOURCE_LINES])
{
	*symbol = dso_function_at(dso, address);
	return lines ? dso_source_lines(dso, address, source) : 0;
}

size_t user_code_name(struct dso *dso, uint64_t address, bool is_return, bool lines,
		      struct frame named[MAX_SOURCE_LINES])
{
	struct source_line source[MAX_SOURCE_LINES];
	struct dso_symbol symbol;
	size_t nr = look_up(dso, address, lines, &symbol, source);
	struct frame frame;

	if ((!symbol.name || (lines && !nr)) && dso_fetch_debug_file(dso))
		nr = look_up(dso, address, lines, &symbol, source);
	frame = (struct frame){
		.function = symbol.name,
		.dso = dso_path(dso),
		.offset = symbol.name ? address + is_return - symbol.address : 0,
		.address = dso_is_jit_map(dso) ? 0 : address,
		.build_id = dso_build_id(dso),
		.language = symbol.language,
		.missing = !symbol.name ? dso_why_no_name(dso) :
			   lines	? dso_why_no_lines(dso, address, nr) :
					  MISSING_NONE,
	};
	named[0] = frame;
	for (size_t i = 0; i < nr; i++) {
		named[i] = frame;
		named[i].file = source[i].file;
		named[i].line = source[i].line;
		if (i + 1 < nr) {
			named[i].function = source[i].function;
			named[i].language = source[i].language;
			named[i].missing = MISSING_NONE;
			named[i].offset = 0;
			named[i].inlined = true;
		}
	}
	return MAX(nr, 1);
}

size_t user_frame_name(const struct user_frame *raw, bool lines,
		       struct frame named[MAX_SOURCE_LINES])
{
	uint64_t address;
	size_t nr = 1;

	if (!raw->dso) {
		named[0] = (struct frame){ .missing = raw->dead_end };
		return 1;
	}
	if (dso_address_of_offset(raw->dso, raw->offset - raw->is_return, &address))
		nr = user_code_name(raw->dso, address, raw->is_return, lines, named);
	else
		named[0] = (struct frame){ .dso = dso_path(raw->dso),
					   .build_id = dso_build_id(raw->dso),
					   .missing = dso_problem(raw->dso) ?: MISSING_SYMBOL };
	if (named[nr - 1].function)
		return nr;
	named[nr - 1].offset = raw->offset;
	/* Any address outside the files is put down to the JIT, but only its map can confirm it. */
	if (dso_is_jit_map(raw->dso))
		named[0] = (struct frame){ .missing = MISSING_JIT_MAP };
	/* A JIT may also keep its code in a file that is only memory. */
	else if (named->missing == MISSING_DAMAGED && after(named->dso, "/memfd:"))
		named->missing = MISSING_JIT_MAP;
	return nr;
}
