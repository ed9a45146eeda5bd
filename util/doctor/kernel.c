/* The checks that only look at the machine. */
#include "util/doctor/checkup.h"

#include <event-parse.h>
#include <string.h>

#include "bpf/abi/types.h"
#include "util/arch/ports.h"
#include "util/base/file.h"
#include "util/live/kernel/symbols.h"
#include "util/live/sources/source.h"
#include "util/probe/features.h"
#include "util/probe/support.h"
#include "util/symbol/cgroups.h"

#define BEGIN_FORMAT "/sys/kernel/tracing/events/lock/contention_begin/format"

static bool require(struct checkup *checkup, const char *name, const char *problem,
		    const char *fine)
{
	checkup_add(checkup, name, problem ? FINDING_FAILED : FINDING_OK, "%s", problem ?: fine);
	return !problem;
}

/* Returns the first flag that the kernel numbers differently, or NULL. */
static const char *renumbered_flag(const struct tep_print_flag_sym *flag)
{
	static const struct {
		const char *name;
		unsigned long value;
	} expected[] = {
		{ "SPIN", LOCK_F_SPIN }, { "READ", LOCK_F_READ },     { "WRITE", LOCK_F_WRITE },
		{ "RT", LOCK_F_RT },	 { "PERCPU", LOCK_F_PERCPU }, { "MUTEX", LOCK_F_MUTEX },
	};

	for (; flag; flag = flag->next)
		array_for_each(known, expected)
			if (strcmp(flag->str, known->name) == 0 &&
			    strtoul(flag->value, NULL, 0) != known->value)
				return known->name;
	return NULL;
}

/* The flags are macros, which BTF does not have, so only the tracepoint's format tells them. */
static void check_flags(struct checkup *checkup)
{
	size_t size;
	AUTO_FREE char *format = file_read(BEGIN_FORMAT, 1 << 16, &size);
	struct tep_handle *parser = must(tep_alloc());
	const struct tep_print_arg *argument = NULL;
	struct tep_event *event = NULL;
	const char *flag;

	if (format && tep_parse_format(parser, &event, format, size, "lock") == 0)
		argument = event->print_fmt.args;
	while (argument && argument->type != TEP_PRINT_FLAGS)
		argument = argument->next;

	if (!argument)
		checkup_add(checkup, "lock-types", FINDING_SKIPPED,
			    "tracefs, which only this check needs, is not readable");
	else if ((flag = renumbered_flag(argument->flags.flags)))
		checkup_add(
			checkup, "lock-types", FINDING_FAILED,
			"this kernel has renumbered the %s flag, so types would be wrong: use a newer lockstat",
			flag);
	else
		checkup_add(checkup, "lock-types", FINDING_OK,
			    "the tracepoint's flags mean what lockstat expects");
	tep_free(parser);
}

static void check_symbols(struct checkup *checkup)
{
	struct request request = { .want_stacks = true };
	struct live_symbols symbols = { 0 };

	if (live_symbols_load(&request, &symbols) || symbols.problem) {
		checkup_add(checkup, "symbols", FINDING_WARNING, "%s", symbols.problem);
		checkup_add(checkup, "lock-names", FINDING_SKIPPED, "there are no symbols");
	} else {
		checkup_add(checkup, "symbols", FINDING_OK, "%zu kernel symbols are visible",
			    symbols.ksyms->symbols.nr);
		if (ksyms_variable_at(symbols.ksyms,
				      ksyms_address_of(symbols.ksyms, "tasklist_lock", NULL)))
			checkup_add(checkup, "lock-names", FINDING_OK, "global locks have names");
		else
			checkup_add(
				checkup, "lock-names", FINDING_WARNING,
				"global locks are named after their callers: for their own names give --vmlinux, or boot a kernel built with CONFIG_KALLSYMS_ALL=y");
	}
	live_symbols_free(&symbols);
}

static void check_cgroups(struct checkup *checkup)
{
	AUTO_FREE char *mount = cgroups_mount_point();

	if (mount)
		checkup_add(checkup, "cgroups", FINDING_OK, "cgroup v2 is at %s", mount);
	else
		checkup_add(checkup, "cgroups", FINDING_WARNING, "%s", CGROUPS_NOT_MOUNTED);
}

/* lockstat works without a source that a plain run of a command does not need. */
static void check_source(struct checkup *checkup, enum source_id id, bool has_btf)
{
	const struct wait_source *source = all_sources[id];
	const char *problem = has_btf ? source->problem() : NULL;

	if (!has_btf)
		checkup_add(checkup, source->check, FINDING_SKIPPED, "there is no BTF to look in");
	else if (problem && !(sources_of_types(TYPES_KERNEL) >> id & 1))
		checkup_add(checkup, source->check, FINDING_WARNING, "%s", problem);
	else
		require(checkup, source->check, problem, source->works);
}

/* A kernel whose spinlocks fire the tracepoint has an unlock of its own for that. */
static void check_releases(struct checkup *checkup, bool has_btf)
{
	if (!has_btf)
		checkup_add(checkup, "releases", FINDING_SKIPPED, "there is no BTF to look in");
	else if (!arch_native()->name)
		checkup_add(checkup, "releases", FINDING_SKIPPED,
			    "they are for finding holders, which takes a port");
	else if (!feature_has_contended_release())
		checkup_add(
			checkup, "releases", FINDING_WARNING,
			"the kernel has no lock:contended_release, so the holders of spinlocks are unknown, while those of other locks are found without it: boot Linux 7.3 or later");
	else if (!feature_has_function(arch_native()->traced_unlock ?:
								      "queued_spin_release_traced"))
		checkup_add(
			checkup, "releases", FINDING_WARNING,
			"the kernel has lock:contended_release, but no unlock that fires it for spinlocks, so their holders may be unknown: boot Linux 7.3 or later");
	else
		checkup_add(checkup, "releases", FINDING_OK,
			    "lock:contended_release names the holders of spinlocks");
}

static void check_architecture(struct checkup *checkup)
{
	if (arch_native()->name)
		checkup_add(checkup, "architecture", FINDING_OK, "lockstat has a port to %s",
			    arch_native()->title);
	else
		checkup_add(
			checkup, "architecture", FINDING_WARNING, "%s",
			arch_lacks(
				"it traces the kernel's locks alone, without user stacks, holders, causes, timelines, VMA locks or most percpu-rwsem writers",
				NULL));
}

void checkup_kernel(struct checkup *checkup)
{
	bool has_btf;

	require(checkup, "privileges", support_privileges_problem(),
		"allowed to load BPF programs");
	if (support_privileges_problem())
		checkup_add(checkup, "lockdown", FINDING_SKIPPED,
			    "that takes privileges to find out");
	else
		require(checkup, "lockdown", support_lockdown_problem(),
			"no lockdown forbids BPF to read the kernel's memory");
	has_btf = require(checkup, "btf", support_btf_problem(),
			  "the kernel describes its own types");
	check_architecture(checkup);
	for (enum source_id id = 0; id < NR_SOURCES; id++)
		check_source(checkup, id, has_btf);
	check_releases(checkup, has_btf);
	check_flags(checkup);
	check_symbols(checkup);
	check_cgroups(checkup);
}
