#include "util/symbol/search/debuginfod.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/base/alloc.h"
#include "util/base/clock.h"
#include "util/base/file.h"

#define LIBRARY "libdebuginfod.so.1"
#define POLL_MS 50

struct answer {
	int error; /* ELIBACC if the library cannot be loaded */
	char path[PATH_MAX];
};

/* Runs in the child. With no build id, it only loads the library. */
static int ask(const struct debuginfod *server, const char *build_id, char **path)
{
	void *library = dlopen(LIBRARY, RTLD_NOW), *client;
	void *(*begin)(void) = library ? dlsym(library, "debuginfod_begin") : NULL;
	int (*find)(void *, const char *, int, char **) =
		library ? dlsym(library, "debuginfod_find_debuginfo") : NULL;
	struct rlimit size = { server->max_mib * MIB, server->max_mib * MIB };
	AUTO_FREE char *bytes = must_format("%zu", server->max_mib * MIB);
	int result;

	if (!begin || !find)
		return ELIBACC;
	if (!build_id)
		return 0;
	/* The variable refuses a file whose size is announced, and the limit stops any other. */
	if (setenv("DEBUGINFOD_URLS", server->urls, true) ||
	    setenv("DEBUGINFOD_MAXSIZE", bytes, true) || signal(SIGXFSZ, SIG_IGN) == SIG_ERR ||
	    (setrlimit(RLIMIT_FSIZE, &size) && errno != EPERM))
		return errno;
	client = begin();
	result = client ? find(client, build_id, 0, path) : -ENOMEM;
	return result < 0 ? -result : 0;
}

static _Noreturn void run_child(const struct debuginfod *server, const char *build_id, int out)
{
	struct answer answer = { 0 };
	char *path = NULL;

	answer.error = prctl(PR_SET_PDEATHSIG, SIGKILL) ? errno : ask(server, build_id, &path);
	snprintf(answer.path, sizeof(answer.path), "%s", path ?: "");
	_exit(!file_write_all(out, &answer, sizeof(answer)));
}

/* While lockstat traces, these signals are blocked. */
static bool is_told_to_stop(void)
{
	sigset_t pending;

	return sigpending(&pending) == 0 &&
	       (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM));
}

static struct answer await_answer(int in, uint64_t deadline)
{
	struct answer answer;

	for (size_t size = 0; size < sizeof(answer);) {
		ssize_t got;

		if (is_told_to_stop() || clock_now() > deadline)
			return (struct answer){ .error = is_told_to_stop() ? EINTR : ETIME };
		if (poll(&(struct pollfd){ .fd = in, .events = POLLIN }, 1, POLL_MS) <= 0)
			continue;
		got = read(in, (char *)&answer + size, sizeof(answer) - size);
		if (got <= 0)
			return (struct answer){ .error = EPIPE };
		size += (size_t)got;
	}
	return answer;
}

static struct answer ask_through_child(const struct debuginfod *server, const char *build_id,
				       uint64_t deadline)
{
	struct answer answer;
	int ends[2];
	pid_t child;

	if (pipe2(ends, O_CLOEXEC))
		return (struct answer){ .error = errno };
	child = fork();
	if (!child)
		run_child(server, build_id, ends[1]);
	answer = (struct answer){ .error = errno };
	close(ends[1]);
	if (child > 0) {
		answer = await_answer(ends[0], deadline);
		if (kill(child, SIGKILL) || waitpid(child, NULL, 0) != child)
			log_verbose("cannot wait for process %d, which asked debuginfod", child);
	}
	close(ends[0]);
	return answer;
}

enum status debuginfod_check(struct debuginfod *server)
{
	int error;

	server->urls = server->urls ?: getenv("DEBUGINFOD_URLS");
	if (!server->urls || !server->urls[strspn(server->urls, " ")])
		return fail_usage(
			"--debuginfod needs a server: give --debuginfod=URL, or set DEBUGINFOD_URLS (sudo drops it)");
	error = ask_through_child(server, NULL, UINT64_MAX).error;
	if (error == ELIBACC)
		return fail_cannot(
			"--debuginfod cannot load " LIBRARY
			": install elfutils' client library (libdebuginfod1 on Debian); a static lockstat cannot use it");
	return error ? fail_cannot("cannot start a process for --debuginfod: %s", strerror(error)) :
		       STATUS_OK;
}

static void tell_failure(struct debuginfod *server, const char *build_id, int error)
{
	server->has_given_up =
		error == ETIME || error == EINTR || error == ECONNREFUSED || error == EHOSTUNREACH;
	if (error == ENOENT)
		log_verbose("debuginfod has nothing for build id %s", build_id);
	else if (error == ETIME)
		log_warning(
			"debuginfod has used up its time, so no more is asked of it: raise --debuginfod-time");
	else if (error == EFBIG || error == EIO)
		log_warning(
			"the debug file of build id %s is over %zu MiB, or cannot be written: raise --debuginfod-size, or make room in debuginfod's cache",
			build_id, server->max_mib);
	else
		log_warning("cannot fetch build id %s from %s: %s", build_id, server->urls,
			    strerror(error));
}

char *debuginfod_fetch(struct debuginfod *server, const char *build_id)
{
	uint64_t began = clock_now(), spent;
	struct answer answer;

	if (server->has_given_up)
		return NULL;
	log_progress("asking debuginfod for build id %s", build_id);
	answer = ask_through_child(server, build_id, began + server->time);
	log_progress_end();
	spent = clock_now() - began;
	server->time -= MIN(server->time, spent);
	if (!answer.error)
		return must_strdup(answer.path);
	tell_failure(server, build_id, answer.error);
	return NULL;
}
