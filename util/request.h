/* What to trace or read, as the user asked for it. The struct owns its lists. */
#ifndef UTIL_REQUEST_H
#define UTIL_REQUEST_H

#include "util/profile/filter.h"
#include "util/profile/single/tape.h"
#include "util/runtime/rules.h"
#include "util/symbol/ksyms.h"
#include "util/symbol/search/search.h"

#define DEFAULT_MAX_ENTRIES 16384
#define LIMIT_MAX_ENTRIES   1048576
#define DEFAULT_MAX_STACK   32
#define LIMIT_MAX_STACK	    110
#define LIMIT_LONGEST	    1000
/* The probe's rows are collected at each step, so a shorter one would cost more. */
#define DEFAULT_TIME_STEP UINT64_C(50000000)

/* A wait is in scope if it matches any item of each list that has items. */
struct scope {
	struct numbers pids;
	struct numbers tids;
	struct numbers cpus;
	struct strings comms;
	struct strings cgroup_lists; /* as typed, since which commas split depends on the machine */
	struct strings cgroups;
	bool all_cpus;
	bool children; /* of `pids`, and all their descendants */
};

enum locks {
	LOCKS_KERNEL,
	LOCKS_USER,
	LOCKS_BOTH,
};

/* An item of -J. */
struct wanted_delay {
	char *lock;
	uint64_t ns;
};

struct request {
	struct keys keys;
	enum locks locks;
	struct scope scope;
	struct filters filters;
	struct rule_sources rule_sources;
	struct rules rules; /* from those, once the options have been checked */
	VEC(struct wanted_delay) delays;
	char **command;	    /* not owned; NULL for none */
	uint64_t duration;  /* 0 for no limit */
	uint64_t interval;  /* 0 for a run that is not cut into any */
	uint64_t time_step; /* the first of the waiting over time, or 0 to keep none */
	struct tape_settings tape;
	size_t max_entries, max_stack;
	size_t longest;	      /* how many single waits to list */
	bool finds_deadlocks; /* even if the rows are not by owner */
	bool want_stacks;     /* even if no key or filter needs them */
	bool hides_stacks;    /* nothing will print or save them, so a caller may be enough */
	bool user_stacks;     /* under kernel locks */
	bool spares_spinners; /* but not under those that only spin */
	bool reads_file;      /* which has no holders, so its timeline goes without them */
	bool lines;
	bool self_check;
	bool command_to_stderr;
	const char *kallsyms;
	const char *vmlinux;
	struct search *search; /* NULL unless an option has asked for one */
};

void request_free(struct request *request);
/* The types that --locks and -Y leave. Idle ones are among them unless -Y names others. */
uint32_t request_types(const struct request *request);
/* Whether waits are put down to their holders, and whether to what those were doing as well. */
bool request_blames(const struct request *request);
bool request_needs_causes(const struct request *request);
/* Whether some waits are named one by one, with their threads, locks and holders' places. */
bool request_names_waits(const struct request *request);
/* Whether the report says who blocks whom at its end, and whether that is looked up at all. */
bool request_lists_blocked(const struct request *request);
bool request_finds_owners(const struct request *request);
bool request_needs_stacks(const struct request *request);
bool request_needs_kernel_stacks(const struct request *request);
/* Whether nothing looks further up a kernel stack than the lock's caller. */
bool request_needs_only_callers(const struct request *request);
/* Whether kernel lock waits need the user frames under them. */
bool request_needs_user_frames(const struct request *request);
/* Whether anything in user code is looked at. */
bool request_sees_user_code(const struct request *request);
bool request_needs_symbols(const struct request *request);
/* The file of --vmlinux or, without that and --kallsyms, that kernel's under --symbols. Or NULL. */
const char *request_vmlinux(const struct request *request, const char *build_id);
/* `problem` is why there are no kernel symbols, or NULL. Fails if an option must have them. */
enum status request_check_symbols(const struct request *request, const char *problem);
/* Tells that problem, if any, once the run is sure to go on without them. */
void request_warn_of_symbols(const char *problem);
/* Adds what an item of -L means if it is an address or a global lock. Returns whether it is. */
bool request_resolve_lock(const char *item, const struct ksyms *ksyms, struct numbers *addresses);
/* How many rows there is room for. */
size_t request_tally_limit(const struct request *request);
/* Whether it leaves anything out. */
bool scope_is_narrowed(const struct scope *scope);
/* For scope_includes(). `comms` has room for the scope's. */
void scope_make_test(const struct scope *scope, struct scope_test *test, struct comm *comms);
/* A name as the kernel would keep it. */
struct comm comm_of(const char *name);
/* With no other scope given, the command and its descendants are the scope. */
bool request_follows_command(const struct request *request);
/* The part of a meta that says which figures the run will measure. */
struct meta request_measures(const struct request *request);
/* Records which rules gave the verdicts. */
void request_describe_rules(const struct request *request, struct meta *meta);
/* Records the kinds of lock, the scope, the rules and the filters in a profile's meta. */
void request_describe(const struct request *request, struct meta *meta);

#endif
