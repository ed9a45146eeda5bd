/*
 * The BPF object: opened, given its programs, loaded, then attached. Nothing is pinned, so the
 * kernel frees it all when lockstat exits, however that happens. Only probe.c and delayer.c
 * use libbpf's objects.
 */
#ifndef UTIL_PROBE_PROBE_H
#define UTIL_PROBE_PROBE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/abi/origin.h"
#include "bpf/abi/records.h"
#include "util/base/clock.h"
#include "util/base/vec.h"
#include "util/probe/twins.h"

/* What a program does. The kernel's count of the times that it skipped one is read by this. */
enum program_role {
	PROGRAM_QUERY, /* lockstat runs it, and it is never attached */
	PROGRAM_FEED,
	PROGRAM_BEGINS_WAITS,
	PROGRAM_ENDS_WAITS,
};

struct program {
	const char *name;
	enum program_role role;
	struct bpf_program *loaded;
	struct bpf_link *link;
};

/* A feed that is attached twice: see bpf/feeds/twins.bpf.h. */
struct twin_programs {
	const char *first, *second; /* their names, or NULL if the run does without the feed */
	struct twins counts;
};

struct mapping {
	void *start;
	size_t size;
};

struct probe {
	struct bpf_object *object;
	VEC(struct program) programs; /* those that the run needs, in the order of attaching */
	struct probe_config config;
	struct twin_programs feeds[NR_FEEDS];
	uint64_t feed_skips;
	VEC(struct mapping) mappings;

	/* The probe's tables, mapped by probe_load(). Handlers change them at any time. */
	struct probe_control *control;
	struct cpu_state *cpus;
	struct slot *slots;
	void *rows;
	__u64 *row_index;
	void *stacks;
	__u64 *stack_index;
	struct step_table *steps;
	struct code_range *ranges;
	__u64 *tasks;
	struct sleep_line *sleeps;
	struct sleep_sum *sleep_sums;
	struct recipe_book *recipes;
	struct ring_control *ring_control;
	char *ring;
	struct memory_layout *layout;
	struct location *location;
};

/*
 * lockstat often stores one word and then loads another, such as a generation and then the
 * seqcounts of the handlers. A load that only acquires could pass that store, as arm64's ldapr
 * does.
 */
#define SHARED_LOAD(word)	  __atomic_load_n(&(word), __ATOMIC_SEQ_CST)
#define SHARED_STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_SEQ_CST)

/* Sizes the tables. It needs no privileges and does not touch the kernel. */
enum status probe_open(const struct probe_config *config, struct probe **result);
/* Has a program loaded with the rest. It keeps the name. */
void probe_want(struct probe *probe, const char *name, enum program_role role);
void probe_want_twins(struct probe *probe, enum feed feed, const char *first, const char *second);
/* If the kernel refuses, `explain` may return the reason. It can be NULL. */
enum status probe_load(struct probe *probe, const char *(*explain)(const struct probe_config *));
enum status probe_attach(struct probe *probe);
/* For one program. Attaching one that is attached does nothing. */
enum status probe_attach_one(struct probe *probe, const char *name);
void probe_detach_one(struct probe *probe, const char *name);
void probe_free(struct probe *probe);

/* A map's definition, and where its mapping goes if lockstat reads or writes it. */
struct probe_table {
	const char *name;
	size_t elements;
	void *mapped;
	size_t element_size; /* 0: as in the probe */
};

#define NR_TABLES 22

void probe_list_tables(struct probe *probe, struct probe_table tables[NR_TABLES]);

/* Tells each struct cpu_state which cache of rows is its own. */
void probe_number_caches(struct probe *probe);

static inline bool probe_sees_user_code(const struct probe_config *config)
{
	return USES_SOURCE(*config, SOURCE_USER) || config->user_stacks;
}

static inline bool probe_times_sleeps(const struct probe_config *config)
{
	return USES_SOURCE(*config, SOURCE_USER) || USES_SOURCE(*config, SOURCE_SLEEPS);
}

static inline bool probe_sends_releases(const struct probe_config *config)
{
	return config->holders || config->hand_offs;
}

/* How many elements `sleeps` has. */
static inline size_t probe_sleep_lines(const struct probe_config *config)
{
	if (!probe_times_sleeps(config) && !USES_SOURCE(*config, SOURCE_BLOCKED))
		return 0;
	return (size_t)(config->slot_mask | (MIN_SLEEP_LINES - 1)) + 1;
}

/* The time by the handlers' clock, which no time namespace moves. */
static inline uint64_t probe_now(const struct probe *probe)
{
	return clock_now() - probe->control->clock_offset;
}

bool probe_has_ring(const struct probe_config *config);
/* Whether the run needs bpf/full.bpf.c: for a setting that extra() reads, or for user locks. */
bool probe_needs_extras(const struct probe_config *config);

/* How many elements `cpus` has. */
static inline uint32_t probe_nr_states(const struct probe *probe)
{
	return CPU_STATE(probe->config, probe->config.holders ? NR_HANDLERS : HANDLERS_OF_RELEASES,
			 0);
}

static inline size_t probe_stack_size(const struct probe_config *config)
{
	return sizeof(struct stack_record) + config->stack_depth * sizeof(uint64_t);
}

static inline size_t probe_row_size(const struct probe_config *config)
{
	size_t words = 32 - (size_t)__builtin_clz(config->key_words | 1);

	return (offsetof(struct row, key) + words * 8 + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
}

static inline bool probe_notes_origins(const struct probe_config *config)
{
	return USES_SOURCE(*config, SOURCE_CONTENTION) && config->slot_words & KEY_WORDS_OF(origin);
}

/* The kernel memory that the tables take, from their definitions. */
size_t probe_memory(const struct probe *probe);

/* The directory can be closed afterwards. */
enum status probe_add_cgroup(struct probe *probe, uint32_t index, int directory);
/* How often the kernel has skipped a handler, because it was already running on that CPU. */
enum status probe_misses(const struct probe *probe, uint64_t *begins, uint64_t *ends);

/* How many events in all both a feed and its twin have been skipped for. */
uint64_t probe_feed_skips(struct probe *probe);

/* Runs a query. Returns a negative errno, its own included. */
int probe_run(struct probe *probe, const char *name, uint64_t first, uint64_t second);
/* Returns a descriptor, or -1. Reading it to its end runs that iterator over every task. */
int probe_iterate(struct probe *probe, const char *name);

/* The address of PROBE_KNOWN_FUNCTION in the running kernel, even where kallsyms is hidden. */
#define PROBE_KNOWN_FUNCTION "do_no_restart_syscall"
enum status probe_known_function(uint64_t *address);

#endif
