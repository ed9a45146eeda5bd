/* The waits that began before the run, which an iterator over all tasks finds as the run starts. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "util/arch/ports.h"
#include "util/live/drain/slots.h"
#include "util/live/kernel/symbols.h"
#include "util/live/kernel/wait_lists.h"
#include "util/live/sources/source.h"
#include "util/probe/features.h"

/* The copies of this many user stacks fit in the ring several times over. */
#define RECORDS_A_BATCH 32

struct sleeper {
	struct blocked_record record;
	uint64_t words[KERNEL_COPY_BYTES / sizeof(uint64_t)];
};

struct found {
	VEC(struct sleeper) in_kernel;
	size_t nr; /* with those that wait for user locks */
};

/* What it takes to describe kernel waits. Most runs find none, and then load none of it. */
struct inquiry {
	struct drain *drain;
	struct live_symbols own_symbols; /* if the run has none */
	const struct ksyms *ksyms;
	struct sleepers sleepers;
	struct peeker peeker;
	struct wait_lists lists;
};

static const char *problem(void)
{
	if (!arch_native()->name)
		return arch_lacks("it cannot find the threads that were blocked before a run",
				  NULL);
	return feature_has_function("bpf_iter_task") ?
		       NULL :
		       "the kernel has no BPF iterator over tasks: boot Linux 6.1 or later";
}

static void want_programs(struct probe *probe)
{
	probe_want(probe, "ls_find_symbol", PROGRAM_QUERY);
	if (probe->config.holders)
		probe_want(probe, "ls_send_owner", PROGRAM_QUERY);
	if (probe->config.causes)
		probe_want(probe, "ls_first_states", PROGRAM_FEED);
	probe_want(probe, "ls_blocked", PROGRAM_FEED);
	probe_want(probe, "ls_switch", PROGRAM_ENDS_WAITS);
}

/* Returns false at the end, with errno 0 unless that is an error. */
static bool read_exactly(int fd, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = (errno = 0, read(fd, (char *)bytes + done, size - done));

		/* The kernel takes a break after a million tasks with nothing to say. */
		if (got <= 0 && errno != EAGAIN && errno != EINTR)
			return false;
		done += (size_t)MAX(got, 0);
	}
	return true;
}

/* With 0 for `since`, it has the iterator find the owners of open waits instead. */
static enum status iterate(struct drain *drain, uint64_t since, struct found *found)
{
	struct sleeper sleeper;
	int fd, error;

	SHARED_STORE(drain->probe->control->since, since);
	fd = probe_iterate(drain->probe, "ls_blocked");
	while (fd >= 0 && read_exactly(fd, &sleeper.record, sizeof(sleeper.record)) &&
	       read_exactly(
		       fd, sleeper.words,
		       MIN(sleeper.record.nr_words * sizeof(uint64_t), sizeof(sleeper.words)))) {
		if (!since)
			slots_note_owner(drain->slots, &sleeper.record);
		else if (TYPE_BIT(sleeper.record.type) & TYPES_KERNEL)
			vec_push(&found->in_kernel, sleeper);
		if (++found->nr % RECORDS_A_BATCH == 0 && drain->ring)
			ring_read(drain->ring);
	}
	error = errno;
	if (fd >= 0)
		close(fd);
	return error ? fail_cannot("cannot list the threads that are waiting: %s",
				   strerror(error)) :
		       STATUS_OK;
}

static enum status find_first_states(struct drain *drain)
{
	int fd = probe_iterate(drain->probe, "ls_first_states"), error;
	char states[RECORDS_A_BATCH];

	while (fd >= 0 && read_exactly(fd, states, sizeof(states)))
		ring_read(drain->ring);
	error = errno;
	if (fd >= 0)
		close(fd);
	return error ? fail_cannot("cannot list what the threads are doing: %s", strerror(error)) :
		       STATUS_OK;
}

static bool is_wanted(const struct probe_config *config, const struct wait_key *key)
{
	bool listed = !config->nr_locks;

	for (uint32_t i = 0; i < config->nr_locks; i++)
		listed |= config->locks[i] == key->lock;
	return listed && key->type != LOCK_UNKNOWN && config->types & TYPE_BIT(key->type);
}

/* For a wait in one of the locks that have a tracepoint. */
static void find_lock(struct inquiry *inquiry, const struct sleeper *sleeper,
		      const struct sleeper_copy *copy, struct wait_key *key)
{
	struct probe *probe = inquiry->drain->probe;
	const struct probe_config *config = &probe->config;

	if (!(config->slot_words & KEY_WORDS_OF(lock)) && !config->nr_locks)
		return;
	if (!inquiry->peeker.btf && peek_open(&inquiry->peeker, probe))
		return;
	key->lock = wait_lists_lock(&inquiry->lists, key->type, sleeper->record.task, copy);
	if (!key->lock)
		return;
	if (probe_notes_origins(config))
		key->origin = probe_locate(probe, key->lock, 0).origin;
	if (config->slot_words & KEY_WORDS_OF(owner))
		probe_find_owner(probe, key->lock, key->type, &key->owner);
	if (config->holders && TYPE_BIT(key->type) & TYPES_OWNED &&
	    probe_run(probe, "ls_send_owner", key->lock, key->type))
		log_verbose(
			"cannot look at the holder of a lock that was waited for before the run");
}

static void describe(struct inquiry *inquiry, const struct sleeper *sleeper)
{
	const struct blocked_record *record = &sleeper->record;
	const struct sleeper_copy copy = { sleeper->words, record->nr_words, record->sp,
					   record->fp };
	struct drain *drain = inquiry->drain;
	const struct probe_config *config = &drain->probe->config;
	const struct slot *slot = &drain->probe->slots[record->slot];
	struct wait_key key = { .type = record->type,
				.lock = slot->lock,
				.origin = slot->key.origin };
	struct key_stacks stacks = { .origin = drain_stack(drain, key.origin.stack) };
	const struct raw_stack *stack = NULL;
	uint64_t frames[MAX_FRAMES];
	bool truncated;
	size_t nr = arch_native()->unwind_sleeper(&inquiry->sleepers, &copy, frames,
						  config->stack_depth ?: MAX_FRAMES, &truncated);

	if (key.type == LOCK_SLEEP || key.type == LOCK_UNKNOWN) {
		enum lock_type type = wait_lists_type(inquiry->ksyms, frames, nr);

		if (type != LOCK_UNKNOWN) {
			key.type = (uint16_t)type;
			find_lock(inquiry, sleeper, &copy, &key);
		}
	}
	if (nr && config->stack_depth)
		stack = store_stack(&drain->sinks.tally->store, frames, (uint32_t)nr, truncated);
	stacks.waiter = config->row_stacks ? stack : NULL;
	if (key.lock && key.origin.home != HOME_TYPE)
		stacks.origin = stack;
	slots_adopt(drain->slots, record, is_wanted(config, &key) ? &key : NULL, stacks);
}

/* Without symbols, a wait for a lock cannot be told from any other uninterruptible sleep. */
static void describe_all(struct drain *drain, const struct found *found)
{
	struct inquiry inquiry = { drain, .ksyms = drain->ksyms, .lists.peeker = &inquiry.peeker };

	if (!request_needs_symbols(drain->request) &&
	    !live_symbols_load(&(struct request){ .want_stacks = true }, &inquiry.own_symbols))
		inquiry.ksyms = inquiry.own_symbols.ksyms;
	inquiry.sleepers = (struct sleepers){ drain->probe, .ksyms = inquiry.ksyms };
	vec_for_each(sleeper, &found->in_kernel)
		describe(&inquiry, sleeper);
	wait_lists_free(&inquiry.lists);
	peek_close(&inquiry.peeker);
	sleepers_free(&inquiry.sleepers);
	live_symbols_free(&inquiry.own_symbols);
}

static enum status start(struct drain *drain, uint64_t now)
{
	struct probe *probe = drain->probe;
	struct found found = { 0 };
	enum status status;

	if (request_follows_command(drain->request))
		return STATUS_OK;
	status = probe_attach_one(probe, "ls_switch") ?: iterate(drain, now, &found);
	if (!status && probe->config.causes)
		status = find_first_states(drain);
	if (found.in_kernel.nr)
		describe_all(drain, &found);
	/* Then it has no wait to close, and a switch of tasks need cost nothing. */
	if (!found.nr && !probe_times_sleeps(&probe->config))
		probe_detach_one(probe, "ls_switch");
	vec_free(&found.in_kernel);
	return status;
}

static enum status cut(struct drain *drain)
{
	const struct probe_config *config = &drain->probe->config;

	if (!USES_SOURCE(*config, SOURCE_USER) || !request_finds_owners(drain->request))
		return STATUS_OK;
	return iterate(drain, 0, &(struct found){ 0 });
}

const struct wait_source blocked_source = {
	.check = "already-blocked",
	.works = "threads that were waiting before a run can be found",
	.problem = problem,
	.want_programs = want_programs,
	.start = start,
	.cut = cut,
};
