#include "util/symbol/dso/jit_map.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "util/base/clock.h"
#include "util/base/file.h"
#include "util/base/parse.h"
#include "util/symbol/dso/files.h"
#include "util/symbol/dso/spans.h"

#define MAX_MAP_BYTES	 (UINT64_C(256) << 20)
#define MAX_STATUS_BYTES (UINT64_C(1) << 20)
/* A map that keeps growing is left alone for this many times as long as it last took to read. */
#define REST_FACTOR 10

struct jit_map {
	int fd;
	uint64_t seen;	 /* the file's size when last read */
	uint64_t parsed; /* up to the end of its last whole line */
	uint64_t rest_until;
	VEC(struct dso_symbol) functions;
	struct spans spans;
	struct strings storage;
};

/* The last number of a line of /proc/PID/status. */
static bool last_number(const char *status, const char *label, uint64_t *value)
{
	const char *start = strstr(status, label);
	AUTO_FREE char *line = NULL;
	const char *tab;

	if (!start)
		return false;
	line = must(strndup(start + 1, strcspn(start + 1, "\n")));
	tab = strrchr(line, '\t');
	return tab && parse_decimal(tab + 1, value);
}

int jit_map_open(int pid, struct stat *status, char **path)
{
	AUTO_FREE char *status_path = must_format("/proc/%d/status", pid);
	AUTO_FREE char *tmp_path = must_format("/proc/%d/root/tmp", pid);
	AUTO_FREE char *text = file_read(status_path, MAX_STATUS_BYTES, NULL);
	AUTO_FREE char *name = NULL;
	uint64_t own_pid, user;
	int tmp, fd;

	/* The last of the user ids is the one that the process creates files with. */
	if (!text || !last_number(text, "\nUid:", &user))
		return -1;
	if (!last_number(text, "\nNSpid:", &own_pid))
		own_pid = (uint64_t)pid;
	tmp = open(tmp_path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (tmp < 0)
		return -1;
	name = must_format("perf-%llu.map", (unsigned long long)own_pid);
	fd = open_if_regular(openat(tmp, name, O_PATH | O_NOFOLLOW | O_CLOEXEC), status);
	close(tmp);
	if (fd < 0)
		return -1;
	/* Anyone can put a file in /tmp, or a hard link to one of root's. */
	if ((status->st_uid != 0 && status->st_uid != user) || status->st_nlink > 1) {
		close(fd);
		return -1;
	}
	*path = must_format("/tmp/%s", name);
	return fd;
}

static void parse_line(struct jit_map *map, char *line)
{
	const char *start = strsep(&line, " "), *size = strsep(&line, " ");
	struct dso_symbol function = { .name = line };

	if (!line || !*line || !parse_hex(start, &function.address) ||
	    !parse_hex(size, &function.size) || map->functions.nr >= MAX_SPANS)
		return;
	spans_add(&map->spans, function.address, function.address + function.size,
		  map->functions.nr);
	vec_push(&map->functions, function);
}

/* A line without its newline is still being written, and waits for the next time. */
static void read_up_to(struct jit_map *map, uint64_t size)
{
	char *text = must_alloc(size - map->parsed, 1), *line = text, *end;
	ssize_t got =
		TEMP_FAILURE_RETRY(pread(map->fd, text, size - map->parsed, (off_t)map->parsed));

	while (got > 0 && (end = memchr(line, '\n', (size_t)(text + got - line)))) {
		char *stop = end;

		while (stop > line && strchr(" \t\r", stop[-1]))
			stop--;
		*stop = '\0';
		parse_line(map, line);
		line = end + 1;
	}
	map->seen = size;
	if (line == text) {
		free(text);
		return;
	}
	map->parsed += (uint64_t)(line - text);
	vec_push(&map->storage, text);
	spans_index(&map->spans);
}

static void read_new_lines(struct jit_map *map)
{
	uint64_t began = clock_now(), size, ended;
	struct stat status;

	if (map->fd < 0 || began < map->rest_until || fstat(map->fd, &status))
		return;
	size = MIN((uint64_t)status.st_size, MAX_MAP_BYTES);
	if (size <= map->seen)
		return;
	read_up_to(map, size);
	ended = clock_now();
	map->rest_until = ended + REST_FACTOR * (ended - began);
}

struct jit_map *jit_map_new(int fd, bool keep_open)
{
	struct jit_map *map = must_alloc(1, sizeof(*map));

	map->fd = fd;
	if (!keep_open) {
		read_new_lines(map);
		close(fd);
		map->fd = -1;
	}
	return map;
}

void jit_map_free(struct jit_map *map)
{
	if (!map)
		return;
	if (map->fd >= 0)
		close(map->fd);
	vec_free(&map->functions);
	spans_free(&map->spans);
	strings_free(&map->storage);
	free(map);
}

struct dso_symbol jit_map_function_at(struct jit_map *map, uint64_t address)
{
	size_t index;

	read_new_lines(map);
	index = spans_find(&map->spans, address);
	return index < map->functions.nr ? map->functions.items[index] : (struct dso_symbol){ 0 };
}

void jit_map_for_each_function(struct jit_map *map, void (*visit)(struct dso_symbol, void *),
			       void *context)
{
	read_new_lines(map);
	/* By index, since a look-up from visit() can make the list grow. */
	for (size_t i = 0; i < map->functions.nr; i++)
		visit(map->functions.items[i], context);
}
