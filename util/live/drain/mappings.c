#include "util/live/drain/mappings.h"

#include <string.h>
#include <sys/sysmacros.h>

#include "util/symbol/proc_maps.h"

#define KERNEL_MINOR_BITS 20

/* The probe gives the names from the file upwards. */
void path_of_record(const struct map_record *record, char path[RECORD_PATH_SIZE])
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

static void read_mapping(struct processes *processes, const struct map_record *record,
			 const struct probe *probe)
{
	struct mapped_file file = { .start = record->start, .end = record->end };
	char path[RECORD_PATH_SIZE];

	if (record->inode) {
		path_of_record(record, path);
		file.path = path;
		file.device = makedev(record->device >> KERNEL_MINOR_BITS,
				      record->device & ((1U << KERNEL_MINOR_BITS) - 1));
		file.inode = record->inode;
		file.size = record->size;
		file.mapped_at = clock_time_of_day() - (probe_now(probe) - record->time);
	}
	/* A path that starts with dots is a file's, but too long for the record. */
	if (RECORD_KIND(record->head.stamp) == RECORD_COVER ||
	    (file.path && *path == '/' && !mapping_names_a_file(path)))
		processes_cover(processes, process_of_record(&record->head), file.start, file.end);
	else
		processes_map(processes, process_of_record(&record->head), &file,
			      record->inode ? record->offset : 0);
}

void mappings_read(struct processes *processes, const struct record *record,
		   const struct probe *probe)
{
	const struct process_record *event = (const struct process_record *)record;
	uint64_t kind = RECORD_KIND(record->stamp);

	if (kind == RECORD_MAP || kind == RECORD_COVER)
		read_mapping(processes, (const struct map_record *)record, probe);
	else if (kind == RECORD_EXEC)
		processes_exec(processes, process_of_record(record), event->vdso);
	else if (kind == RECORD_FORK)
		processes_fork(processes, process_of_record(record), event->parent);
	else
		processes_exit(processes, process_of_record(record));
}
