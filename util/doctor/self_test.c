/* The checks that trace a load of lockstat's own, just as `lockstat contention` would. */
#include "util/doctor/checkup.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "bpf/abi/types.h"
#include "util/arch/ports.h"
#include "util/base/clock.h"
#include "util/base/file.h"
#include "util/base/text.h"
#include "util/doctor/known_load.h"
#include "util/live/session.h"

#define MESSAGE_PREFIX "lockstat: "
#define REPORT_IT      "run doctor again on a quieter machine, and if it still fails, report it"
/* Anything shorter is not one of the known waits. */
#define KNOWN_AT_LEAST (15 * NS_PER_MS)
/* How long the load contends for a spinlock, at first and when that has shown no wait. */
#define SHORT_SPIN (200 * NS_PER_MS)
#define LONG_SPIN  (3000 * NS_PER_MS)

struct outcome {
	struct known_load load;
	struct profile *profile;
	char *messages; /* what lockstat said on the way */
};

static enum status trace_known_load(int results, struct profile **profile)
{
	AUTO_FREE char *option = must_format("--" KNOWN_LOAD_OPTION "=%d", results);
	char *command[] = { (char[]){ "/proc/self/exe" }, (char[]){ "doctor" }, option, NULL };
	struct request request = {
		.keys = { { KEY_TASK, KEY_CALLER }, 2 },
		.command = command,
		.max_entries = DEFAULT_MAX_ENTRIES,
		.max_stack = DEFAULT_MAX_STACK,
		.self_check = true,
		.command_to_stderr = true,
	};
	struct session *session = NULL;
	enum status status = session_open(&request, &session) ?: session_run(session, profile);

	session_free(session);
	return status;
}

/* Returns whether the load ran and was traced. Messages are kept, to become a check's text. */
static bool run_quietly(uint64_t spin_time, struct outcome *outcome)
{
	int messages = memfd_create("messages", MFD_CLOEXEC), results = memfd_create("results", 0);
	int saved = dup(STDERR_FILENO);
	bool traced = false;

	if (messages >= 0 && results >= 0 && saved >= 0 &&
	    write(results, &spin_time, sizeof(spin_time)) == sizeof(spin_time) &&
	    dup2(messages, STDERR_FILENO) >= 0) {
		log_set_level(LOG_ALWAYS);
		traced = trace_known_load(results, &outcome->profile) == STATUS_OK &&
			 pread(results, &outcome->load, sizeof(outcome->load), 0) ==
				 sizeof(outcome->load);
		if (dup2(saved, STDERR_FILENO) >= 0 && lseek(messages, 0, SEEK_SET) == 0)
			outcome->messages = file_read_rest(messages, "", 0, SIZE_MAX, NULL);
	} else {
		outcome->messages = must_format(
			"cannot start the self-test (%s): raise 'ulimit -n'", strerror(errno));
	}
	close(saved);
	close(results);
	close(messages);
	return traced;
}

static void outcome_clear(struct outcome *outcome)
{
	profile_free(outcome->profile);
	free(outcome->messages);
	*outcome = (struct outcome){ 0 };
}

static bool saw_spinlock_waits(const struct profile *profile)
{
	vec_for_each(entry, &profile->entries)
		if ((*entry)->types == TYPE_BIT(LOCK_SPINLOCK))
			return true;
	return false;
}

/*
 * On a busy machine, or in a guest whose CPUs take turns, the spinners may never meet in a short
 * run. So only a long run that shows no wait is evidence that such waits are invisible.
 */
static bool run_self_test(struct outcome *outcome)
{
	if (!run_quietly(SHORT_SPIN, outcome))
		return false;
	if (outcome->load.spinners < 2 || saw_spinlock_waits(outcome->profile))
		return true;
	outcome_clear(outcome);
	return run_quietly(LONG_SPIN, outcome);
}

static void check_known_waits(struct checkup *checkup, const struct outcome *outcome)
{
	const struct known_load *load = &outcome->load;
	uint64_t waits = 0, total = 0;
	const char *caller = "";

	vec_for_each(item, &outcome->profile->entries) {
		const struct entry *entry = *item;

		if (strcmp(entry->labels[KEY_TASK].name, KNOWN_WAITER) != 0 ||
		    !(entry->types & (TYPE_BIT(LOCK_MUTEX) | TYPE_BIT(LOCK_RT_MUTEX))) ||
		    entry->figures.total <= total)
			continue;
		caller = entry->labels[KEY_CALLER].name;
		total = entry->figures.total;
		waits = 0;
		vec_for_each(bucket, &entry->figures.histogram)
			waits += bucket_lower_bound(bucket->index) >= KNOWN_AT_LEAST ?
					 bucket->count :
					 0;
	}

	if (!waits || waits != load->waits || total < load->wait_total / 10 * 9 ||
	    total > load->wait_total / 10 * 11)
		checkup_add(checkup, "self-test", FINDING_FAILED,
			    "made %" PRIu64 " waits of %s in all, but traced %" PRIu64
			    " of %s: " REPORT_IT,
			    load->waits, text_of_time(load->wait_total).text, waits,
			    text_of_time(total).text);
	else if (!text_starts_with(caller, KNOWN_FUNCTION) && !name_is_address(caller))
		checkup_add(
			checkup, "self-test", FINDING_FAILED,
			"waits in " KNOWN_FUNCTION
			" were put down to %s: use --skip-frame if that is a lock function, and report it",
			caller);
	else
		checkup_add(checkup, "self-test", FINDING_OK,
			    "%" PRIu64 " known waits in %s, traced as %s and timed as %s", waits,
			    caller, text_of_time(total).text, text_of_time(load->wait_total).text);
}

static void check_shortcut(struct checkup *checkup, const struct profile *profile)
{
	uint64_t checked = profile->meta.kernel_stacks.checked;

	if (profile->meta.kernel_stacks.wrong)
		checkup_add(
			checkup, "stack-shortcut", FINDING_FAILED,
			"it gave a wrong stack: always give --self-check, which corrects that, and report it");
	else if (!arch_native()->has_orc)
		checkup_add(
			checkup, "stack-shortcut", FINDING_SKIPPED,
			"it is for ORC unwind tables, and kernels of this architecture have none");
	else if (checked)
		checkup_add(checkup, "stack-shortcut", FINDING_OK,
			    "%" PRIu64 " stacks agreed with the kernel's unwinder", checked);
	else
		checkup_add(
			checkup, "stack-shortcut", FINDING_WARNING,
			"it is off, so a wait's stack costs a few microseconds: it needs kernel symbols, and CONFIG_UNWINDER_ORC=y; -a task takes no stacks");
}

static void check_spinlocks(struct checkup *checkup, const struct outcome *outcome)
{
	if (saw_spinlock_waits(outcome->profile))
		checkup_add(checkup, "spinlocks", FINDING_OK, "their waits fire the tracepoints");
	else if (outcome->load.spinners < 2)
		checkup_add(checkup, "spinlocks", FINDING_SKIPPED, "one CPU cannot contend");
	else if (outcome->load.spinners == 2)
		checkup_add(
			checkup, "spinlocks", FINDING_WARNING,
			"their waits are invisible, since a first waiter fires no tracepoint: use three CPUs or more, or in a guest, paravirtual spinlocks");
	else
		checkup_add(
			checkup, "spinlocks", FINDING_WARNING,
			"contended ones fired no tracepoint%s",
			arch_native()->spinlock_advice ?:
				": run doctor again on a quieter machine, and check that the kernel has CONFIG_QUEUED_SPINLOCKS=y");
}

void checkup_self_test(struct checkup *checkup)
{
	static const char *const dependents[] = { "stack-shortcut", "spinlocks" };
	struct outcome outcome = { 0 };

	if (checkup_failed(checkup)) {
		checkup_add(checkup, "self-test", FINDING_SKIPPED, "a check above has failed");
	} else if (run_self_test(&outcome)) {
		check_known_waits(checkup, &outcome);
		check_shortcut(checkup, outcome.profile);
		check_spinlocks(checkup, &outcome);
	} else {
		const char *said = outcome.messages && *outcome.messages ?
					   outcome.messages :
					   "it was interrupted: run it again";

		said += text_starts_with(said, MESSAGE_PREFIX) ? strlen(MESSAGE_PREFIX) : 0;
		checkup_add(checkup, "self-test", FINDING_FAILED, "%.*s", (int)strcspn(said, "\n"),
			    said);
	}
	if (!outcome.load.spinners)
		array_for_each(name, dependents)
			checkup_add(checkup, *name, FINDING_SKIPPED, "the self-test did not run");
	outcome_clear(&outcome);
}
