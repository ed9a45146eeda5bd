#include "util/runtime/futex_kind.h"

#include <linux/futex.h>
#include <string.h>

#include "util/arch/ports.h"
#include "util/base/set.h"
#include "util/base/text.h"
#include "util/runtime/user_stack.h"

/* How much of an API function is searched for jumps, and of one that it jumps to. */
#define MAX_API_SIZE  4096
#define MAX_STUB_SIZE 64
/* A real library has some fifty. */
#define MAX_FUNCTIONS 1024

/* Where the futex words are in glibc's pthread_rwlock_t, besides the count of readers at 0. */
#define RWLOCK_PHASE_WORD   8
#define RWLOCK_WRITERS_WORD 12
#define RWLOCK_WORD_MAX	    3 /* those two hold two flags, and the count is above them */

/* Which of a musl mutex's words is its futex. */
#define MUSL_MUTEX_WORD 4
/* The release of glibc 2 that brought today's condvars and rwlocks. */
#define GLIBC_NEW_LOCKS 25

enum layout {
	GLIBC,
	OLD_GLIBC,
	MUSL,
};

static const struct {
	const char *name;
	enum lock_type type;
} api[] = {
	{ "pthread_mutex_lock", LOCK_PTHREAD_MUTEX },
	{ "pthread_mutex_timedlock", LOCK_PTHREAD_MUTEX },
	{ "pthread_mutex_clocklock", LOCK_PTHREAD_MUTEX },
	{ "mtx_lock", LOCK_PTHREAD_MUTEX },
	{ "mtx_timedlock", LOCK_PTHREAD_MUTEX },
	{ "pthread_rwlock_rdlock", LOCK_PTHREAD_READ },
	{ "pthread_rwlock_timedrdlock", LOCK_PTHREAD_READ },
	{ "pthread_rwlock_clockrdlock", LOCK_PTHREAD_READ },
	{ "pthread_rwlock_wrlock", LOCK_PTHREAD_WRITE },
	{ "pthread_rwlock_timedwrlock", LOCK_PTHREAD_WRITE },
	{ "pthread_rwlock_clockwrlock", LOCK_PTHREAD_WRITE },
	{ "pthread_cond_wait", LOCK_CONDVAR },
	{ "pthread_cond_timedwait", LOCK_CONDVAR },
	{ "pthread_cond_clockwait", LOCK_CONDVAR },
	{ "cnd_wait", LOCK_CONDVAR },
	{ "cnd_timedwait", LOCK_CONDVAR },
	{ "sem_wait", LOCK_USER_SEMAPHORE },
	{ "sem_timedwait", LOCK_USER_SEMAPHORE },
	{ "sem_clockwait", LOCK_USER_SEMAPHORE },
	{ "pthread_barrier_wait", LOCK_BARRIER },
	{ "pthread_join", LOCK_JOIN },
	{ "pthread_timedjoin_np", LOCK_JOIN },
	{ "pthread_clockjoin_np", LOCK_JOIN },
	{ "thrd_join", LOCK_JOIN },
	/* The library's own locks are contention even under a join, which frees a stack. */
	{ "__lll_lock_wait_private", LOCK_LIBC },
	{ "syscall", LOCK_FUTEX },
};

/* An API function, or one that does its work. LOCK_UNKNOWN if it works for several kinds. */
struct function {
	uint64_t start;
	enum lock_type type;
	bool is_api;
};

struct library {
	VEC(struct function) functions;
	enum layout layout; /* as far as its symbols show */
};

/* What a frame says about the wait below it. */
struct site {
	struct place place;  /* first, for place_matches() */
	enum lock_type type; /* LOCK_UNKNOWN outside the functions above */
	bool in_c_library;
	bool in_lock_function;
	enum layout layout;
};

static void free_library(void *item)
{
	struct library *library = item;

	vec_free(&library->functions);
	free(library);
}

void futex_kinds_free(struct futex_kinds *kinds)
{
	set_free(&kinds->libraries, free_library);
	set_free(&kinds->sites, free);
}

static struct function *function_at(const struct library *library, uint64_t start)
{
	vec_for_each(function, &library->functions)
		if (function->start == start)
			return function;
	return NULL;
}

static void add_function(struct library *library, struct function function)
{
	struct function *known = function_at(library, function.start);

	if (known && !known->is_api && known->type != function.type)
		known->type = LOCK_UNKNOWN;
	if (!known && function.start && library->functions.nr < MAX_FUNCTIONS)
		vec_push(&library->functions, function);
}

/* A static program shows its C library only by such names. */
static void note_layout(struct library *library, const char *name)
{
	if (strcmp(name, "__timedwait_cp") == 0)
		library->layout = MUSL;
	else if (text_starts_with(name, "_L_lock_") || strcmp(name, "__condvar_cleanup1") == 0)
		library->layout = OLD_GLIBC;
}

static void add_if_api(struct dso_symbol symbol, void *library)
{
	size_t length = strcspn(symbol.name, "@");

	note_layout(library, symbol.name);
	array_for_each(entry, api)
		if (strncmp(symbol.name, entry->name, length) == 0 && !entry->name[length])
			add_function(library,
				     (struct function){ symbol.address, entry->type, true });
}

/* A tail call leaves no frame of the API function, and its target has no name in .dynsym. */
static void add_jump_targets(struct library *library, struct dso *dso, struct function from)
{
	size_t size = from.is_api ? MAX_API_SIZE : MAX_STUB_SIZE;
	const struct arch *arch = arch_of_elf(dso_machine(dso));
	struct instruction next;
	uint8_t code[MAX_API_SIZE];

	if (!arch || (!from.is_api && dso_function_start(dso, from.start + size) == from.start))
		return;
	while (size && !dso_read(dso, from.start, code, size))
		size /= 2;
	for (size_t at = 0; at < size; at += next.size) {
		uint64_t target;

		next = arch->decode(code + at, size - at);
		if (!next.size ||
		    (next.is_jump && dso_function_start(dso, from.start + at) != from.start))
			return;
		target = from.start + at + (uint64_t)next.distance;
		if (next.is_jump && dso_function_start(dso, target) == target)
			add_function(library, (struct function){ target, from.type, false });
	}
}

static const struct library *library_of(struct futex_kinds *kinds, struct dso *dso)
{
	struct library *library;

	if (!set_claim(&kinds->libraries, hash_number(0, (uintptr_t)dso_contents(dso)), library))
		return library;
	dso_for_each_function(dso, add_if_api, library);
	/* The list grows as it is read, which follows a chain of stubs to its end. */
	for (size_t i = 0; i < library->functions.nr; i++)
		add_jump_targets(library, dso, library->functions.items[i]);
	return library;
}

void futex_kinds_study(struct dso *dso, void *kinds)
{
	library_of(kinds, dso);
}

/* Until 2.34 the threads had a library of their own, with the release in its name. */
static enum layout layout_of(const struct frame *frame, const struct library *library)
{
	static const char prefix[] = "libpthread-2.";
	const char *name = basename(frame->dso);

	if (user_frame_is_musl(frame))
		return MUSL;
	return text_starts_with(name, prefix) &&
			       strtoul(name + strlen(prefix), NULL, 10) < GLIBC_NEW_LOCKS ?
		       OLD_GLIBC :
		       library->layout;
}

static void describe_site(struct futex_kinds *kinds, struct site *site)
{
	struct dso *dso = site->place.dso;
	struct frame frame = { .dso = dso_path(dso) };
	const struct function *function = NULL;
	uint64_t address;

	/* Generated code is never the C library, so its map need not be read yet. */
	if (dso_is_jit_map(dso))
		return;
	if (dso_address_of_offset(dso, site->place.at, &address)) {
		struct dso_symbol symbol = dso_function_at(dso, address);

		function = function_at(library_of(kinds, dso), dso_function_start(dso, address));
		frame.function = symbol.name;
		frame.language = symbol.language;
	}
	site->type = function ? function->type : LOCK_UNKNOWN;
	site->in_c_library = function || user_frame_is_c_library(&frame);
	site->in_lock_function = user_frame_is_c_lock_function(&frame);
	site->layout = layout_of(&frame, library_of(kinds, dso));
}

static const struct site *site_of(struct futex_kinds *kinds, const struct user_frame *frame)
{
	struct place place = { frame->dso, frame->offset - frame->is_return };
	uint64_t hash = place_hash(place);
	struct site *site = set_find(&kinds->sites, hash, place_matches, &place);

	if (site)
		return site;
	site = must_alloc(1, sizeof(*site));
	site->place = place;
	if (place.dso)
		describe_site(kinds, site);
	set_add(&kinds->sites, hash, site);
	return site;
}

/* Both structs are 8-aligned, and the two words that each sleeps on share those eight bytes. */
static uint64_t condvar_or_barrier(const struct futex_call *call)
{
	return call->address & ~UINT64_C(7);
}

static uint64_t rwlock_start(const struct futex_call *call)
{
	if (call->address % 8)
		return call->address - RWLOCK_WRITERS_WORD;
	return call->value <= RWLOCK_WORD_MAX ? call->address - RWLOCK_PHASE_WORD : call->address;
}

/* Before 2.33, an untimed condvar wait is a plain wait on 0, which no locked mutex holds. */
static bool is_taking_mutex_back(const struct futex_call *call)
{
	return call->command != FUTEX_WAIT_BITSET && (call->command != FUTEX_WAIT || call->value);
}

static struct futex_kind glibc_kind(enum lock_type type, const struct futex_call *call)
{
	if (type == LOCK_CONDVAR && is_taking_mutex_back(call))
		return (struct futex_kind){ LOCK_PTHREAD_MUTEX, call->address };
	if (type == LOCK_CONDVAR || type == LOCK_BARRIER)
		return (struct futex_kind){ type, condvar_or_barrier(call) };
	if (type == LOCK_PTHREAD_READ || type == LOCK_PTHREAD_WRITE)
		return (struct futex_kind){ type, rwlock_start(call) };
	return (struct futex_kind){ type, call->address };
}

/*
 * The API function itself sleeps on a counter, which can hold any value. Further in is a plain
 * lock: a condvar's mutex, or the one that an rwlock starts with.
 */
static struct futex_kind old_glibc_kind(enum lock_type type, const struct futex_call *call,
					bool is_innermost)
{
	uint64_t word = !is_innermost		   ? 0 :
			type == LOCK_PTHREAD_READ  ? RWLOCK_PHASE_WORD :
			type == LOCK_PTHREAD_WRITE ? RWLOCK_WRITERS_WORD :
						     0;

	if (type == LOCK_CONDVAR && !is_innermost)
		return (struct futex_kind){ LOCK_PTHREAD_MUTEX, call->address };
	if (type == LOCK_CONDVAR || type == LOCK_BARRIER)
		return (struct futex_kind){ type, condvar_or_barrier(call) };
	return (struct futex_kind){ type, call->address - word };
}

static struct futex_kind kind_in(const struct site *site, const struct futex_call *call,
				 bool is_innermost)
{
	if (site->layout == GLIBC)
		return glibc_kind(site->type, call);
	if (site->layout == OLD_GLIBC)
		return old_glibc_kind(site->type, call, is_innermost);
	/* musl takes a condvar's mutex back through pthread_mutex_lock, which has its own type. */
	return (struct futex_kind){
		site->type, call->address - (site->type == LOCK_PTHREAD_MUTEX ? MUSL_MUTEX_WORD : 0)
	};
}

struct futex_kind futex_kind_of(struct futex_kinds *kinds, const struct futex_call *call,
				const struct user_frame *frames, size_t nr)
{
	for (size_t i = 0; i < nr; i++) {
		const struct site *site = site_of(kinds, &frames[i]);
		bool is_library =
			site->in_c_library || (i + 1 < nr && frames[i + 1].is_return &&
					       site_of(kinds, &frames[i + 1])->in_lock_function);

		/* What a signal interrupted has nothing to do with its handler's wait. */
		if (!is_library || (i && !frames[i].is_return))
			return (struct futex_kind){ i ? LOCK_LIBC : LOCK_FUTEX, call->address };
		if (site->type != LOCK_UNKNOWN)
			return kind_in(site, call, !i);
	}
	/* The stack ends inside the C library, perhaps short of an API function. */
	return (struct futex_kind){ LOCK_FUTEX, call->address };
}
