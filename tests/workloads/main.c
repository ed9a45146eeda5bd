#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "tests/workloads/workload.h"

static cpu_set_t allowed;

long checked(long result, const char *call)
{
	if (result == -1)
		err(1, "%s", call);
	return result;
}

void checked_error(int error, const char *call)
{
	errno = error;
	checked(error ? -1 : 0, call);
}

void announce(const struct settings *settings, const char *event, const char *details)
{
	char c = 0;

	CHECK(dprintf(STDOUT_FILENO, "{\"event\": \"%s\", \"pid\": %d%s%s}\n", event, getpid(),
		      *details ? ", " : "", details));
	while (strstr(settings->pause, event) && c != '\n' && CHECK(read(STDIN_FILENO, &c, 1)))
		;
}

void name_thread(const char *name)
{
	CHECK(prctl(PR_SET_NAME, name));
}

int available_cpus(void)
{
	return CPU_COUNT(&allowed);
}

void pin_to_nth_cpu(int nth)
{
	cpu_set_t one;
	size_t cpu = 0;

	for (nth %= available_cpus(); !CPU_ISSET(cpu, &allowed) || nth--;)
		cpu++;
	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	CHECK(sched_setaffinity(0, sizeof(one), &one));
}

void *shared_memory(size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

static double number(const char *text)
{
	char *end;
	double value = strtod(text, &end);

	if (end == text || *end)
		errx(2, "'%s' is not a number", text);
	return value;
}

static struct settings parse(int argc, char **argv)
{
	static const struct option options[] = {
		{ "waiters", required_argument, NULL, 'w' },
		{ "rounds", required_argument, NULL, 'r' },
		{ "hold", required_argument, NULL, 'h' },
		{ "cpu", required_argument, NULL, 'c' },
		{ "name", required_argument, NULL, 'n' },
		{ "pause", required_argument, NULL, 'p' },
		{ "processes", no_argument, NULL, 'P' },
		{ "kill", no_argument, NULL, 'k' },
		{ "seconds", required_argument, NULL, 's' },
		{ "operations", required_argument, NULL, 'o' },
		{ 0 },
	};
	struct settings settings = { 1, 1, 100, -1, "waiter", "", false, false, 1, 0 };

	for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		switch (option) {
		case 'w':
			settings.waiters = (int)number(optarg);
			break;
		case 'r':
			settings.rounds = (int)number(optarg);
			break;
		case 'h':
			settings.hold_ms = (int)number(optarg);
			break;
		case 'c':
			settings.cpu = (int)number(optarg);
			break;
		case 'n':
			settings.name = optarg;
			break;
		case 'p':
			settings.pause = optarg;
			break;
		case 'k':
			settings.kill = settings.processes = true;
			break;
		case 'P':
			settings.processes = true;
			break;
		case 's':
			settings.seconds = number(optarg);
			break;
		case 'o':
			settings.operations = (long)number(optarg);
			break;
		default:
			exit(2);
		}
	}
	return settings;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		int (*run)(const struct settings *);
	} workloads[] = {
		{ "mutex", run_mutex },
		{ "rwsem-read", run_rwsem_read },
		{ "rwsem-write", run_rwsem_write },
		{ "spinlock", run_spinlock },
		{ "mutex-storm", run_mutex_storm },
		{ "spinlock-storm", run_spinlock_storm },
		{ "crowd", run_crowd },
		{ "churn", run_churn },
	};
	struct settings settings = parse(argc, argv);

	CHECK(sched_getaffinity(0, sizeof(allowed), &allowed));
	announce(&settings, "start", "");
	for (size_t i = 0; optind + 1 == argc && i < sizeof(workloads) / sizeof(*workloads); i++)
		if (strcmp(argv[optind], workloads[i].name) == 0)
			return workloads[i].run(&settings);
	errx(2, "name one of the workloads in " __FILE__);
}
