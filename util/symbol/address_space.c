#include "util/symbol/address_space.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "util/base/clock.h"
#include "util/base/file.h"
#include "util/base/macros.h"
#include "util/base/parse.h"
#include "util/base/text.h"

#define CODE_ALIGNMENT	  16
#define MAX_MAPS_SIZE	  (256UL << 20)
#define START_STACK_FIELD 28
#define JIT_RETRY_NS	  (5 * NS_PER_MS)
/* Data lies next to its own file's code, but other files can be mapped into a gap between them. */
#define DATA_NEIGHBOURS 8

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t offset;
	struct dso *dso;
	uint64_t bias; /* what loading added to the file's addresses */
	enum {
		BIAS_NOT_SOUGHT,
		BIAS_FOUND,
		BIAS_NONE
	} bias_state;
	bool in_memfd; /* either a library or a JIT's output */
};

struct address_space {
	struct dsos *dsos;
	int pid;
	VEC(struct mapping) mappings; /* sorted, and none overlap */
	struct dso *jit_map;
	uint64_t jit_retry_at;
};

struct address_space *address_space_new(struct dsos *dsos, int pid)
{
	struct address_space *space = must_alloc(1, sizeof(*space));

	space->dsos = dsos;
	space->pid = pid;
	return space;
}

struct address_space *address_space_fork(const struct address_space *parent, int pid)
{
	struct address_space *child = address_space_new(parent->dsos, pid);

	vec_for_each(mapping, &parent->mappings) {
		dso_add_mapping(mapping->dso);
		vec_push(&child->mappings, *mapping);
	}
	return child;
}

void address_space_free(struct address_space *space)
{
	if (!space)
		return;
	vec_for_each(mapping, &space->mappings)
		dso_drop_mapping(mapping->dso);
	if (space->jit_map)
		dso_drop_mapping(space->jit_map);
	vec_free(&space->mappings);
	free(space);
}

/* The index of the first mapping that ends after the address. */
static size_t first_past(const struct address_space *space, uint64_t address)
{
	return vec_partition(&space->mappings, mapping, mapping->end <= address);
}

/* Puts `nr` mappings in the place of those from `first` up to `last`. */
static void splice_mappings(struct address_space *space, size_t first, size_t last,
			    const struct mapping *pieces, size_t nr)
{
	size_t after = space->mappings.nr - last, total = first + nr + after;
	struct mapping *items;

	if (total > space->mappings.capacity) {
		space->mappings.capacity = total * 2;
		space->mappings.items =
			must_resize(space->mappings.items, total * 2, sizeof(*items));
	}
	items = space->mappings.items;
	for (size_t i = 0; i < nr; i++)
		dso_add_mapping(pieces[i].dso);
	for (size_t i = first; i < last; i++)
		dso_drop_mapping(items[i].dso);
	memmove(items + first + nr, items + last, after * sizeof(*items));
	memcpy(items + first, pieces, nr * sizeof(*items));
	space->mappings.nr = total;
}

void address_space_map(struct address_space *space, uint64_t start, uint64_t end, uint64_t offset,
		       struct dso *dso)
{
	const struct mapping *items = space->mappings.items;
	size_t first = first_past(space, start), last = first, nr = 0;
	struct mapping pieces[3];

	while (last < space->mappings.nr && items[last].start < end)
		last++;
	if (start >= end || (first == last && !dso))
		return;
	if (first < last && items[first].start < start) {
		pieces[nr] = items[first];
		pieces[nr++].end = start;
	}
	if (dso)
		pieces[nr++] = (struct mapping){
			.start = start,
			.end = end,
			.offset = offset,
			.dso = dso,
			.in_memfd = text_starts_with(dso_path(dso), "/memfd:"),
		};
	if (first < last && items[last - 1].end > end) {
		pieces[nr] = items[last - 1];
		pieces[nr].offset += end - pieces[nr].start;
		pieces[nr++].start = end;
	}
	splice_mappings(space, first, last, pieces, nr);
}

/* Cuts the next field off the line. */
static const char *take_field(char **line, const char *separator)
{
	return strsep(line, separator) ?: "";
}

/* Undoes what procfs does to a path: it marks a deleted file, and writes a newline as \012. */
static void restore_path(char *path)
{
	if (text_ends_with(path, " (deleted)"))
		path[strlen(path) - strlen(" (deleted)")] = '\0';
	while ((path = strstr(path, "\\012"))) {
		*path++ = '\n';
		memmove(path, path + 3, strlen(path + 3) + 1);
	}
}

/* Shared and huge anonymous memory have paths too. */
bool mapping_names_a_file(const char *path)
{
	return path[0] == '/' && path[1] != '/' && strcmp(path, "/dev/zero") != 0 &&
	       strcmp(path, "/anon_hugepage") != 0 && !text_starts_with(path, "/SYSV");
}

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE    PATH". */
static void add_line(struct address_space *space, int task, char *line)
{
	struct mapped_file file = { .pid = task };
	uint64_t offset, major, minor;
	struct dso *dso = NULL;

	if (!parse_hex(take_field(&line, "-"), &file.start) ||
	    !parse_hex(take_field(&line, " "), &file.end) || !strchr(take_field(&line, " "), 'x') ||
	    !parse_hex(take_field(&line, " "), &offset) ||
	    !parse_hex(take_field(&line, ":"), &major) ||
	    !parse_hex(take_field(&line, " "), &minor) ||
	    !parse_decimal(take_field(&line, " "), &file.inode) || !line)
		return;
	line += strspn(line, " ");
	restore_path(line);
	file.path = line;
	file.device = makedev((unsigned int)major, (unsigned int)minor);
	if (mapping_names_a_file(file.path))
		dso = dsos_get(space->dsos, &file);
	else if (strcmp(file.path, "[vdso]") == 0 && file.start > UINT32_MAX)
		dso = dsos_vdso(space->dsos); /* a 32-bit process has a different one */
	address_space_map(space, file.start, file.end, offset, dso);
}

static char *read_task_file(int pid, int task, const char *name)
{
	AUTO_FREE char *path = must_format("/proc/%d/task/%d/%s", pid, task, name);

	return file_read(path, MAX_MAPS_SIZE, NULL);
}

static bool has_start_stack(int pid, int task, uint64_t expected)
{
	AUTO_FREE char *stat = read_task_file(pid, task, "stat");
	/* The second field is the name, which may hold anything. */
	char *rest = stat ? strrchr(stat, ')') : NULL;
	uint64_t found;

	for (int field = 2; field < START_STACK_FIELD; field++)
		take_field(&rest, " ");
	return parse_decimal(take_field(&rest, " "), &found) && found == expected;
}

static bool read_task(struct address_space *space, int task, uint64_t start_stack)
{
	AUTO_FREE char *maps = read_task_file(space->pid, task, "maps");

	/* Only a check made afterwards shows that no exec came before the reading. */
	if (!maps || !maps[0] || (start_stack && !has_start_stack(space->pid, task, start_stack)))
		return false;
	for (char *rest = maps; rest;)
		add_line(space, task, strsep(&rest, "\n"));
	return true;
}

bool address_space_read_proc(struct address_space *space, uint64_t start_stack)
{
	AUTO_FREE char *path = must_format("/proc/%d/task", space->pid);
	/* The leader is listed first. Once it has exited it has no maps, but other threads do. */
	DIR *tasks = space->pid ? opendir(path) : NULL;
	const struct dirent *entry;
	bool done = false;
	uint64_t task;

	if (!tasks)
		return false;
	while (!done && (entry = readdir(tasks)))
		if (parse_decimal(entry->d_name, &task) && task <= INT_MAX)
			done = read_task(space, (int)task, start_stack);
	closedir(tasks);
	return done;
}

/* A runtime may start its map at any time, so a miss is not final. */
static struct dso *jit_map(struct address_space *space)
{
	if (!space->jit_map && space->pid && clock_now() >= space->jit_retry_at) {
		space->jit_retry_at = clock_now() + JIT_RETRY_NS;
		space->jit_map = dsos_jit_map(space->dsos, space->pid);
		if (space->jit_map)
			dso_add_mapping(space->jit_map);
	}
	return space->jit_map;
}

static struct place place_to_name(struct dso *dso, uint64_t at)
{
	dso_will_be_named(dso);
	return (struct place){ dso, at };
}

struct place address_space_code(struct address_space *space, uint64_t address)
{
	size_t index = first_past(space, address);

	if (index < space->mappings.nr && space->mappings.items[index].start <= address) {
		const struct mapping *mapping = &space->mappings.items[index];
		uint64_t offset = address - mapping->start + mapping->offset, linked;

		if (!mapping->in_memfd || dso_address_of_offset(mapping->dso, offset, &linked) ||
		    !jit_map(space))
			return place_to_name(mapping->dso, offset);
	}
	if (address < SMALLEST_PAGE || address > INT64_MAX || !jit_map(space))
		return (struct place){ 0 };
	return place_to_name(space->jit_map, address);
}

/*
 * lld packs segments into the file, so the first page of code also shows parts of others, which
 * are loaded elsewhere. The second page starts with code; within a lone page, a function is code.
 */
static void find_bias(struct mapping *mapping)
{
	uint64_t size = mapping->end - mapping->start, linked;

	mapping->bias_state = BIAS_NONE;
	for (uint64_t at = size > SMALLEST_PAGE ? SMALLEST_PAGE : 0;
	     at < size && at <= SMALLEST_PAGE; at += CODE_ALIGNMENT) {
		if (!dso_address_of_offset(mapping->dso, mapping->offset + at, &linked))
			continue;
		if (at == SMALLEST_PAGE || dso_function_start(mapping->dso, linked)) {
			mapping->bias = mapping->start + at - linked;
			mapping->bias_state = BIAS_FOUND;
			return;
		}
	}
}

struct place address_space_data(struct address_space *space, uint64_t address)
{
	size_t next = first_past(space, address);

	/* Looking no further saves parsing every file of the process for each lock on the heap. */
	for (size_t i = MIN(next + 1, space->mappings.nr); i && i + DATA_NEIGHBOURS > next; i--) {
		struct mapping *mapping = &space->mappings.items[i - 1];

		if (mapping->bias_state == BIAS_NOT_SOUGHT)
			find_bias(mapping);
		if (mapping->bias_state == BIAS_FOUND &&
		    dso_has_address(mapping->dso, address - mapping->bias))
			return (struct place){ mapping->dso, address - mapping->bias };
	}
	return (struct place){ 0 };
}
