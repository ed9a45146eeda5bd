#include "util/live/probe.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "util/base/clock.h"
#include "util/live/support.h"

/* The analyser assumes that no library function frees its argument, unless it is told. */
#ifdef __clang_analyzer__
#include <bpf/libbpf.h>
#define bpf_object__destroy_skeleton(skeleton) free(skeleton)
#endif
#include "lock.skel.h"

/* A table's definition, and where its mapping goes if lockstat reads or writes it. */
struct table {
	struct bpf_map *map;
	size_t elements;
	void *mapped;
};

#define NR_TABLES 12

static void list_tables(struct probe *probe, struct table tables[NR_TABLES])
{
	const struct probe_config *config = &probe->config;
	typeof(probe->skeleton->maps) *maps = &probe->skeleton->maps;
	size_t rows = OVERFLOW_ROWS + (size_t)config->nr_cpus * CACHE_ROWS + config->max_entries;
	size_t cells = (size_t)config->index_mask + 1;
	size_t stacks = config->stack_depth ? 1U + config->intervals : 0;
	bool owners = config->key_words & KEY_WORDS_OF(owner);
	const struct table list[NR_TABLES] = {
		{ maps->ls_cpus, probe_nr_states(probe), &probe->cpus },
		{ maps->ls_slots, (size_t)config->slot_mask + 1, &probe->slots },
		{ maps->ls_rows, GENERATIONS * rows, &probe->rows },
		{ maps->ls_row_index, GENERATIONS * cells, &probe->row_index },
		{ maps->ls_stacks, stacks * config->max_entries, &probe->stacks },
		{ maps->ls_stack_index, stacks * cells,
		  config->intervals ? &probe->stack_index : NULL },
		{ maps->ls_steps, stacks ? STEP_CELLS : 0, &probe->steps },
		{ maps->ls_ranges, config->nr_ranges, &probe->ranges },
		{ maps->ls_tasks, config->task_scope ? PID_LIMIT / 64 : 0, &probe->tasks },
		{ maps->ls_ring, 1, &probe->ring },
		{ maps->ls_watched, owners || config->holders ? WATCH_BITS / 64 : 0, NULL },
		{ maps->ls_known, owners && config->futexes ? KNOWN_THREADS : 0, NULL },
	};

	memcpy(tables, list, sizeof(list));
}

static size_t stack_record_size(const struct probe_config *config)
{
	return sizeof(struct stack_record) + config->stack_depth * sizeof(uint64_t);
}

static size_t map_bytes(const struct bpf_map *map)
{
	return (size_t)bpf_map__max_entries(map) * ((bpf_map__value_size(map) + 7) & ~7U);
}

bool probe_has_ring(const struct probe_config *config)
{
	return config->futexes || config->user_stacks || config->holders;
}

static int choose_programs(const struct probe *probe)
{
	const struct probe_config *config = &probe->config;
	bool user = config->futexes || config->user_stacks;
	const struct {
		struct bpf_program *program;
		bool wanted;
	} programs[] = {
		{ probe->skeleton->progs.ls_lock_begin, config->slot_mask },
		{ probe->skeleton->progs.ls_lock_end, config->slot_mask },
		{ probe->skeleton->progs.ls_locate, probe_notes_origins(config) },
		{ probe->skeleton->progs.ls_new_task,
		  user || config->task_scope != SCOPE_ALL_TASKS },
		{ probe->skeleton->progs.ls_exec, user || config->task_scope == SCOPE_DESCENDANTS },
		{ probe->skeleton->progs.ls_exit, user },
		{ probe->skeleton->progs.ls_call_exit, user },
		{ probe->skeleton->progs.ls_call_enter, config->futexes },
		{ probe->skeleton->progs.ls_open_waits, config->futexes },
		{ probe->skeleton->progs.ls_mmap_release, config->holders && config->slot_mask },
		{ probe->skeleton->progs.ls_find_owner, config->key_words & KEY_WORDS_OF(owner) },
	};
	int error = 0;

	array_for_each(item, programs)
		error = error ?: bpf_program__set_autoload(item->program, item->wanted);
	return error;
}

enum status probe_open(const struct probe_config *config, struct probe **result)
{
	struct probe *probe = must_alloc(1, sizeof(*probe));
	struct table tables[NR_TABLES];
	int error;

	support_route_libbpf_log();
	probe->config = *config;
	probe->skeleton = lock_bpf__open();
	error = probe->skeleton ? choose_programs(probe) : -errno;
	if (probe->skeleton) {
		probe->skeleton->rodata->config = *config;
		list_tables(probe, tables);
		array_for_each(table, tables)
			error = error ?:
					bpf_map__set_max_entries(table->map,
								 (uint32_t)table->elements ?: 1);
		error = error ?:
				bpf_map__set_value_size(probe->skeleton->maps.ls_stacks,
							(uint32_t)stack_record_size(config));
		if (probe_has_ring(config))
			error = error ?:
					bpf_map__set_value_size(probe->skeleton->maps.ls_ring,
								RING_BYTES + RING_SLACK);
	}
	if (error || !probe->skeleton) {
		probe_free(probe);
		return fail_cannot("cannot open the built-in probes: %s", strerror(-error));
	}
	*result = probe;
	return STATUS_OK;
}

size_t probe_memory(const struct probe *probe)
{
	const struct bpf_map *map;
	size_t bytes = 0;

	bpf_object__for_each_map(map, probe->skeleton->obj) bytes += map_bytes(map);
	return bytes;
}

/* Runs a program that is never attached. Returns a negative errno, its own included. */
static int run_program(const struct bpf_program *program, const uint64_t *arguments, uint32_t size)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = size);

	return bpf_prog_test_run_opts(bpf_program__fd(program), &run) ?: (int)run.retval;
}

static int map_tables(struct probe *probe)
{
	struct table tables[NR_TABLES];

	list_tables(probe, tables);
	array_for_each(table, tables) {
		struct mapping mapping = { .size = map_bytes(table->map) };

		if (!table->mapped)
			continue;
		mapping.start = mmap(NULL, mapping.size, PROT_READ | PROT_WRITE, MAP_SHARED,
				     bpf_map__fd(table->map), 0);
		if (mapping.start == MAP_FAILED)
			return -errno;
		vec_push(&probe->mappings, mapping);
		memcpy(table->mapped, &mapping.start, sizeof(mapping.start));
	}
	probe->control = &probe->skeleton->bss->control;
	probe->layout = &probe->skeleton->bss->layout;
	probe->user_control = &probe->skeleton->bss->user_control;
	return 0;
}

enum status probe_load(struct probe *probe)
{
	enum status status = support_check_memory(probe_memory(probe));
	int error;

	if (status)
		return status;
	error = lock_bpf__load(probe->skeleton) ?: map_tables(probe);
	/* A sleep is what sets the pointer that ls_set_up reads the known function from. */
	clock_sleep(0);
	error = error ?: run_program(probe->skeleton->progs.ls_set_up, NULL, 0);
	return error ? support_explain("load", -error) : STATUS_OK;
}

enum status probe_attach(struct probe *probe)
{
	int error = lock_bpf__attach(probe->skeleton);

	return error ? support_explain("attach", -error) : STATUS_OK;
}

void probe_free(struct probe *probe)
{
	if (!probe)
		return;
	vec_for_each(mapping, &probe->mappings)
		munmap(mapping->start, mapping->size);
	vec_free(&probe->mappings);
	lock_bpf__destroy(probe->skeleton);
	free(probe);
}

enum status probe_add_cgroup(struct probe *probe, uint32_t index, int directory)
{
	struct stat cgroup;

	if (fstat(directory, &cgroup) ||
	    bpf_map_update_elem(bpf_map__fd(probe->skeleton->maps.ls_cgroups), &index, &directory,
				BPF_ANY))
		return fail_cannot("the kernel refused the cgroup filter: %s", strerror(errno));
	probe->user_control->cgroups[index] = cgroup.st_ino;
	return STATUS_OK;
}

void probe_unmark_tasks(struct probe *probe)
{
	for (size_t i = 0; i < PID_LIMIT / 64; i++)
		if (SHARED_LOAD(probe->tasks[i]))
			SHARED_STORE(probe->tasks[i], 0);
}

void probe_mark_task(struct probe *probe, uint32_t id)
{
	__atomic_fetch_or(&probe->tasks[id / 64], UINT64_C(1) << id % 64, __ATOMIC_SEQ_CST);
}

const struct stack_record *probe_stack(const struct probe *probe, uint32_t index)
{
	const struct stack_record *stack;

	if (!probe->config.stack_depth || index >= probe->config.max_entries
							   << probe->config.intervals)
		return NULL;
	stack = (const void *)((const char *)probe->stacks +
			       index * stack_record_size(&probe->config));
	return SHARED_LOAD(stack->nr) ? stack : NULL;
}

bool probe_renew_stacks(struct probe *probe)
{
	struct probe_control *control = probe->control;
	size_t entries = probe->config.max_entries, cells = (size_t)probe->config.index_mask + 1;
	size_t size = stack_record_size(&probe->config);
	uint32_t next = !control->stack_generation;

	if (!probe->config.stack_depth || SHARED_LOAD(control->stacks_used[!next]) <= entries / 2)
		return false;
	memset((char *)probe->stacks + next * entries * size, 0,
	       MIN(control->stacks_used[next], entries) * size);
	memset(probe->stack_index + next * cells, 0, cells * sizeof(*probe->stack_index));
	control->stacks_used[next] = 0;
	SHARED_STORE(control->stack_generation, next);
	return true;
}

struct probe_counters probe_counters(const struct probe *probe)
{
	struct probe_counters sum = { 0 };

	for (uint32_t cpu = 0; cpu < probe->config.nr_cpus; cpu++) {
		const struct probe_counters *part = &probe->cpus[cpu].counters;

		sum.no_slot += SHARED_LOAD(part->no_slot);
		sum.reentered += SHARED_LOAD(part->reentered);
		sum.unwinds += SHARED_LOAD(part->unwinds);
		sum.shortcuts += SHARED_LOAD(part->shortcuts);
		sum.checked += SHARED_LOAD(part->checked);
		sum.wrong += SHARED_LOAD(part->wrong);
	}
	return sum;
}

/* Adds to *misses. */
static enum status misses_of(const struct bpf_program *program, uint64_t *misses)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);

	if (!bpf_program__autoload(program))
		return STATUS_OK;
	if (bpf_obj_get_info_by_fd(bpf_program__fd(program), &info, &size))
		return fail_cannot("cannot ask the kernel for missed events: %s", strerror(errno));
	*misses += info.recursion_misses;
	return STATUS_OK;
}

enum status probe_misses(const struct probe *probe, uint64_t *begins, uint64_t *ends)
{
	enum status status;

	*begins = *ends = 0;
	status = misses_of(probe->skeleton->progs.ls_lock_begin, begins);
	status = status ?: misses_of(probe->skeleton->progs.ls_call_enter, begins);
	status = status ?: misses_of(probe->skeleton->progs.ls_call_exit, ends);
	return status ?: misses_of(probe->skeleton->progs.ls_lock_end, ends);
}

int probe_list_open_waits(const struct probe *probe)
{
	int fd = bpf_iter_create(bpf_link__fd(probe->skeleton->links.ls_open_waits));

	return MAX(fd, -1);
}

bool probe_peek(struct probe *probe, uint64_t address, void *value, size_t size)
{
	const uint64_t arguments[] = { address, size };

	if (run_program(probe->skeleton->progs.ls_peek, arguments, sizeof(arguments)))
		return false;
	memcpy(value, &probe->control->peeked, size);
	return true;
}

bool probe_find_owner(struct probe *probe, uint64_t lock, uint32_t type, struct task_ref *owner)
{
	const uint64_t arguments[] = { lock, type };

	*owner = (struct task_ref){ 0 };
	if (run_program(probe->skeleton->progs.ls_find_owner, arguments, sizeof(arguments)))
		return false;
	*owner = probe->control->found_owner;
	return probe->control->peeked;
}

struct location probe_locate(struct probe *probe, uint64_t address, uint32_t cpu)
{
	const uint64_t arguments[] = { address, cpu };

	if (run_program(probe->skeleton->progs.ls_locate, arguments, sizeof(arguments)))
		return (struct location){ 0 };
	return probe->skeleton->bss->location;
}

enum status probe_known_function(uint64_t *address)
{
	struct probe *probe = NULL;
	enum status status = probe_open(&(struct probe_config){ 0 }, &probe);

	if (status)
		return status;
	status = probe_load(probe);
	if (!status)
		*address = probe->control->known_function;
	probe_free(probe);
	return status;
}
