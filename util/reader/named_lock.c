#include "util/reader/named_lock.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>

#include "util/base/text.h"

/* How often one function waited for one user lock. */
struct lock_use {
	const char *function;
	uint64_t waits;
};

struct named_locks {
	const struct reader *reader;
	struct named_stacks *stacks;
	struct lock_names *kernel_names;
	struct set uses;	 /* by lock and function */
	struct set main_callers; /* the largest of each lock's uses */
};

static struct lock_use *use_in(struct set *uses, uint64_t hash)
{
	return set_intern(uses, hash, NULL, &(struct lock_use){ 0 }, sizeof(struct lock_use));
}

/* By the number of waits, which varies less from run to run than their time does. */
static void count_use(struct named_locks *locks, const struct raw_key *raw, uint64_t waits)
{
	const struct frame *caller =
		raw->user_lock ? named_stack_caller(waiter_stack(locks->stacks, raw)) : NULL;
	const char *function = caller ? caller->function : NULL;
	struct lock_use *use, *main;

	if (!function)
		return;
	use = use_in(&locks->uses, hash_number(raw->user_lock->id, (uintptr_t)function));
	main = use_in(&locks->main_callers, raw->user_lock->id);
	*use = (struct lock_use){ function, use->waits + waits };
	if (!main->function || use->waits > main->waits ||
	    (use->waits == main->waits && text_compare(function, main->function) < 0))
		*main = *use;
}

struct named_locks *named_locks_new(struct named_stacks *stacks, const struct tally *tally)
{
	struct named_locks *locks = must_alloc(1, sizeof(*locks));
	const struct reader *reader = stacks->reader;

	locks->reader = reader;
	locks->stacks = stacks;
	locks->kernel_names = reader->lock_names ?: lock_names_new(reader->ksyms, NULL);
	vec_for_each(raw, &tally->in_order)
		count_use(locks, &(*raw)->key, (*raw)->figures.contended);
	vec_for_each(wait, &tally->blocked)
		count_use(locks, &wait->key, 0);
	return locks;
}

void named_locks_free(struct named_locks *locks)
{
	set_free(&locks->main_callers, free);
	set_free(&locks->uses, free);
	if (!locks->reader->lock_names)
		lock_names_free(locks->kernel_names);
	free(locks);
}

static const char *main_caller(const struct named_locks *locks, const struct raw_lock *lock)
{
	const struct lock_use *main = set_find(&locks->main_callers, lock->id, NULL, NULL);

	return main && !lock->place.dso ? main->function : NULL;
}

/* Each of these names is the same in the next run. Returns whether the lock has one. */
static bool format_user_lock(char *out, size_t size, const struct named_locks *locks,
			     const struct raw_key *raw)
{
	const struct raw_lock *lock = raw->user_lock;
	struct dso *dso = lock->place.dso;
	struct dso_symbol symbol =
		dso ? dso_variable_at(dso, lock->place.at) : (struct dso_symbol){ 0 };
	const char *caller = main_caller(locks, lock);

	if (raw->type == LOCK_FILE) {
		snprintf(out, size, "%s", lock->object_size ? lock->object : "");
		return lock->object_size;
	}
	if (dso)
		frame_format_name(
			out, size,
			&(struct frame){ .function = symbol.name ?: basename(dso_path(dso)),
					 .offset = lock->place.at - symbol.address });
	else if (caller)
		snprintf(out, size, "%s@%s",
			 raw->type == LOCK_SYSV ? "sysv" :
			 lock->shared		? "shared" :
						  "heap",
			 caller);
	return dso || caller;
}

static struct lock_name kernel_lock_name(const struct named_locks *locks, const struct raw_key *raw)
{
	const struct raw_origin *origin = raw->origin ?: &(struct raw_origin){ 0 };
	struct lock_evidence evidence = {
		.address = raw->lock,
		.type = raw->type,
		.home = origin->home,
		.offset = (uint32_t)origin->offset,
		.frames = origin->stack ? origin->stack->frames : NULL,
		.nr_frames = origin->stack ? origin->stack->nr : 0,
	};

	return lock_names_find(locks->kernel_names, &evidence);
}

bool lock_format(char *out, size_t size, const struct named_locks *locks, const struct raw_key *raw)
{
	const char *name = raw->user_lock ? NULL : kernel_lock_name(locks, raw).text;

	if (name)
		snprintf(out, size, "%s", name);
	else if (!raw->user_lock || !format_user_lock(out, size, locks, raw))
		snprintf(out, size, "0x%" PRIx64, lock_address(raw));
	return !name_is_address(out);
}

void lock_qualify(const struct named_locks *locks, const struct raw_key *raw, struct entry *entry)
{
	if (raw->user_lock)
		entry->derived = raw->type != LOCK_FILE && main_caller(locks, raw->user_lock);
	else
		entry->candidates =
			pool_string(locks->stacks->pool, kernel_lock_name(locks, raw).candidates);
}

static char *end_of_socket(const struct socket_ends *ends, int end)
{
	char address[INET6_ADDRSTRLEN];

	if (!inet_ntop(ends->family, ends->addresses[end], address, sizeof(address)))
		return must_strdup("?");
	return must_format(ends->family == AF_INET6 ? "[%s]:%u" : "%s:%u", address,
			   ends->ports[end]);
}

/* As in "tcp 10.0.0.1:80 -> 10.0.0.2:41000". */
static char *socket_text(const struct socket_ends *ends)
{
	const char *protocol = ends->protocol == IPPROTO_TCP ? "tcp" :
			       ends->protocol == IPPROTO_UDP ? "udp" :
							       "ip";
	AUTO_FREE char *local = NULL, *remote = NULL;

	if (ends->family == AF_UNIX)
		return must_strdup("unix");
	if (ends->family != AF_INET && ends->family != AF_INET6)
		return must_format("family %u", ends->family);
	local = end_of_socket(ends, 0);
	remote = ends->ports[1] ? end_of_socket(ends, 1) : NULL;
	return must_format("%s %s%s%s", protocol, local, remote ? " -> " : "", remote ?: "");
}

const char *lock_object(const struct named_locks *locks, const struct raw_key *raw)
{
	const struct raw_stack *words =
		raw->type == LOCK_SOCKET && raw->origin ? raw->origin->stack : NULL;
	AUTO_FREE char *text = NULL;
	struct socket_ends ends;

	if (raw->user_lock && raw->user_lock->object_size)
		return pool_string(locks->stacks->pool, raw->user_lock->object);
	if (!words || words->nr * sizeof(*words->frames) != sizeof(ends))
		return NULL;
	memcpy(&ends, words->frames, sizeof(ends));
	text = socket_text(&ends);
	return pool_string(locks->stacks->pool, text);
}

/* A source can apply -L only by address. Waits that lost their lock may well have matched. */
bool lock_is_wanted(const struct named_locks *locks, const struct raw_key *raw)
{
	const struct strings *wanted = &locks->reader->filters->locks;
	char made[FRAME_NAME_MAX], printed[FRAME_NAME_MAX];
	struct filtered_lock lock = { .address = lock_address(raw) };

	if (!wanted->nr || raw->overflow || (!raw->user_lock && !locks->reader->filters_locks))
		return true;
	if (lock_format(made, sizeof(made), locks, raw)) {
		text_escape(printed, sizeof(printed), made);
		lock.name = printed;
	}
	if (!raw->user_lock)
		lock.cache = kernel_lock_name(locks, raw).cache;
	vec_for_each(item, wanted)
		if (filter_is_lock(*item, &lock))
			return true;
	return false;
}
