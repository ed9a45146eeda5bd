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
#include "full.skel.h"
#include "lean.skel.h"

/* A map's definition, and where its mapping goes if lockstat reads or writes it. */
struct table {
	const char *name;
	size_t elements;
	void *mapped;
	size_t element_size; /* 0: as in the probe */
};

#define NR_TABLES 16

static void list_tables(struct probe *probe, struct table tables[NR_TABLES])
{
	const struct probe_config *config = &probe->config;
	size_t rows = GENERATION_ROWS(*config);
	size_t cells = (size_t)config->index_mask + 1;
	size_t stacks = config->stack_depth ? 1U + config->intervals : 0;
	bool owners = config->key_words & KEY_WORDS_OF(owner);
	const struct table list[NR_TABLES] = {
		{ ".data.control", 1, &probe->control, 0 },
		{ ".data.layout", 1, &probe->layout, 0 },
		{ ".data.location", 1, &probe->location, 0 },
		{ ".data.user", 1, &probe->user_control, 0 },
		{ "ls_cpus", probe_nr_states(probe), &probe->cpus, 0 },
		{ "ls_slots", (size_t)config->slot_mask + 1, &probe->slots, 0 },
		{ "ls_rows", GENERATIONS * rows, &probe->rows, probe_row_size(config) },
		{ "ls_row_index", GENERATIONS * cells, &probe->row_index, 0 },
		{ "ls_stacks", stacks * config->max_entries, &probe->stacks,
		  probe_stack_size(config) },
		{ "ls_stack_index", stacks * cells, config->intervals ? &probe->stack_index : NULL,
		  0 },
		{ "ls_steps", 1, &probe->steps, stacks ? sizeof(*probe->steps) : 0 },
		{ "ls_ranges", config->nr_ranges, &probe->ranges, 0 },
		{ "ls_tasks", config->task_scope ? PID_LIMIT / 64 : 0, &probe->tasks, 0 },
		{ "ls_ring", 1, &probe->ring,
		  probe_has_ring(config) ? RING_BYTES + RING_SLACK : 0 },
		{ "ls_watched", owners || config->holders ? WATCH_BITS / 64 : 0, NULL, 0 },
		{ "ls_known", owners && config->futexes ? KNOWN_THREADS : 0, NULL, 0 },
	};

	memcpy(tables, list, sizeof(list));
}

static struct bpf_map *map_named(const struct probe *probe, const char *name)
{
	return bpf_object__find_map_by_name(probe->object, name);
}

static size_t map_bytes(const struct bpf_map *map)
{
	return (size_t)bpf_map__max_entries(map) * ((bpf_map__value_size(map) + 7) & ~7U);
}

bool probe_has_ring(const struct probe_config *config)
{
	return config->futexes || config->user_stacks || config->holders;
}

bool probe_needs_extras(const struct probe_config *config)
{
	return probe_has_ring(config) || config->slot_words & KEY_WORDS_OF(owner) ||
	       config->filter_cpus || config->nr_comms || config->nr_cgroups || config->nr_locks ||
	       config->nr_ranges;
}

static int choose_programs(struct probe *probe)
{
	const struct probe_config *config = &probe->config;
	bool user = config->futexes || config->user_stacks;
	const struct {
		const char *name;
		bool wanted;
	} programs[NR_PROGRAMS] = {
		[PROGRAM_SET_UP] = { "ls_set_up", true },
		[PROGRAM_PEEK] = { "ls_peek", true },
		[PROGRAM_LOCATE] = { "ls_locate",
				     probe_notes_origins(config) || config->user_stacks },
		[PROGRAM_FIND_OWNER] = { "ls_find_owner", config->key_words & KEY_WORDS_OF(owner) },
		[PROGRAM_NEW_TASK] = { "ls_new_task",
				       user || config->task_scope != SCOPE_ALL_TASKS },
		[PROGRAM_EXEC] = { "ls_exec", user || config->task_scope == SCOPE_DESCENDANTS },
		[PROGRAM_EXIT] = { "ls_exit", user },
		[PROGRAM_CALL_EXIT] = { "ls_call_exit", user },
		[PROGRAM_CALL_ENTER] = { "ls_call_enter", config->futexes },
		[PROGRAM_OPEN_WAITS] = { "ls_open_waits", config->futexes },
		[PROGRAM_MMAP_RELEASE] = { "ls_mmap_release",
					   config->holders && config->slot_mask },
		[PROGRAM_LOCK_END] = { "ls_lock_end", config->slot_mask },
		[PROGRAM_LOCK_BEGIN] = { "ls_lock_begin", config->slot_mask },
	};
	int error = 0;

	for (enum program i = 0; i < NR_PROGRAMS && !error; i++) {
		struct bpf_program *program =
			bpf_object__find_program_by_name(probe->object, programs[i].name);

		if (programs[i].wanted && !program)
			error = -ENOENT;
		else if (programs[i].wanted)
			probe->programs[i] = program;
		else if (program)
			error = bpf_program__set_autoload(program, false);
	}
	return error;
}

static int size_tables(struct probe *probe)
{
	struct table tables[NR_TABLES];
	int error = bpf_map__set_initial_value(map_named(probe, ".rodata.config"), &probe->config,
					       sizeof(probe->config));

	list_tables(probe, tables);
	array_for_each(table, tables) {
		struct bpf_map *map = map_named(probe, table->name);

		/* The lean probe lacks some that it has no use for. */
		if (!map && table->elements)
			return -ENOENT;
		if (table->elements > 1)
			error = error ?: bpf_map__set_max_entries(map, (uint32_t)table->elements);
		if (map && table->element_size)
			error = error ?:
					bpf_map__set_value_size(map, (uint32_t)table->element_size);
	}
	return error;
}

enum status probe_open(const struct probe_config *config, struct probe **result)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "lockstat");
	struct probe *probe = must_alloc(1, sizeof(*probe));
	size_t size;
	const void *image = probe_needs_extras(config) ? full_bpf__elf_bytes(&size) :
							 lean_bpf__elf_bytes(&size);
	int error;

	support_route_libbpf_log();
	probe->config = *config;
	probe->object = bpf_object__open_mem(image, size, &options);
	if (!probe->object)
		error = -errno;
	else
		error = choose_programs(probe) ?: size_tables(probe);
	if (error) {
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

	bpf_object__for_each_map(map, probe->object)
		bytes += map_bytes(map);
	return bytes;
}

/* Runs a program that is never attached. Returns a negative errno, its own included. */
static int run_program(const struct probe *probe, enum program program, uint64_t first,
		       uint64_t second)
{
	const uint64_t arguments[] = { first, second };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));

	return bpf_prog_test_run_opts(bpf_program__fd(probe->programs[program]), &run) ?:
		       (int)run.retval;
}

static int map_tables(struct probe *probe)
{
	struct table tables[NR_TABLES];

	list_tables(probe, tables);
	array_for_each(table, tables) {
		const struct bpf_map *map = map_named(probe, table->name);
		struct mapping mapping;

		if (!table->mapped || !map)
			continue;
		mapping.size = map_bytes(map);
		mapping.start = mmap(NULL, mapping.size, PROT_READ | PROT_WRITE, MAP_SHARED,
				     bpf_map__fd(map), 0);
		if (mapping.start == MAP_FAILED)
			return -errno;
		vec_push(&probe->mappings, mapping);
		memcpy(table->mapped, &mapping.start, sizeof(mapping.start));
	}
	return 0;
}

enum status probe_load(struct probe *probe)
{
	enum status status = support_check_memory(probe_memory(probe));
	int error;

	if (status)
		return status;
	error = bpf_object__load(probe->object) ?: map_tables(probe);
	/* A sleep is what sets the pointer that ls_set_up reads the known function from. */
	clock_sleep(0);
	error = error ?: run_program(probe, PROGRAM_SET_UP, 0, 0);
	return error ? support_explain("load", -error) : STATUS_OK;
}

enum status probe_attach(struct probe *probe)
{
	for (enum program i = FIRST_HANDLER; i < NR_PROGRAMS; i++) {
		if (!probe->programs[i])
			continue;
		probe->links[i] = bpf_program__attach(probe->programs[i]);
		if (!probe->links[i])
			return support_explain("attach", errno);
	}
	return STATUS_OK;
}

void probe_free(struct probe *probe)
{
	if (!probe)
		return;
	vec_for_each(mapping, &probe->mappings)
		munmap(mapping->start, mapping->size);
	vec_free(&probe->mappings);
	array_for_each(link, probe->links)
		bpf_link__destroy(*link);
	bpf_object__close(probe->object);
	free(probe);
}

enum status probe_add_cgroup(struct probe *probe, uint32_t index, int directory)
{
	struct stat cgroup;

	if (fstat(directory, &cgroup) ||
	    bpf_map_update_elem(bpf_map__fd(map_named(probe, "ls_cgroups")), &index, &directory,
				BPF_ANY))
		return fail_cannot("the kernel refused the cgroup filter: %s", strerror(errno));
	probe->user_control->cgroups[index] = cgroup.st_ino;
	return STATUS_OK;
}

/* Adds to *misses. */
static enum status misses_of(const struct bpf_program *program, uint64_t *misses)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);

	if (!program)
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
	status = misses_of(probe->programs[PROGRAM_LOCK_BEGIN], begins);
	status = status ?: misses_of(probe->programs[PROGRAM_CALL_ENTER], begins);
	status = status ?: misses_of(probe->programs[PROGRAM_CALL_EXIT], ends);
	return status ?: misses_of(probe->programs[PROGRAM_LOCK_END], ends);
}

int probe_list_open_waits(const struct probe *probe)
{
	int fd = bpf_iter_create(bpf_link__fd(probe->links[PROGRAM_OPEN_WAITS]));

	return MAX(fd, -1);
}

bool probe_peek(struct probe *probe, uint64_t address, void *value, size_t size)
{
	if (run_program(probe, PROGRAM_PEEK, address, size))
		return false;
	memcpy(value, &probe->control->peeked, size);
	return true;
}

bool probe_find_owner(struct probe *probe, uint64_t lock, uint32_t type, struct task_ref *owner)
{
	*owner = (struct task_ref){ 0 };
	if (run_program(probe, PROGRAM_FIND_OWNER, lock, type))
		return false;
	*owner = probe->control->found_owner;
	return probe->control->peeked;
}

struct location probe_locate(struct probe *probe, uint64_t address, uint32_t cpu)
{
	if (run_program(probe, PROGRAM_LOCATE, address, cpu))
		return (struct location){ 0 };
	return *probe->location;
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
