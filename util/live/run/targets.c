#include "util/live/run/targets.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/text.h"
#include "util/live/run/family.h"

static bool thread_exists(int tid)
{
	return sched_getscheduler(tid) >= 0 || errno != ESRCH;
}

/* A process's first thread lingers after its exit, until the others go and the parent looks. */
static bool thread_is_zombie(int tid)
{
	return family_standing_of(tid).state == 'Z';
}

static bool has_ended(const struct target *target)
{
	struct pollfd exit = { .fd = target->fd, .events = POLLIN };

	if (target->fd >= 0)
		return poll(&exit, 1, 0) > 0;
	return !thread_exists(target->id) || thread_is_zombie(target->id);
}

/* One that has gone is added to *gone instead. */
static enum status add_target(struct targets *targets, int id, bool whole_process, char **gone)
{
	struct target target = { id, whole_process ? (int)syscall(SYS_pidfd_open, id, 0) : -1 };
	int error = errno;

	targets->any = true;
	if (has_ended(&target)) {
		close_if_open(&target.fd);
		text_append(gone, ", ", text_of_count((uint64_t)id).text);
		return STATUS_OK;
	}
	vec_push(&targets->alive, target);
	if (!whole_process || target.fd >= 0)
		return STATUS_OK;
	if (error == EINVAL || error == ENOENT)
		return fail_usage(
			"%d is a thread, not a process: use --tid %d, or give -p its process", id,
			id);
	return fail_cannot("cannot watch process %d: %s", id, strerror(error));
}

enum status targets_open(struct targets *targets, const struct scope *scope)
{
	const char *what = scope->pids.nr ? "process" : "thread";
	enum status status = STATUS_OK;
	AUTO_FREE char *gone = NULL;

	vec_for_each(pid, &scope->pids)
		status = status ?: add_target(targets, (int)*pid, true, &gone);
	vec_for_each(tid, &scope->tids)
		status = status ?: add_target(targets, (int)*tid, false, &gone);
	if (status || !gone)
		return status;
	if (!targets->alive.nr)
		return fail_cannot(
			"no running %s %s: it has exited, or is outside this PID namespace; check with ps",
			what, gone);
	log_loss(
		"no running %s %s: it has exited, or is outside this PID namespace; tracing the others",
		what, gone);
	return STATUS_OK;
}

bool targets_have_ended(struct targets *targets)
{
	while (targets->alive.nr && has_ended(&targets->alive.items[targets->alive.nr - 1]))
		close_if_open(&targets->alive.items[--targets->alive.nr].fd);
	return targets->any && !targets->alive.nr;
}

void targets_close(struct targets *targets)
{
	while (targets->alive.nr)
		close_if_open(&targets->alive.items[--targets->alive.nr].fd);
	vec_free(&targets->alive);
}
