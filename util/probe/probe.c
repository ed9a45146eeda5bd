#include "util/probe/probe.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "util/probe/support.h"

/* The analyser assumes that no library function frees its argument, unless it is told. */
#ifdef __clang_analyzer__
#include <bpf/libbpf.h>
#define bpf_object__destroy_skeleton(skeleton) free(skeleton)
#endif
#include "full.skel.h"
#include "lean.skel.h"

void probe_list_tables(struct probe *probe, struct probe_table tables[NR_TABLES])
{
	const struct probe_config *config = &probe->config;
	size_t rows = GENERATION_ROWS(*config);
	size_t cells = (size_t)config->index_mask + 1;
	size_t stacks = config->stack_depth ? 1U + config->intervals : 0;
	const struct probe_table list[NR_TABLES] = {
		{ ".data.control", 1, &probe->control, 0 },
		{ ".data.layout", 1, &probe->layout, 0 },
		{ ".data.location", 1, &probe->location, 0 },
		{ ".data.ring", 1, &probe->ring_control, 0 },
		{ "ls_cpus", probe_nr_states(probe), &probe->cpus, 0 },
		{ "ls_slots", (size_t)config->slot_mask + 1, &probe->slots, 0 },
		{ "ls_rows", GENERATIONS * rows, &probe->rows, probe_row_size(config) },
		{ "ls_row_index", GENERATIONS * cells, &probe->row_index, 0 },
		{ "ls_stacks", stacks * config->max_entries, &probe->stacks,
		  probe_stack_size(config) },
		{ "ls_stack_index", stacks * cells, &probe->stack_index, 0 },
		{ "ls_steps", 1, &probe->steps, stacks ? sizeof(*probe->steps) : 0 },
		{ "ls_ranges", config->nr_ranges, &probe->ranges, 0 },
		{ "ls_tasks", config->task_scope ? PID_LIMIT / 64 : 0, &probe->tasks, 0 },
		{ "ls_ring", 1, &probe->ring,
		  probe_has_ring(config) ? RING_BYTES + RING_SLACK : 0 },
		{ "ls_watched", config->holders ? WATCH_BITS / 64 : 0, NULL, 0 },
		{ "ls_owned", config->holders ? OWNED_WORDS : 0, NULL, 0 },
		{ "ls_spinning", config->holders ? SPIN_WORDS : 0, NULL, 0 },
		{ "ls_followed", config->causes ? PID_LIMIT / 64 : 0, NULL, 0 },
		{ "ls_sleeps", probe_sleep_lines(config), &probe->sleeps, 0 },
		{ "ls_sleep_sums",
		  probe_times_sleeps(config) ? config->nr_cpus * NR_SLEEP_KINDS : 0,
		  &probe->sleep_sums, 0 },
		{ "ls_past_waits", USES_SOURCE(*config, SOURCE_USER) ? PAST_WAIT_THREADS : 0, NULL,
		  0 },
		{ "ls_recipes", 1, &probe->recipes,
		  probe_sees_user_code(config) ? sizeof(*probe->recipes) : 0 },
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
	return probe_sees_user_code(config) || config->holders;
}

bool probe_needs_extras(const struct probe_config *config)
{
	return probe_has_ring(config) || config->slot_words & KEY_WORDS_OF(owner) ||
	       config->scope.filter_cpus || config->scope.nr_comms || config->nr_cgroups ||
	       config->nr_locks || config->nr_ranges;
}

static struct program *program_named(const struct probe *probe, const char *name)
{
	vec_for_each(program, &probe->programs)
		if (strcmp(program->name, name) == 0)
			return program;
	return NULL;
}

void probe_want(struct probe *probe, const char *name, enum program_role role)
{
	if (!program_named(probe, name))
		vec_push(&probe->programs,
			 (struct program){
				 .name = name,
				 .role = role,
				 .loaded = bpf_object__find_program_by_name(probe->object, name) });
}

void probe_want_twins(struct probe *probe, enum feed feed, const char *first, const char *second)
{
	probe->feeds[feed] = (struct twin_programs){ .first = first, .second = second };
	probe_want(probe, first, PROGRAM_FEED);
	probe_want(probe, second, PROGRAM_FEED);
}

static int choose_programs(struct probe *probe)
{
	struct bpf_program *each;
	int error = 0;

	bpf_object__for_each_program(each, probe->object)
		error = error ?:
				bpf_program__set_autoload(
					each, program_named(probe, bpf_program__name(each)));
	vec_for_each(program, &probe->programs)
		error = program->loaded ? error : -ENOENT;
	return error;
}

static int size_tables(struct probe *probe)
{
	struct probe_table tables[NR_TABLES];
	int error = bpf_map__set_initial_value(map_named(probe, ".rodata.config"), &probe->config,
					       sizeof(probe->config));

	probe_list_tables(probe, tables);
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
		error = size_tables(probe);
	if (error) {
		probe_free(probe);
		return fail_cannot("cannot open the built-in probes: %s", strerror(-error));
	}
	probe_want(probe, "ls_set_up", PROGRAM_QUERY);
	probe_want(probe, "ls_peek", PROGRAM_QUERY);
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

int probe_run(struct probe *probe, const char *name, uint64_t first, uint64_t second)
{
	const uint64_t arguments[] = { first, second };
	const struct program *program = program_named(probe, name);
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));

	if (!program)
		return -ENOENT;
	return bpf_prog_test_run_opts(bpf_program__fd(program->loaded), &run) ?: (int)run.retval;
}

void probe_number_caches(struct probe *probe)
{
	for (uint32_t i = 0; i < NR_CACHES(probe->config); i++)
		probe->cpus[i].first_row = OVERFLOW_ROWS + i * (probe->config.cache_mask + 1U);
}

static int map_tables(struct probe *probe)
{
	struct probe_table tables[NR_TABLES];

	probe_list_tables(probe, tables);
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
	probe_number_caches(probe);
	return 0;
}

enum status probe_load(struct probe *probe, const char *(*explain)(const struct probe_config *))
{
	enum status status = support_check_memory(probe_memory(probe));
	const char *problem;
	int error;

	if (status)
		return status;
	error = choose_programs(probe) ?: bpf_object__load(probe->object) ?: map_tables(probe);
	/* A sleep is what sets the pointer that ls_set_up reads the known function from. */
	clock_sleep(0);
	error = error ?: probe_run(probe, "ls_set_up", 0, 0);
	problem = error ? support_lockdown_problem() : NULL;
	if (error && !problem && explain)
		problem = explain(&probe->config);
	if (problem)
		return fail_cannot("%s", problem);
	return error ? support_explain("load", -error) : STATUS_OK;
}

enum status probe_attach_one(struct probe *probe, const char *name)
{
	struct program *program = program_named(probe, name);

	if (!program || program->link)
		return STATUS_OK;
	program->link = bpf_program__attach(program->loaded);
	return program->link ? STATUS_OK : support_explain("attach", errno);
}

void probe_detach_one(struct probe *probe, const char *name)
{
	struct program *program = program_named(probe, name);

	if (!program)
		return;
	bpf_link__destroy(program->link);
	program->link = NULL;
}

enum status probe_attach(struct probe *probe)
{
	enum status status = STATUS_OK;

	vec_for_each(program, &probe->programs)
		if (program->role != PROGRAM_QUERY)
			status = status ?: probe_attach_one(probe, program->name);
	return status;
}

void probe_free(struct probe *probe)
{
	if (!probe)
		return;
	vec_for_each(mapping, &probe->mappings)
		munmap(mapping->start, mapping->size);
	vec_free(&probe->mappings);
	/* Taking the first of a tracepoint's two programs away waits for a grace period. */
	for (size_t i = probe->programs.nr; i--;)
		bpf_link__destroy(probe->programs.items[i].link);
	vec_free(&probe->programs);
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
	probe->control->cgroups[index] = cgroup.st_ino;
	return STATUS_OK;
}

static bool read_skips(const struct program *program, uint64_t *skips)
{
	struct bpf_prog_info info = { 0 };
	uint32_t size = sizeof(info);

	if (bpf_obj_get_info_by_fd(bpf_program__fd(program->loaded), &info, &size))
		return false;
	*skips = info.recursion_misses;
	return true;
}

enum status probe_misses(const struct probe *probe, uint64_t *begins, uint64_t *ends)
{
	*begins = *ends = 0;
	vec_for_each(program, &probe->programs) {
		uint64_t skips;

		if (program->role < PROGRAM_BEGINS_WAITS)
			continue;
		if (!read_skips(program, &skips))
			return fail_cannot("cannot ask the kernel for missed events: %s",
					   strerror(errno));
		*(program->role == PROGRAM_ENDS_WAITS ? ends : begins) += skips;
	}
	return STATUS_OK;
}

uint64_t probe_feed_skips(struct probe *probe)
{
	for (size_t i = 0; i < NR_FEEDS; i++) {
		struct twin_programs *feed = &probe->feeds[i];
		struct twin_counts now;

		if (!feed->first ||
		    !read_skips(program_named(probe, feed->first), &now.first_skips) ||
		    !read_skips(program_named(probe, feed->second), &now.second_skips))
			continue;
		/* A stand-in follows its skip, so this is read last. */
		now.stand_ins = SHARED_LOAD(probe->ring_control->stand_ins[i]);
		probe->feed_skips += twins_lost(&feed->counts, now);
	}
	return probe->feed_skips;
}

int probe_iterate(struct probe *probe, const char *name)
{
	const struct program *program = program_named(probe, name);
	int fd = program ? bpf_iter_create(bpf_link__fd(program->link)) : -1;

	return MAX(fd, -1);
}

enum status probe_known_function(uint64_t *address)
{
	struct probe *probe = NULL;
	enum status status = probe_open(&(struct probe_config){ 0 }, &probe);

	if (status)
		return status;
	status = probe_load(probe, NULL);
	if (!status)
		*address = probe->control->known_function;
	probe_free(probe);
	return status;
}
