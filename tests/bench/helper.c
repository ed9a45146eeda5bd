/*
 * The parts of the benchmark that need libbpf.
 *
 *   helper empty COMMAND...    runs the command with empty handlers attached
 *   helper stats COMMAND...    runs it with the kernel timing BPF programs, then prints, as JSON,
 *                              each tracing program's figures and the memory of all maps
 */
#include <bpf/bpf.h>
#include <err.h>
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

static int with_empty_handlers(char **command)
{
	struct empty_bpf *skeleton = empty_bpf__open_and_load();
	int status;

	if (!skeleton || empty_bpf__attach(skeleton))
		err(1, "cannot attach the empty handlers");
	status = run(command);
	empty_bpf__destroy(skeleton);
	return status;
}

static void print_programs(void)
{
	const char *separator = "";

	for (__u32 id = 0; bpf_prog_get_next_id(id, &id) == 0;) {
		struct bpf_prog_info info = { 0 };
		__u32 size = sizeof(info);
		int fd = bpf_prog_get_fd_by_id(id);

		if (fd < 0)
			continue;
		if (!bpf_obj_get_info_by_fd(fd, &info, &size) &&
		    info.type == BPF_PROG_TYPE_TRACING) {
			printf("%s{\"name\": \"%s\", \"ns\": %llu, \"runs\": %llu}", separator,
			       info.name, info.run_time_ns, info.run_cnt);
			separator = ", ";
		}
		close(fd);
	}
}

static unsigned long long memory_of_map(int fd)
{
	static const char field[] = "memlock:";
	unsigned long long bytes = 0;
	char text[256];
	FILE *info;

	snprintf(text, sizeof(text), "/proc/self/fdinfo/%d", fd);
	info = fopen(text, "re");
	if (!info)
		err(1, "%s", text);
	while (fgets(text, sizeof(text), info))
		if (strncmp(text, field, strlen(field)) == 0)
			bytes = strtoull(text + strlen(field), NULL, 10);
	fclose(info);
	return bytes;
}

static unsigned long long memory_of_maps(void)
{
	unsigned long long bytes = 0;

	for (__u32 id = 0; bpf_map_get_next_id(id, &id) == 0;) {
		int fd = bpf_map_get_fd_by_id(id);

		if (fd < 0)
			continue;
		bytes += memory_of_map(fd);
		close(fd);
	}
	return bytes;
}

static int with_statistics(char **command)
{
	int statistics = bpf_enable_stats(BPF_STATS_RUN_TIME), status;

	if (statistics < 0)
		err(1, "cannot turn on BPF statistics");
	status = run(command);
	close(statistics);
	fputs("{\"event\": \"stats\", \"programs\": [", stdout);
	print_programs();
	printf("], \"map_bytes\": %llu}\n", memory_of_maps());
	return status;
}

int main(int argc, char **argv)
{
	if (argc > 2 && strcmp(argv[1], "empty") == 0)
		return with_empty_handlers(argv + 2);
	if (argc > 2 && strcmp(argv[1], "stats") == 0)
		return with_statistics(argv + 2);
	errx(2, "usage: helper empty|stats COMMAND...");
}
