#include "util/symbol/proc_maps.h"

#include <dirent.h>
#include <limits.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "util/base/file.h"
#include "util/base/parse.h"
#include "util/base/text.h"
#include "util/symbol/moved_code.h"

#define MAX_MAPS_SIZE	  (256UL << 20)
#define START_STACK_FIELD 28
/* A file's segments are at most a huge page apart, on either side of its code. */
#define MAX_GAP (4 * MIB)

/* A line that is executable or has a file. The path points into the text. */
struct line {
	struct mapped_file file;
	uint64_t offset;
	bool is_code;
	bool is_private_file;
	bool may_be_copy;
};

struct lines {
	VEC_MEMBERS(struct line);
};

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
static void parse_line(struct lines *lines, int task, char *text)
{
	struct line line = { .file.pid = task };
	const char *access = "";
	uint64_t major, minor;
	bool has_file;

	if (!parse_hex(take_field(&text, "-"), &line.file.start) ||
	    !parse_hex(take_field(&text, " "), &line.file.end) ||
	    !*(access = take_field(&text, " ")) ||
	    !parse_hex(take_field(&text, " "), &line.offset) ||
	    !parse_hex(take_field(&text, ":"), &major) ||
	    !parse_hex(take_field(&text, " "), &minor) ||
	    !parse_decimal(take_field(&text, " "), &line.file.inode) || !text)
		return;
	text += strspn(text, " ");
	line.is_code = strchr(access, 'x');
	line.may_be_copy = line.is_code && (!*text || text_starts_with(text, "[anon") ||
					    text_ends_with(text, " (deleted)"));
	restore_path(text);
	has_file = mapping_names_a_file(text);
	line.is_private_file = has_file && strchr(access, 'p');
	line.file.path = text;
	line.file.device = makedev((unsigned int)major, (unsigned int)minor);
	if (line.is_code || has_file)
		vec_push(lines, line);
}

/* Maps the parts of a line that are copies of a file's code, if the file was loaded with that bias.
 */
static void add_copies(struct address_space *space, const struct line *line, struct dso *dso,
		       uint64_t bias)
{
	for (uint64_t at = line->file.start; at < line->file.end;) {
		struct code_segment code = dso_code_after(dso, at - bias);
		uint64_t start = MAX(at, code.address + bias);
		uint64_t end = MIN(line->file.end, code.address + code.size + bias);

		if (!code.size || start >= end ||
		    moved_code_compare(line->file.pid, start, dso, start - bias) != CODE_SAME)
			return;
		address_space_map(space, start, end, code.offset + (start - bias - code.address),
				  dso);
		at = end;
	}
}

/* Code that has been moved still lies among the other segments of its file. */
static void try_neighbour(struct address_space *space, const struct line *line,
			  const struct line *neighbour)
{
	enum {
		MOST_IN_A_PAGE = 4
	};
	uint64_t linked;
	struct dso *dso;

	if (!neighbour->is_private_file || MIN(line->file.start - neighbour->file.end,
					       neighbour->file.start - line->file.end) > MAX_GAP)
		return;
	dso = dsos_get(address_space_dsos(space), &neighbour->file);
	for (size_t i = 0;
	     i < MOST_IN_A_PAGE && dso_address_of_page(dso, neighbour->offset, i, &linked); i++)
		add_copies(space, line, dso, neighbour->file.start - linked);
}

static void add_line(struct address_space *space, const struct lines *lines,
		     const struct line *line)
{
	struct dsos *dsos = address_space_dsos(space);
	struct dso *dso = NULL;

	if (mapping_names_a_file(line->file.path))
		dso = dsos_get(dsos, &line->file);
	else if (strcmp(line->file.path, "[vdso]") == 0 && line->file.start > UINT32_MAX)
		dso = dsos_vdso(dsos); /* a 32-bit process has a different one */
	address_space_map(space, line->file.start, line->file.end, line->offset, dso);
	if (!line->may_be_copy || (dso && dso_problem(dso) != MISSING_DAMAGED))
		return;
	if (line > lines->items)
		try_neighbour(space, line, line - 1);
	if (line + 1 < lines->items + lines->nr)
		try_neighbour(space, line, line + 1);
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
	int pid = address_space_pid(space);
	AUTO_FREE char *maps = read_task_file(pid, task, "maps");
	struct lines lines = { 0 };

	/* Only a check made afterwards shows that no exec came before the reading. */
	if (!maps || !maps[0] || (start_stack && !has_start_stack(pid, task, start_stack)))
		return false;
	for (char *rest = maps; rest;)
		parse_line(&lines, task, strsep(&rest, "\n"));
	vec_for_each(line, &lines)
		if (line->is_code)
			add_line(space, &lines, line);
	vec_free(&lines);
	return true;
}

bool address_space_read_proc(struct address_space *space, uint64_t start_stack)
{
	AUTO_FREE char *path = must_format("/proc/%d/task", address_space_pid(space));
	/* The leader is listed first. Once it has exited it has no maps, but other threads do. */
	DIR *tasks = address_space_pid(space) ? opendir(path) : NULL;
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
