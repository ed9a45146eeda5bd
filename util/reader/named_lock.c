#include "util/reader/named_lock.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <string.h>

#include "util/base/text.h"
#include "util/reader/takers.h"

struct named_locks {
	const struct reader *reader;
	struct named_stacks *stacks;
	struct lock_names *kernel_names;
	struct takers takers;
};

static struct lock_evidence evidence_of(const struct named_locks *locks, const struct raw_key *raw)
{
	const struct raw_origin *origin = raw->origin ?: &(struct raw_origin){ 0 };
	bool from_perf = locks->reader->starts_in_lock;
	const struct raw_stack *stack = from_perf ? raw->kernel_stack : origin->stack;

	return (struct lock_evidence){
		.address = raw->lock,
		.type = raw->type,
		.home = origin->home,
		.offset = (uint32_t)origin->offset,
		.frames = stack ? stack->frames : NULL,
		.nr_frames = stack ? stack->nr : 0,
		.starts_in_lock = from_perf,
	};
}

static const struct frame *user_taker(struct named_locks *locks, const struct overlap *overlap,
				      size_t side)
{
	return waiter_stack(locks->stacks,
			    &(struct raw_key){ .user_stack = overlap->stacks[side],
					       .type = (uint16_t)overlap->types[side] })
		->taker;
}

/* The function that chose a kernel lock with no name, interned; or NULL. */
static const struct frame *kernel_taker(struct named_locks *locks, const struct raw_key *raw)
{
	struct lock_evidence evidence = evidence_of(locks, raw);
	const char *function = raw->lock ? lock_names_taker(locks->kernel_names, &evidence) : NULL;

	return function ? pool_frame(locks->stacks->pool,
				     &(struct frame){ function, .kernel = true }) :
			  NULL;
}

/* Any other kernel memory may be freed and used again, so each wait there is named by itself. */
static bool is_kernel_global(const struct named_locks *locks, const struct raw_key *raw)
{
	return !raw->user_lock && ksyms_is_near_image(locks->reader->ksyms, raw->lock);
}

static void add_use(struct named_locks *locks, const struct raw_key *raw, uint64_t waits)
{
	const struct raw_lock *lock = raw->user_lock;
	const struct frame *taker = NULL;

	if (is_kernel_global(locks, raw))
		taker = kernel_taker(locks, raw);
	else if (lock && !lock->place.dso && !lock->object_is_name)
		taker = waiter_stack(locks->stacks, raw)->taker;
	if (taker)
		takers_add(&locks->takers, lock ? lock->id : raw->lock, taker, waits,
			   !lock || !lock_may_be_replaced(lock));
}

struct named_locks *named_locks_new(struct named_stacks *stacks, const struct tally *tally)
{
	struct named_locks *locks = must_alloc(1, sizeof(*locks));
	const struct reader *reader = stacks->reader;
	const struct raw_long_waits *list;
	const struct overlap *overlap;

	locks->reader = reader;
	locks->stacks = stacks;
	locks->kernel_names = reader->lock_names ?: lock_names_new(reader->ksyms, NULL);
	vec_for_each(raw, &tally->in_order)
		add_use(locks, &(*raw)->key, (*raw)->figures.contended);
	vec_for_each(wait, &tally->blocked)
		add_use(locks, &wait->key, 0);
	set_for_each(list, &tally->longest.lists)
		vec_for_each(wait, list)
			add_use(locks, &wait->key, 0);
	vec_for_each(waiter, &tally->taping.waiters)
		add_use(locks, &(*waiter)->key, (*waiter)->sums.waits);
	set_for_each(overlap, &tally->overlaps.found)
		takers_join(&locks->takers, overlap->lock->id, user_taker(locks, overlap, 0),
			    user_taker(locks, overlap, 1));
	return locks;
}

void named_locks_free(struct named_locks *locks)
{
	takers_free(&locks->takers);
	if (!locks->reader->lock_names)
		lock_names_free(locks->kernel_names);
	free(locks);
}

struct lock_label lock_label_of_variable(struct dso *dso, uint64_t address)
{
	struct dso_symbol symbol = dso_variable_at(dso, address);

	if (!symbol.name && dso_fetch_debug_file(dso))
		symbol = dso_variable_at(dso, address);
	if (symbol.name)
		return (struct lock_label){ .place = { symbol.name,
						       .offset = address - symbol.address } };
	return (struct lock_label){ .place = { .dso = dso_path(dso),
					       .address = address,
					       .build_id = dso_build_id(dso),
					       .missing = dso_why_no_name(dso) } };
}

/* Each of these names is the same in the next run. */
static struct lock_label user_lock_label(struct named_locks *locks, const struct raw_key *raw)
{
	const struct raw_lock *lock = raw->user_lock;
	const struct named_stack *stack = waiter_stack(locks->stacks, raw);
	const struct frame *taker, *caller = named_stack_caller(stack);

	if (raw->type == LOCK_USER_SLEEP && !lock->object_size && stack->taker)
		return (struct lock_label){ .memory = "polled", .place = *stack->taker };
	if (lock->object_is_name)
		return (struct lock_label){ .text = lock->object_size ? lock->object : NULL };
	if (lock->place.dso)
		return lock_label_of_variable(lock->place.dso, lock->place.at);
	taker = takers_main(&locks->takers, lock->id, stack->taker);
	if (!taker)
		return (struct lock_label){ .place.missing =
						    caller ? caller->missing : stack->missing };
	return (struct lock_label){ .memory = raw->type == LOCK_SYSV ? "sysv" :
					      lock->shared	     ? "shared" :
								       "heap",
				    .place = *taker };
}

static struct lock_label kernel_lock_label(struct named_locks *locks, const struct raw_key *raw)
{
	struct lock_evidence evidence = evidence_of(locks, raw);
	struct lock_name name = lock_names_find(locks->kernel_names, &evidence);
	struct lock_label label = { .text = name.text,
				    .candidates = name.candidates,
				    .cache = name.cache };
	bool is_global = is_kernel_global(locks, raw);
	const struct frame *taker;

	/* An unsure sleep has no lock to name. */
	if (name.text || !(raw->lock || raw->origin))
		return label;
	taker = is_global ? takers_main(&locks->takers, raw->lock, NULL) : kernel_taker(locks, raw);
	if (taker)
		return (struct lock_label){ .memory = is_global ? "global" : "heap",
					    .place = *taker };
	label.place.missing = is_global || ksyms_empty(locks->reader->ksyms) ?
				      MISSING_KERNEL_SYMBOL :
				      MISSING_LOCK_TYPE;
	return label;
}

struct lock_label lock_label_of(struct named_locks *locks, const struct raw_key *raw)
{
	struct lock_label label =
		(raw->user_lock ? user_lock_label : kernel_lock_label)(locks, raw);

	label.address = lock_address(raw);
	return label;
}

bool lock_format(char *out, size_t size, const struct lock_label *label)
{
	const struct frame *place = &label->place;
	struct frame base = { place->function, .offset = label->memory ? 0 : place->offset };
	size_t used = label->memory ? (size_t)snprintf(out, size, "%s@", label->memory) : 0;

	if (!place->function && place->dso)
		base = (struct frame){ basename(place->dso), .offset = place->address };
	if (label->text)
		snprintf(out, size, "%s", label->text);
	else if (base.function)
		frame_format_name(out + used, size - used, &base);
	else
		snprintf(out, size, "0x%" PRIx64, label->address);
	return !name_is_address(out);
}

void lock_qualify(struct stack_pool *pool, const struct lock_label *label, struct entry *entry)
{
	entry->derived = label->memory;
	entry->candidates = pool_string(pool, label->candidates);
	entry->lock_place = label->place.missing && !label->place.function ?
				    pool_frame(pool, &label->place) :
				    NULL;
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
bool lock_is_wanted(struct named_locks *locks, const struct raw_key *raw)
{
	const struct strings *wanted = &locks->reader->filters->locks;
	char made[FRAME_NAME_MAX], printed[FRAME_NAME_MAX];
	struct filtered_lock lock = { .address = lock_address(raw) };
	struct lock_label label;

	if (!wanted->nr || raw->overflow || (!raw->user_lock && !locks->reader->filters_locks))
		return true;
	label = lock_label_of(locks, raw);
	if (lock_format(made, sizeof(made), &label)) {
		text_escape(printed, sizeof(printed), made);
		lock.name = printed;
	}
	lock.cache = label.cache;
	vec_for_each(item, wanted)
		if (filter_is_lock(*item, &lock))
			return true;
	return false;
}
