/* The check of how far lockstat gets in naming the locks that are members of structs. */
#include "util/doctor/checkup.h"

#include "util/base/text.h"
#include "util/live/configure.h"
#include "util/live/kernel/naming.h"
#include "util/live/kernel/symbols.h"

#define CHECK "lock-members"

static void report(struct checkup *checkup, const struct live_naming *naming)
{
	AUTO_FREE char *missing = NULL;

	if (!naming->has_percpu)
		text_append(&missing, " or ", "per-CPU variables");
	if (!naming->has_nodes)
		text_append(&missing, " or ", "memory zones");
	if (naming->slab_problem)
		checkup_add(
			checkup, CHECK, FINDING_WARNING,
			"locks in slab objects other than the waiter's own are shown by address, since %s: it needs CONFIG_SLUB=y, CONFIG_SPARSEMEM_VMEMMAP=y and procfs",
			naming->slab_problem);
	else if (missing)
		checkup_add(
			checkup, CHECK, FINDING_WARNING,
			"locks in slab objects have names, but not those in %s: the variables need CONFIG_FAIR_GROUP_SCHED=y and BTF that lists them, and zones CONFIG_MEMCG=y or CONFIG_KALLSYMS_ALL=y",
			missing);
	else
		checkup_add(checkup, CHECK, FINDING_OK,
			    "locks in slab objects, per-CPU variables and memory zones have names");
}

void checkup_lock_members(struct checkup *checkup)
{
	struct request request = { .keys = { { KEY_LOCK }, 1 }, .max_entries = 1 };
	struct live_symbols symbols = { 0 };
	struct live_naming naming = { 0 };
	struct probe *probe = NULL;

	if (checkup_failed(checkup))
		checkup_add(checkup, CHECK, FINDING_SKIPPED, "a check above has failed");
	else if (live_symbols_start(&request, &symbols) ||
		 configure_probe(&request, &symbols, NULL, &probe) ||
		 live_naming_start(&naming, &request, probe, symbols.ksyms))
		checkup_add(
			checkup, CHECK, FINDING_FAILED,
			"the probes do not load by lock: run 'lockstat contention -a lock -v', and report what it says");
	else
		report(checkup, &naming);
	live_naming_free(&naming);
	probe_free(probe);
	live_symbols_free(&symbols);
}
