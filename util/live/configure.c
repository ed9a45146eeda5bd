#include "util/live/configure.h"

#include <bpf/libbpf.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "util/arch/ports.h"
#include "util/base/file.h"
#include "util/live/kernel/landmarks.h"
#include "util/live/sources/source.h"
#include "util/probe/features.h"
#include "util/probe/tables.h"

/* Every thread that is idle on a futex takes one too. */
#define MIN_USER_SLOTS 65536
/* Room for the tracer's frames and the lock's, which come before those that are kept. */
#define INTERNAL_FRAMES 12
/* A sleep's caller can lie deeper than those, under the scheduler and the code of its queue. */
#define FRAMES_FOR_CALLER 8
/* The rows of all caches together, which lockstat looks through whenever it collects them. */
#define ALL_CACHED_ROWS	 32768
#define MIN_CACHED_ROWS	 64
#define MAX_CACHED_ROWS	 1024
#define ENTRIES_TO_CACHE 16
/* One shortcut in this many is checked against the unwinder in every run. */
#define AUDIT_INTERVAL 1024

/* One thread unwinds the samples of all CPUs, so with more of those, each takes fewer. */
#define SAMPLE_PERIOD_A_CPU    250000
#define SHORTEST_SAMPLE_PERIOD 900000

struct ranges {
	VEC_MEMBERS(struct code_range);
};

static uint32_t power_of_two_from(size_t least)
{
	uint32_t power = 1;

	while (power < least)
		power *= 2;
	return power;
}

static uint32_t key_words(const struct keys *keys)
{
	uint32_t used = KEY_WORDS_OF(type) | KEY_WORDS_OF(stack);

	for (size_t i = 0; i < keys->nr; i++)
		used |= all_keys[keys->items[i]].words;
	return used;
}

static uint32_t stack_depth(size_t kept)
{
	long depth = (long)kept + INTERNAL_FRAMES, limit;

	if (file_read_number("/proc/sys/kernel/perf_event_max_stack", &limit))
		depth = MIN(depth, MAX(limit, 1));
	return (uint32_t)depth;
}

static uint32_t kernel_stack_depth(const struct request *request)
{
	if (!request_needs_kernel_stacks(request))
		return 0;
	return stack_depth(request_needs_only_callers(request) ?
				   MIN(request->max_stack, FRAMES_FOR_CALLER) :
				   request->max_stack);
}

/* An eviction costs as much as the rest of a wait, so a cache is as large as the machine allows. */
static uint16_t cache_mask(const struct probe_config *config)
{
	uint32_t room =
		MIN(ALL_CACHED_ROWS / NR_CACHES(*config), config->max_entries / ENTRIES_TO_CACHE);
	uint32_t rows = MIN_CACHED_ROWS;

	while (rows < MAX_CACHED_ROWS && 2 * rows <= room)
		rows *= 2;
	return (uint16_t)(rows - 1);
}

static enum status too_many(const char *option, size_t limit)
{
	return fail_usage("too many values for %s: it takes up to %zu", option, limit);
}

static enum status configure_scope(const struct request *request, struct probe_config *config)
{
	const struct scope *scope = &request->scope;

	config->task_scope = request_follows_command(request) || scope->children ?
				     SCOPE_DESCENDANTS :
			     scope->pids.nr ? SCOPE_PROCESSES :
			     scope->tids.nr ? SCOPE_THREADS :
					      SCOPE_ALL_TASKS;
	vec_for_each(cpu, &scope->cpus)
		if (*cpu >= config->nr_cpus)
			return fail_usage("no CPU %" PRIu64 ": -C takes 0 to %u on this machine",
					  *cpu, config->nr_cpus - 1);
	if (scope->comms.nr > MAX_COMM_FILTERS)
		return too_many("--comm", MAX_COMM_FILTERS);
	scope_make_test(scope, &config->scope, config->comms);
	if (scope->cgroups.nr > MAX_CGROUP_FILTERS)
		return too_many("-G", MAX_CGROUP_FILTERS);
	config->nr_cgroups = (uint32_t)scope->cgroups.nr;
	return STATUS_OK;
}

/* A command has no waits from before the run, but its user locks' owners take the same iterator. */
static uint32_t choose_sources(const struct request *request)
{
	uint32_t sources = sources_of_types(request_types(request));

	if (arch_native()->name && (!request_follows_command(request) ||
				    (sources >> SOURCE_USER & 1 && request_finds_owners(request))))
		sources |= 1U << SOURCE_BLOCKED;
	return sources;
}

enum status configure_tables(const struct request *request, uint32_t nr_cpus,
			     struct probe_config *config)
{
	size_t min_slots = request->locks == LOCKS_KERNEL ? MIN_SLOTS : MIN_USER_SLOTS;

	*config = (struct probe_config){
		.nr_cpus = nr_cpus,
		.slot_mask = power_of_two_from(MAX(request->max_entries / 2 + 1, min_slots)) - 1,
		.index_mask = power_of_two_from(request->max_entries * 3 / 2 + 1) - 1,
		.max_entries = (uint32_t)request->max_entries,
		.key_words = key_words(&request->keys),
		.stack_depth = kernel_stack_depth(request),
		.short_stacks = !request_needs_kernel_stacks(request) ||
				request_needs_only_callers(request),
		.row_stacks = request_needs_kernel_stacks(request),
		.audit_mask = request->self_check ? 0 : AUDIT_INTERVAL - 1,
		.types = filters_types(&request->filters),
		.sources = choose_sources(request),
		.user_stacks = request_needs_user_frames(request),
		.spares_spinners = request->spares_spinners,
		.holders = request_blames(request),
		.held_types = request_blames(request) ? TYPES_HELD : 0,
		.causes = request_needs_causes(request),
		.singles = !request->tape.room	 ? SINGLES_NONE :
			   request->tape.trigger ? SINGLES_LONG :
						   SINGLES_ALL,
		.places = request_names_waits(request) || (keys_have(&request->keys, KEY_CAUSE) &&
							   keys_have(&request->keys, KEY_HOLDER)),
		.sample_period = MAX(nr_cpus * SAMPLE_PERIOD_A_CPU, SHORTEST_SAMPLE_PERIOD),
		.intervals = request->interval != 0,
		.min_wait = request->filters.min_wait,
		.page_shift = (uint16_t)__builtin_ctz((unsigned int)getpagesize()),
	};
	config->cache_mask = cache_mask(config);
	config->carries =
		config->intervals || request->time_step || USES_SOURCE(*config, SOURCE_BLOCKED);
	if (probe_sees_user_code(config))
		config->key_words |= KEY_WORDS_OF(user);
	/* The reader applies -L to user locks. */
	if (USES_SOURCE(*config, SOURCE_USER) && request->filters.locks.nr)
		config->key_words |= LOCK_WORDS;
	config->slot_words = config->key_words;
	/* For saying who blocks whom. */
	if (request_lists_blocked(request) || request_names_waits(request))
		config->slot_words |= key_words(&blocked_keys);
	if (request->tape.room)
		config->slot_words |= all_keys[KEY_PROCESS].words;
	if (config->holders)
		config->slot_words |= KEY_WORDS_OF(lock) | KEY_WORDS_OF(thread) |
				      KEY_WORDS_OF(process.ns_id) | KEY_WORDS_OF(owner);
	config->user_locks =
		USES_SOURCE(*config, SOURCE_USER) && config->slot_words & KEY_WORDS_OF(lock);
	config->hand_offs = config->user_locks && (config->key_words & KEY_WORDS_OF(lock) ||
						   request_names_waits(request));
	for (uint32_t flags = 0; flags < LOCK_FLAG_VALUES; flags++)
		config->type_of_flags[flags] = (uint8_t)lock_type_of_flags(flags);
	return configure_scope(request, config);
}

/* The probe knows only addresses. If any item is another kind of name, the reader applies -L. */
static enum status resolve_locks(const struct request *request, const struct ksyms *ksyms,
				 struct probe_config *config)
{
	struct numbers addresses = { 0 };
	enum status status = STATUS_OK;
	bool by_name = false;

	vec_for_each(item, &request->filters.locks)
		by_name |= !request_resolve_lock(*item, ksyms, &addresses);
	if (by_name || (config->user_locks && addresses.nr)) {
		config->key_words |= LOCK_WORDS;
		config->slot_words |= LOCK_WORDS;
		config->lock_instances = addresses.nr != 0;
	} else if (addresses.nr > MAX_LOCK_FILTERS) {
		status = too_many("-L", MAX_LOCK_FILTERS);
	} else {
		vec_for_each(address, &addresses)
			config->locks[config->nr_locks++] = *address;
	}
	vec_free(&addresses);
	return status;
}

static void configure_origins(const struct keys *keys, struct probe_config *config)
{
	config->lock_instances |=
		keys_have(keys, KEY_ADDR) || keys_have(keys, KEY_OWNER) || config->holders;
	if (probe_notes_origins(config) && !config->stack_depth)
		config->stack_depth = stack_depth(0);
}

/*
 * The probe keeps a wait if any frame that it captured is in these ranges. The reader then judges
 * by the frames that are shown, which are some of those.
 */
static enum status resolve_functions(const struct filters *filters, const struct ksyms *ksyms,
				     struct ranges *ranges)
{
	AUTO_FREE bool *matched = must_alloc(filters->functions.nr, sizeof(*matched));

	if (!filters->functions.nr)
		return STATUS_OK;
	vec_for_each(symbol, &ksyms->symbols) {
		bool wanted = false;

		for (size_t i = 0; i < filters->functions.nr; i++)
			if (strstr(symbol->name, filters->functions.items[i]) &&
			    ksyms_function_at(ksyms, symbol->start) == symbol)
				wanted = matched[i] = true;
		if (wanted)
			vec_push(ranges, (struct code_range){ symbol->start, symbol->end });
	}
	for (size_t i = 0; i < filters->functions.nr; i++) {
		const char *text = filters->functions.items[i];

		/* A list may name what one function is called in several kernels. */
		if (!ranges->nr)
			return fail_usage(
				"no kernel function has '%s' in its name: give -S a name from a -v report",
				text);
		if (!matched[i])
			log_warning("no kernel function has '%s' in its name", text);
	}
	return STATUS_OK;
}

static enum status fill_tables(struct probe *probe, const struct scope *scope,
			       const struct ranges *ranges, const struct cgroups *cgroups)
{
	enum status status = STATUS_OK;

	for (size_t i = 0; i < ranges->nr; i++)
		probe->ranges[i] = ranges->items[i];
	vec_for_each(pid, &scope->pids)
		tables_mark_task(probe, (uint32_t)*pid);
	vec_for_each(tid, &scope->tids)
		tables_mark_task(probe, (uint32_t)*tid);
	for (uint32_t i = 0; i < scope->cgroups.nr && !status; i++) {
		int directory = -1;

		status = cgroups_open(cgroups, scope->cgroups.items[i], &directory);
		if (!status) {
			status = probe_add_cgroup(probe, i, directory);
			close(directory);
		}
	}
	return status;
}

static void want_programs(struct probe *probe)
{
	const struct probe_config *config = &probe->config;
	bool mappings = probe_sees_user_code(config);

	if (probe_notes_origins(config) || config->user_stacks)
		probe_want(probe, "ls_locate", PROGRAM_QUERY);
	if (config->slot_words & KEY_WORDS_OF(owner))
		probe_want(probe, "ls_find_owner", PROGRAM_QUERY);
	if (mappings || config->task_scope != SCOPE_ALL_TASKS)
		probe_want_twins(probe, FEED_NEW_TASK, "ls_new_task", "ls_new_task_twin");
	if (mappings || config->task_scope == SCOPE_DESCENDANTS)
		probe_want_twins(probe, FEED_EXEC, "ls_exec", "ls_exec_twin");
	if (mappings) {
		probe_want(probe, "ls_exit", PROGRAM_FEED);
		probe_want_twins(probe, FEED_MAPPING, "ls_mapping", "ls_mapping_twin");
	}
	for_each_source(id, *config)
		all_sources[id]->want_programs(probe);
	if (config->holders)
		probe_want(probe, "ls_waking", PROGRAM_FEED);
	if (config->causes) {
		probe_want(probe, "ls_state_waking", PROGRAM_FEED);
		probe_want(probe, "ls_state_switch", PROGRAM_FEED);
	}
	if (config->places || (config->holders && USES_SOURCE(*config, SOURCE_CONTENTION)))
		probe_want(probe, "ls_sample", PROGRAM_FEED);
}

enum status configure_probe(const struct request *request, struct live_symbols *symbols,
			    const struct cgroups *cgroups, struct probe **probe)
{
	const struct ksyms *ksyms = symbols->ksyms;
	int nr_cpus = libbpf_num_possible_cpus();
	struct ranges ranges = { 0 };
	struct probe_config config;
	enum status status;

	if (nr_cpus <= 0 || nr_cpus > MAX_CPUS)
		return fail_cannot(
			"cannot count the CPUs in /sys/devices/system/cpu/possible: mount sysfs");
	if ((request_sees_user_code(request) || request_blames(request)) && !arch_native()->name)
		return fail_cannot(
			"%s",
			arch_lacks(
				"it cannot trace user locks, user stacks, holders or causes",
				"use 'lockstat contention' without -u, --user-stacks, --longest, --timeline and those keys"));
	status = configure_tables(request, (uint32_t)nr_cpus, &config);
	if (request->filters.locks.nr || request->filters.functions.nr)
		status = status ?: live_symbols_wait(request, symbols);
	status = status ?: resolve_locks(request, ksyms, &config);
	if (!status)
		configure_origins(&request->keys, &config);
	/* User frames have no names in the kernel, so with any the reader applies -S alone. */
	if (!request_sees_user_code(request))
		status = status ?: resolve_functions(&request->filters, ksyms, &ranges);
	config.nr_ranges = (uint32_t)ranges.nr;
	if (config.holders && request_types(request) & TYPE_BIT(LOCK_SPINLOCK) &&
	    feature_has_contended_release())
		config.held_types |= TYPE_BIT(LOCK_SPINLOCK);
	config.reads_in_place = !status && config.stack_depth && feature_reads_in_place();
	status = status ?: probe_open(&config, probe);
	if (!status)
		want_programs(*probe);
	status = status ?: probe_load(*probe, sources_problem);
	status = status ?: live_symbols_wait(request, symbols);
	if (!status && config.user_stacks)
		status = feature_interrupts(*probe);
	if (!status && probe_sleep_lines(&config))
		landmarks_find(*probe, ksyms);
	status = status ?: fill_tables(*probe, &request->scope, &ranges, cgroups);
	vec_free(&ranges);
	return status;
}
