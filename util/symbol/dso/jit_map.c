#include "util/symbol/dso/jit_map.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "util/base/clock.h"
#include "util/base/file.h"
#include "util/base/parse.h"

#define MAX_MAP_BYTES	 (UINT64_C(256) << 20)
#define MAX_STATUS_BYTES (UINT64_C(1) << 20)
/* A map that keeps growing is left alone for this many times as long as it last took to read. */
#define REST_FACTOR 10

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

/* `root` is a link in procfs, or empty for lockstat's own. Neither name under it may be a link. */
static int find_map(const char *root, const char *path)
{
	AUTO_FREE char *tmp_path = must_format("%s/tmp", root);
	int tmp = open(tmp_path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), found;

	if (tmp < 0)
		return -1;
	found = openat(tmp, basename(path), O_PATH | O_NOFOLLOW | O_CLOEXEC);
	close(tmp);
	return found;
}

/* Anyone can put a file in /tmp, or a hard link to one of root's. */
static bool is_trusted(const struct jit_map *map, const struct stat *status)
{
	return (status->st_uid == 0 || status->st_uid == map->user) && status->st_nlink <= 1;
}

static bool has_own_tmp(const char *root)
{
	AUTO_FREE char *path = must_format("%s/tmp", root);
	struct stat theirs, ours;

	return stat(path, &theirs) || stat("/tmp", &ours) || theirs.st_dev != ours.st_dev ||
	       theirs.st_ino != ours.st_ino;
}

struct jit_map *jit_map_open(int pid, bool may_come_later)
{
	AUTO_FREE char *status_path = must_format("/proc/%d/status", pid);
	AUTO_FREE char *root = must_format("/proc/%d/root", pid);
	AUTO_FREE char *text = file_read(status_path, MAX_STATUS_BYTES, NULL);
	uint64_t own_pid, user;
	struct jit_map *map;

	/* The last of the user ids is the one that the process creates files with. */
	if (!text || !last_number(text, "\nUid:", &user))
		return NULL;
	if (!last_number(text, "\nNSpid:", &own_pid))
		own_pid = (uint64_t)pid;
	map = must_alloc(1, sizeof(*map));
	map->pid = pid;
	map->user = user;
	map->path = must_format("/tmp/perf-%llu.map", (unsigned long long)own_pid);
	map->handle = handle_of_file(find_map(root, map->path), pid, &map->status);
	if (map->handle.fd >= 0 && is_trusted(map, &map->status))
		return map;
	if (map->handle.fd < 0 && may_come_later) {
		map->is_absent = map->is_awaited = true;
		map->is_apart = own_pid != (uint64_t)pid || has_own_tmp(root);
		map->status = (struct stat){ .st_ino = clock_now() };
		return map;
	}
	jit_map_free(map);
	return NULL;
}

/* Whether a descriptor leads to the map's own file, and that has lines that are not yet read. */
static bool has_grown(const struct jit_map *map, int fd, struct stat *now)
{
	return fd >= 0 && fstat(fd, now) == 0 && now->st_dev == map->status.st_dev &&
	       now->st_ino == map->status.st_ino && now->st_uid == map->status.st_uid &&
	       now->st_nlink <= 1 && MIN((uint64_t)now->st_size, MAX_MAP_BYTES) > map->seen;
}

/* Once the process has gone, its /tmp can be found only if that is lockstat's too. */
static struct handle reopen_if_grown(struct jit_map *map)
{
	AUTO_FREE char *root = must_format("/proc/%d/root", map->pid);
	int found = find_map(root, map->path);
	struct stat now;

	if (found < 0 && !(map->is_absent && map->is_apart))
		found = find_map("", map->path);
	if (map->is_awaited && found >= 0 && fstat(found, &now) == 0 && S_ISREG(now.st_mode) &&
	    is_trusted(map, &now)) {
		map->status = now;
		map->is_absent = map->is_awaited = false;
	}
	if (has_grown(map, found, &now))
		return handle_of_file(found, map->pid, &now);
	close_if_open(&found);
	return NO_HANDLE;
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
static void read_up_to(struct jit_map *map, int fd, uint64_t size)
{
	char *text = must_alloc(size - map->parsed, 1), *line = text, *end;
	ssize_t got = TEMP_FAILURE_RETRY(pread(fd, text, size - map->parsed, (off_t)map->parsed));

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
	map->needs_indexing = true;
}

static void read_new_lines(struct jit_map *map)
{
	struct handle passing = map->handle.fd < 0 ? reopen_if_grown(map) : NO_HANDLE;
	int fd = MAX(map->handle.fd, passing.fd);
	struct stat now;

	if (has_grown(map, fd, &now))
		read_up_to(map, fd, MIN((uint64_t)now.st_size, MAX_MAP_BYTES));
	close_if_open(&passing.fd);
	map->has_new_frames = false;
}

static void prepare_look_up(struct jit_map *map)
{
	uint64_t began = clock_now(), ended;
	bool rested = began >= map->rest_until;

	if (rested)
		read_new_lines(map);
	if (map->needs_indexing)
		spans_index(&map->spans);
	map->needs_indexing = false;
	ended = clock_now();
	if (rested)
		map->rest_until = ended + REST_FACTOR * (ended - began);
}

void jit_map_close(struct jit_map *map)
{
	read_new_lines(map);
	close_if_open(&map->handle.fd);
}

bool jit_map_tend(struct jit_map *map)
{
	bool is_last_chance = !map->nr_users && (map->handle.fd >= 0 || map->is_awaited);

	if (is_last_chance || (map->handle.fd < 0 ? map->has_new_frames : !map->handle.may_stay))
		jit_map_close(map);
	/* A file that comes after its process has gone is that of the next one with the same id. */
	map->is_awaited &= map->nr_users > 0;
	return map->nr_users;
}

void jit_map_free(struct jit_map *map)
{
	if (!map)
		return;
	close_if_open(&map->handle.fd);
	free(map->path);
	vec_free(&map->functions);
	spans_free(&map->spans);
	strings_free(&map->storage);
	free(map);
}

struct dso_symbol jit_map_function_at(struct jit_map *map, uint64_t address)
{
	size_t index;

	prepare_look_up(map);
	index = spans_find(&map->spans, address);
	return index < map->functions.nr ? map->functions.items[index] : (struct dso_symbol){ 0 };
}

void jit_map_for_each_function(struct jit_map *map, void (*visit)(struct dso_symbol, void *),
			       void *context)
{
	prepare_look_up(map);
	/* By index, since a look-up from visit() can make the list grow. */
	for (size_t i = 0; i < map->functions.nr; i++)
		visit(map->functions.items[i], context);
}
