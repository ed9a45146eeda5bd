#include "util/live/processes.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "util/base/clock.h"
#include "util/base/set.h"
#include "util/base/vec.h"

#define KERNEL_MINOR_BITS 20

struct expected {
	int pid;
	struct address_space *space;
};

struct processes {
	struct dsos *dsos;
	struct set by_id; /* a process with no space is not known, or has exited */
	VEC(struct expected) expected;
	uint64_t serials;
};

struct processes *processes_new(void)
{
	struct processes *processes = must_alloc(1, sizeof(*processes));

	processes->dsos = dsos_new();
	return processes;
}

static void set_space(struct process *process, struct address_space *space)
{
	if (process->space)
		address_space_free(process->space);
	process->space = space;
}

void processes_distrust(struct processes *processes)
{
	struct process *process;

	set_for_each(process, &processes->by_id)
		set_space(process, NULL);
	vec_for_each(expected, &processes->expected)
		address_space_free(expected->space);
	vec_free(&processes->expected);
}

static bool keep_process(void *item, void *context __attribute__((unused)))
{
	if (((struct process *)item)->space)
		return true;
	free(item);
	return false;
}

void processes_forget_exited(struct processes *processes)
{
	set_filter(&processes->by_id, keep_process, NULL);
}

void processes_free(struct processes *processes)
{
	if (!processes)
		return;
	processes_distrust(processes);
	set_free(&processes->by_id, free);
	dsos_free(processes->dsos);
	free(processes);
}

void processes_expect(struct processes *processes, int pid)
{
	struct address_space *space = address_space_new(processes->dsos, pid);

	if (address_space_read_proc(space, 0))
		vec_push(&processes->expected, (struct expected){ pid, space });
	else
		address_space_free(space);
}

static struct process *find(const struct processes *processes, uint32_t id)
{
	return set_find(&processes->by_id, hash_number(0, id), NULL, NULL);
}

static int pid_of(const struct record *record)
{
	return MAX(record->pid, 0);
}

static struct process *find_or_add(struct processes *processes, const struct record *record)
{
	struct process *process = find(processes, record->process);

	if (process)
		return process;
	process = must_alloc(1, sizeof(*process));
	process->serial = ++processes->serials;
	set_add(&processes->by_id, hash_number(0, record->process), process);
	vec_for_each(expected, &processes->expected) {
		if (expected->pid == record->pid) {
			process->space = expected->space;
			*expected = processes->expected.items[--processes->expected.nr];
			break;
		}
	}
	return process;
}

const struct process *processes_of(struct processes *processes, const struct record *record)
{
	struct process *process = find_or_add(processes, record);

	if (!process->space) {
		process->space = address_space_new(processes->dsos, pid_of(record));
		if (!address_space_read_proc(process->space, record->start_stack))
			log_verbose(
				"cannot read the mappings of process %d, so its frames have no names",
				record->pid);
	}
	return process;
}

/* The probe gives the names from the file upwards. A path that did not fit starts with "...". */
static void assemble_path(const struct map_record *record, char *path)
{
	size_t end = MIN(record->path_used, sizeof(record->path));

	path = stpcpy(path, record->dentry ? "..." : "");
	while (end) {
		const char *previous = memrchr(record->path, '\0', end - 1);
		size_t start = previous ? (size_t)(previous - record->path) + 1 : 0;

		*path++ = '/';
		path = mempcpy(path, record->path + start, end - 1 - start);
		end = start;
	}
	*path = '\0';
}

static void apply_mapping(struct processes *processes, struct address_space *space,
			  const struct map_record *record)
{
	char path[sizeof(record->path) + sizeof("...")];
	struct mapped_file file;

	if (!record->inode) {
		address_space_map(space, record->start, record->end, 0, NULL);
		return;
	}
	assemble_path(record, path);
	file = (struct mapped_file){
		.path = path,
		.pid = pid_of(&record->head),
		.start = record->start,
		.end = record->end,
		.device = makedev(record->device >> KERNEL_MINOR_BITS,
				  record->device & ((1U << KERNEL_MINOR_BITS) - 1)),
		.inode = record->inode,
		.size = record->size,
		.mapped_at = clock_time_of_day() - (clock_now() - record->time),
	};
	address_space_map(space, record->start, record->end, record->offset,
			  dsos_get(processes->dsos, &file));
}

static struct address_space *space_after_exec(struct processes *processes,
					      const struct process_record *record)
{
	struct address_space *space = address_space_new(processes->dsos, pid_of(&record->head));
	struct dso *vdso = dsos_vdso(processes->dsos);

	if (record->vdso && dso_size(vdso))
		address_space_map(space, record->vdso, record->vdso + dso_size(vdso), 0, vdso);
	return space;
}

void processes_apply(struct processes *processes, const struct record *record)
{
	const struct process_record *event = (const struct process_record *)record;
	struct process *process = find_or_add(processes, record);
	struct address_space *space = NULL;
	const struct process *parent;

	switch (RECORD_KIND(record->stamp)) {
	case RECORD_MAP:
		/* For a process that is not known, procfs will tell if it ever matters. */
		if (process->space)
			apply_mapping(processes, process->space, (const struct map_record *)record);
		return;
	case RECORD_EXEC:
		space = space_after_exec(processes, event);
		break;
	case RECORD_FORK:
		parent = find(processes, event->parent);
		if (parent && parent->space)
			space = address_space_fork(parent->space, pid_of(record));
		break;
	default:
		break;
	}
	set_space(process, space);
	process->serial = ++processes->serials;
}
