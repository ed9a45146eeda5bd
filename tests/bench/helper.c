/*
 * The parts of the benchmark that need libbpf.
 *
 *   helper empty COMMAND...    runs the command with empty handlers attached
 *   helper clock COMMAND...    the same, with handlers that read the clock
 *   helper stats COMMAND...    runs it with the kernel timing BPF programs, then prints, as JSON,
 *                              the figures of the parent's tracing programs and its maps' memory
 */
#include <bpf/bpf.h>
#include <err.h>
#include <glob.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "empty.skel.h"

static int run(char **command)
{
	int status;
	pid_t child;

	if (posix_spawnp(&child, command[0], NULL, NULL, command, environ) ||
	    waitpid(child, &status, 0) < 0)
		errx(1, "cannot run %s", command[0]);
	return status != 0;
}

static int with_empty_handlers(char **command, bool read_clock)
{
	struct empty_bpf *skeleton = empty_bpf__open();
	int status;

	if (!skeleton)
		err(1, "cannot open the empty handlers");
	skeleton->rodata->read_clock = read_clock;
	if (empty_bpf__load(skeleton) || empty_bpf__attach(skeleton))
		err(1, "cannot attach the empty handlers");
	status = run(command);
	empty_bpf__destroy(skeleton);
	return status;
}

/* Returns the number after that label in what procfs says of a descriptor, or 0. */
static unsigned long long field_of(const char *path, const char *label)
{
	unsigned long long value = 0;
	FILE *info = fopen(path, "re");
	char line[256];

	if (!info)
		return 0;
	while (fgets(line, sizeof(line), info))
		if (strncmp(line, label, strlen(label)) == 0)
			value = strtoull(line + strlen(label), NULL, 10);
	fclose(info);
	return value;
}

static void print_program(__u32 id, const char *separator)
{
	struct bpf_prog_info info = { 0 };
	__u32 size = sizeof(info);
	int fd = bpf_prog_get_fd_by_id(id);

	if (fd < 0 || bpf_obj_get_info_by_fd(fd, &info, &size))
		err(1, "cannot ask about program %u", id);
	printf("%s{\"name\": \"%s\", \"ns\": %llu, \"runs\": %llu}", separator, info.name,
	       info.run_time_ns, info.run_cnt);
	close(fd);
}

/* Only the parent's, because some other tracer may be running too. */
static void print_figures(void)
{
	unsigned long long map_bytes = 0;
	const char *separator = "";
	char pattern[64];
	glob_t descriptors;

	snprintf(pattern, sizeof(pattern), "/proc/%d/fdinfo/*", getppid());
	if (glob(pattern, 0, NULL, &descriptors))
		errx(1, "cannot list %s", pattern);
	fputs("{\"event\": \"stats\", \"programs\": [", stdout);
	for (char **path = descriptors.gl_pathv; *path; path++) {
		if (field_of(*path, "map_type:"))
			map_bytes += field_of(*path, "memlock:");
		if (field_of(*path, "prog_type:") != BPF_PROG_TYPE_TRACING)
			continue;
		print_program((__u32)field_of(*path, "prog_id:"), separator);
		separator = ", ";
	}
	printf("], \"map_bytes\": %llu}\n", map_bytes);
	globfree(&descriptors);
}

static int with_statistics(char **command)
{
	int statistics = bpf_enable_stats(BPF_STATS_RUN_TIME), status;

	if (statistics < 0)
		err(1, "cannot turn on BPF statistics");
	status = run(command);
	close(statistics);
	print_figures();
	return status;
}

int main(int argc, char **argv)
{
	if (argc > 2 && strcmp(argv[1], "empty") == 0)
		return with_empty_handlers(argv + 2, false);
	if (argc > 2 && strcmp(argv[1], "clock") == 0)
		return with_empty_handlers(argv + 2, true);
	if (argc > 2 && strcmp(argv[1], "stats") == 0)
		return with_statistics(argv + 2);
	errx(2, "usage: helper empty|clock|stats COMMAND...");
}
