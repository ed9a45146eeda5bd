/*
 * The BPF object: opened, loaded, then attached, and the only user of the skeletons. Nothing is
 * pinned, so the kernel frees it all when lockstat exits, however that happens.
 */
#ifndef UTIL_LIVE_PROBE_H
#define UTIL_LIVE_PROBE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "bpf/origin_data.h"
#include "bpf/user_data.h"
#include "util/base/vec.h"

struct bpf_link;
struct bpf_object;

/* The probe's programs, in the order of attaching. */
enum program {
	PROGRAM_SET_UP,
	PROGRAM_PEEK,
	PROGRAM_LOCATE,
	PROGRAM_FIND_OWNER,
	FIRST_HANDLER,
	PROGRAM_NEW_TASK = FIRST_HANDLER,
	PROGRAM_EXEC,
	PROGRAM_EXIT,
	PROGRAM_CALL_EXIT,
	PROGRAM_CALL_ENTER,
	PROGRAM_OPEN_WAITS,
	PROGRAM_MMAP_RELEASE,
	PROGRAM_LOCK_END,
	PROGRAM_LOCK_BEGIN,
	NR_PROGRAMS,
};

struct mapping {
	void *start;
	size_t size;
};

struct probe {
	struct bpf_object *object;
	struct bpf_program *programs[NR_PROGRAMS]; /* NULL for those that the run does not need */
	struct bpf_link *links[NR_PROGRAMS];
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
	struct user_control *user_control;
	char *ring;
	struct memory_layout *layout;
	struct location *location;
};

#define SHARED_LOAD(word)	  __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define SHARED_STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_SEQ_CST)

/* Sizes the tables. It needs no privileges and does not touch the kernel. */
enum status probe_open(const struct probe_config *config, struct probe **result);
/* With a config of all zeros, loads only what probe_peek() and probe_known_function() need. */
enum status probe_load(struct probe *probe);
enum status probe_attach(struct probe *probe);
void probe_free(struct probe *probe);

bool probe_has_ring(const struct probe_config *config);
/* Whether the run needs bpf/full.bpf.c, which has the settings that the probe reads with extra().
 */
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

/* The kernel memory that the tables take, from their definitions. */
size_t probe_memory(const struct probe *probe);

/* The directory can be closed afterwards. */
enum status probe_add_cgroup(struct probe *probe, uint32_t index, int directory);
/* How often the kernel has skipped a handler, because it was already running on that CPU. */
enum status probe_misses(const struct probe *probe, uint64_t *begins, uint64_t *ends);

/* Returns a descriptor, or -1. Reading it to its end puts the open futex waits in the ring. */
int probe_list_open_waits(const struct probe *probe);

/* Reads up to 8 bytes of kernel memory. */
bool probe_peek(struct probe *probe, uint64_t address, void *value, size_t size);
/* Gives who holds a kernel lock now. Returns whether that is a thread that is asleep. */
bool probe_find_owner(struct probe *probe, uint64_t lock, uint32_t type, struct task_ref *owner);

static inline bool probe_notes_origins(const struct probe_config *config)
{
	return config->slot_mask && config->slot_words & KEY_WORDS_OF(origin);
}

/* Only for a probe that notes origins. All zeros if the kernel refuses. */
struct location probe_locate(struct probe *probe, uint64_t address, uint32_t cpu);

/* The address of PROBE_KNOWN_FUNCTION in the running kernel, even where kallsyms is hidden. */
#define PROBE_KNOWN_FUNCTION "do_no_restart_syscall"
enum status probe_known_function(uint64_t *address);

#endif
