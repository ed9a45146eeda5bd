/*
 * The BPF object: opened, given its programs, loaded, then attached. Nothing is pinned, so the
 * kernel frees it all when lockstat exits, however that happens. probe.c is the only user of
 * libbpf's objects.
 */
#ifndef UTIL_PROBE_PROBE_H
#define UTIL_PROBE_PROBE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/abi/origin.h"
#include "bpf/abi/records.h"
#include "util/base/vec.h"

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

struct mapping {
	void *start;
	size_t size;
};

struct probe {
	struct bpf_object *object;
	VEC(struct program) programs; /* those that the run needs, in the order of attaching */
	struct probe_config config;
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
	struct ring_control *ring_control;
	char *ring;
	struct memory_layout *layout;
	struct location *location;
};

#define SHARED_LOAD(word)	  __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define SHARED_STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_SEQ_CST)

/* Sizes the tables. It needs no privileges and does not touch the kernel. */
enum status probe_open(const struct probe_config *config, struct probe **result);
/* Has a program loaded with the rest. It keeps the name. */
void probe_want(struct probe *probe, const char *name, enum program_role role);
/* If the kernel refuses, `explain` may return the reason. It can be NULL. */
enum status probe_load(struct probe *probe, const char *(*explain)(const struct probe_config *));
enum status probe_attach(struct probe *probe);
void probe_free(struct probe *probe);

/* A map's definition, and where its mapping goes if lockstat reads or writes it. */
struct probe_table {
	const char *name;
	size_t elements;
	void *mapped;
	size_t element_size; /* 0: as in the probe */
};

#define NR_TABLES 16

void probe_list_tables(struct probe *probe, struct probe_table tables[NR_TABLES]);

bool probe_has_ring(const struct probe_config *config);
/* Whether the run needs bpf/full.bpf.c: for a setting that extra() reads, or another source. */
bool probe_needs_extras(const struct probe_config *config);

/* How many elements `cpus` has. */
static inline uint32_t probe_nr_states(const struct probe *probe)
{
	return probe->config.nr_cpus * (probe->config.holders ? 2 : 1);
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
	return config->slot_mask && config->slot_words & KEY_WORDS_OF(origin);
}

/* The kernel memory that the tables take, from their definitions. */
size_t probe_memory(const struct probe *probe);

/* The directory can be closed afterwards. */
enum status probe_add_cgroup(struct probe *probe, uint32_t index, int directory);
/* How often the kernel has skipped a handler, because it was already running on that CPU. */
enum status probe_misses(const struct probe *probe, uint64_t *begins, uint64_t *ends);

/* Runs a query. Returns a negative errno, its own included. */
int probe_run(struct probe *probe, const char *name, uint64_t first, uint64_t second);
/* Returns a descriptor, or -1. Reading it to its end runs that iterator over every task. */
int probe_iterate(struct probe *probe, const char *name);

/* The address of PROBE_KNOWN_FUNCTION in the running kernel, even where kallsyms is hidden. */
#define PROBE_KNOWN_FUNCTION "do_no_restart_syscall"
enum status probe_known_function(uint64_t *address);

#endif
