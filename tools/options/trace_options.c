#include "tools/options/trace_options.h"

#include <string.h>

#include "bpf/abi/tables.h"
#include "tools/options/symbol_options.h"
#include "util/base/clock.h"
#include "util/base/names.h"
#include "util/base/parse.h"
#include "util/base/text.h"
#include "util/profile/types.h"
#include "util/symbol/cgroups.h"

/* Defines a handler whose body sees `request` and `value`. */
#define HANDLER(name) OPTION_HANDLER(name, struct request, request)

HANDLER(set_keys)
{
	return keys_parse(value, &request->keys);
}

/* In the order of enum locks. */
static const char *const lock_spellings[] = { "kernel", "user", "kernel,user", "user,kernel" };

static void list_locks(struct strings *words)
{
	strings_add(words, lock_spellings[LOCKS_KERNEL]);
	strings_add(words, lock_spellings[LOCKS_USER]);
}

static const struct values lock_values = { .shape = VALUE_LIST, .list = list_locks };

HANDLER(set_locks)
{
	for (size_t i = 0; i < ARRAY_SIZE(lock_spellings); i++) {
		if (strcmp(value, lock_spellings[i]) == 0) {
			request->locks = MIN((enum locks)i, LOCKS_BOTH);
			return STATUS_OK;
		}
	}
	return fail_usage("bad value '%s' for --locks: use kernel, user or kernel,user", value);
}

const struct option lock_options[] = {
	{ 0, "locks", "KIND,...", "kernel (default), user, or kernel,user", .apply = set_locks,
	  &lock_values },
	{ 'u', "user", NULL, "short for --locks user: futexes, file\nlocks and System V semaphores",
	  .apply = set_locks, .implied = "user" },
	{ 0 },
};

const struct option key_options[] = {
	{ 'a', "aggregate", "KEY,...",
	  "what a row is: caller (default), task, addr,\nlock, owner, holder, cause, process, cgroup,\ntype, ucaller, or several; with no KEY, -a is\n--all-cpus, as in perf",
	  .apply = set_keys, &key_values, .alone = "all-cpus" },
	{ 't', "threads", NULL, "short for -a task", .apply = set_keys, .implied = "task" },
	{ 'l', "lock-addr", NULL, "short for -a addr", .apply = set_keys, .implied = "addr" },
	{ 0, "lock-cgroup", NULL, "short for -a cgroup", .apply = set_keys, .implied = "cgroup" },
	{ 'o', "lock-owner", NULL, "short for -a owner", .apply = set_keys, .implied = "owner" },
	{ 0 },
};

const struct option longest_options[] = {
	{ 0, "longest", "N",
	  "also list the N longest single waits, with\ntheir times, holders and causes",
	  NUMBER(1, LIMIT_LONGEST, request, longest) },
	{ 0 },
};

static enum status add_ids(const struct option *option, const char *list, struct numbers *ids)
{
	AUTO_STRINGS items = { 0 };
	enum status status = option_list(option, list, &items);

	vec_for_each(item, &items) {
		uint64_t id = 0;

		status = status ?: option_number(option, *item, 1, PID_LIMIT - 1, &id);
		vec_push(ids, id);
	}
	return status;
}

HANDLER(add_pids)
{
	return add_ids(option, value, &request->scope.pids);
}

HANDLER(add_tids)
{
	return add_ids(option, value, &request->scope.tids);
}

HANDLER(add_comm)
{
	if (!*value)
		return fail_usage("--comm needs a name that is not empty");
	strings_add(&request->scope.comms, value);
	return STATUS_OK;
}

HANDLER(add_cpus)
{
	AUTO_STRINGS items = { 0 };
	enum status status = option_list(option, value, &items);

	for (size_t i = 0; i < items.nr && !status; i++) {
		uint64_t first, last;

		if (!parse_range(items.items[i], &first, &last) || last >= MAX_CPUS)
			status = fail_usage(
				"bad CPU list '%s' for -C: give numbers and ranges, as in 0,2-5",
				value);
		for (; !status && first <= last; first++)
			vec_push(&request->scope.cpus, first);
	}
	return status;
}

static bool cgroup_exists(const char *path, const void *context UNUSED)
{
	return cgroups_machine_has(path);
}

HANDLER(add_cgroups)
{
	struct scope *scope = &request->scope;

	strings_add(&scope->cgroup_lists, value);
	names_split_known(value, cgroup_exists, NULL, &scope->cgroups);
	return option_check_items(option, value, &scope->cgroups);
}

HANDLER(set_duration)
{
	enum status status = option_time(option, value, NS_PER_S, &request->duration);

	if (!status && !request->duration)
		return fail_usage("-d needs a time above zero: leave it out to trace until Ctrl-C");
	return status;
}

const struct option scope_options[] = {
	{ 'p', "pid", "PID,...", "these processes, until they exit", .apply = add_pids,
	  &pid_values },
	{ 0, "children", NULL, "with -p, their descendants too, old and new",
	  FLAG(request, scope.children) },
	{ 0, "tid", "TID,...", "these threads, until they exit", .apply = add_tids, &tid_values },
	{ 0, "comm", "NAME", "threads or processes of this name (repeatable)", .apply = add_comm,
	  &comm_values },
	{ 'C', "cpu", "LIST", "waits that begin on these CPUs, as in 0,2-5", .apply = add_cpus },
	{ 'G', "cgroup-filter", "PATH,...", "these v2 cgroups and their descendants",
	  .apply = add_cgroups, &cgroup_values },
	{ 0, "all-cpus", NULL, "the whole machine, even with a COMMAND",
	  FLAG(request, scope.all_cpus) },
	{ 'd', "duration", "TIME", "stop after this long: 10, 1.5s, 500ms, 2m",
	  .apply = set_duration },
	{ 0 },
};

/* Which of the other names are kinds is known only once the rules have been read. */
HANDLER(add_types)
{
	struct filters *filters = &request->filters;
	size_t first = filters->type_names.nr;
	enum status status = option_list(option, value, &filters->type_names);

	for (size_t i = first; i < filters->type_names.nr; i++) {
		const char *name = filters->type_names.items[i];

		filters->types |= types_of_name(name);
		if (!types_of_name(name))
			strings_add(&filters->kinds, name);
	}
	return status;
}

HANDLER(add_rules)
{
	strings_add(&request->rule_sources.files, value);
	return *value ? STATUS_OK : fail_usage("--rules needs a file's name");
}

const struct option filter_options[] = {
	{ 'Y', "type-filter", "TYPE,...",
	  "mutex, spinlock, rwsem, rwsem:R, rwlock:W, ...,\nor a rule's kind, such as java-monitor",
	  .apply = add_types, &type_values },
	{ 'L', "lock-filter", "LOCK,...", "these locks, by name or address",
	  SYMBOLS(request, filters.locks) },
	{ 'S', "callstack-filter", "TEXT,...", "stacks with this in a function's name",
	  SYMBOLS(request, filters.functions) },
	{ 0, "exclude", "TEXT,...", "stacks without this in any function's name",
	  SYMBOLS(request, filters.excluded) },
	{ 0, "min-wait", "TIME", "waits of at least this long, as in 100us",
	  TIME(request, filters.min_wait) },
	{ 0, "skip-frame", "GLOB,...", "treat these functions as part of the lock",
	  SYMBOLS(request, filters.skip_frames) },
	{ 0, "lock-frame", "GLOB,...", "a sleep under these functions is for a lock",
	  SYMBOLS(request, rule_sources.lock_frames) },
	{ 0, "idle-frame", "GLOB,...", "a sleep under these functions is idle",
	  SYMBOLS(request, rule_sources.idle_frames) },
	{ 0, "rules", "FILE", "more such rules, which override the built-in\nones (repeatable)",
	  .apply = add_rules, &file_values },
	{ 0, "no-builtin-rules", NULL, "use only the rules that are given",
	  FLAG(request, rule_sources.no_builtin) },
	{ 0 },
};

const struct option probe_options[] = {
	{ 0, "user-stacks", NULL, "add the user frames to kernel locks' stacks",
	  FLAG(request, user_stacks) },
	{ 'M', "map-nr-entries", "N",
	  "size of the kernel tables (default " TEXT_OF(DEFAULT_MAX_ENTRIES) ")",
	  NUMBER(1, LIMIT_MAX_ENTRIES, request, max_entries) },
	{ 0, "max-stack", "N",
	  "frames to keep from the caller on (default " TEXT_OF(DEFAULT_MAX_STACK) ")",
	  NUMBER(1, LIMIT_MAX_STACK, request, max_stack) },
	{ 0, "kallsyms", "FILE", "take symbols from a copy of /proc/kallsyms",
	  INPUT(request, kallsyms) },
	{ 0, "vmlinux", "FILE", "take symbols from the kernel's ELF image",
	  INPUT(request, vmlinux) },
	{ 0, "self-check", NULL, "check every stack against the kernel's unwinder",
	  FLAG(request, self_check) },
	{ 0 },
};

HANDLER(ignore_stack_skip)
{
	uint64_t number;

	return option_number(option, value, 0, MAX_FRAMES, &number);
}

HANDLER(ignore_dump)
{
	log_warning("-D does nothing here: 'perf script' prints the events of a recording");
	return STATUS_OK;
}

const struct option perf_options[] = {
	{ 'b', "use-bpf", NULL, "BPF is always used", .apply = option_ignore },
	{ 0, "stack-skip", "N", "frames are skipped by what they are", .apply = ignore_stack_skip },
	{ 'f', "force", NULL, "a file's owner is never checked", .apply = option_ignore },
	{ 'D', "dump-raw-trace", NULL, "events are never printed", .apply = ignore_dump },
	{ 0 },
};

/* Ending an interval takes a millisecond or two. */
#define SHORTEST_INTERVAL (10 * NS_PER_MS)

HANDLER(set_interval)
{
	enum status status = option_time(option, value, NS_PER_S, &request->interval);

	if (!status && request->interval < SHORTEST_INTERVAL)
		return fail_usage("-I needs at least 10ms, not '%s'", value);
	return status;
}

const struct option interval_options[] = {
	{ 'I', "interval", "TIME", "report on each interval of this length",
	  .apply = set_interval },
	{ 0 },
};

const struct keys recorded_keys = { { KEY_CALLER, KEY_TASK, KEY_TYPE }, 3 };

struct request trace_options_defaults(void)
{
	return (struct request){ .max_entries = DEFAULT_MAX_ENTRIES,
				 .max_stack = DEFAULT_MAX_STACK };
}

/* Enough that each lock worth showing is likely to have its own among them. */
#define LONGEST_WAITS 50

void trace_options_ask_for_all(struct request *request)
{
	struct keys keys = { { KEY_ADDR, KEY_CALLER, KEY_TASK, KEY_HOLDER, KEY_CAUSE }, 5 };

	for (size_t i = 0; i < request->keys.nr; i++)
		keys_add(&keys, request->keys.items[i]);
	request->keys = keys;
	request->longest = request->longest ?: LONGEST_WAITS;
	request->finds_deadlocks = true;
}

enum status trace_options_check_types(const struct request *request)
{
	vec_for_each(name, &request->filters.type_names) {
		uint32_t types = types_of_name(*name);

		if (request->locks == LOCKS_KERNEL && types && !(types & ~TYPES_USER))
			return fail_usage(
				"-Y names a type of user lock: add -u, or --locks kernel,user");
		if (request->locks == LOCKS_KERNEL && !types && !request->rules.sees_kernel)
			return fail_usage(
				"-Y names a kind of user lock: add -u, or --locks kernel,user");
		if (request->locks == LOCKS_USER && types && !(types & TYPES_USER))
			return fail_usage(
				"-Y names a type of kernel lock: use pthread-mutex and the like, or --locks kernel,user");
	}
	return STATUS_OK;
}

enum status trace_options_check_kinds(const struct request *request, const struct profile *saved)
{
	AUTO_STRINGS known = { 0 };

	rules_list_kinds(&request->rules, &known);
	if (saved)
		vec_for_each(entry, &saved->entries)
			if (strings_have(&request->filters.kinds, (*entry)->kind))
				strings_add_once(&known, (*entry)->kind);
	vec_for_each(kind, &request->filters.kinds) {
		AUTO_FREE char *advice = strings_have(&known, *kind) ? NULL : types_advice();

		if (advice)
			return fail_usage("unknown lock type '%s': %s, or the kind of a rule",
					  *kind, advice);
	}
	return STATUS_OK;
}

enum status trace_options_check_waits(const struct request *request)
{
	if (request->lines && !request_sees_user_code(request))
		return fail_usage("--lines is for user frames: add -u or --user-stacks");
	return trace_options_check_kinds(request, NULL) ?: trace_options_check_types(request);
}

enum status trace_options_check(struct request *request)
{
	if (request->scope.pids.nr && request->scope.tids.nr)
		return fail_usage("-p and --tid cannot be combined: give one of them");
	if (request->scope.children && !request->scope.pids.nr && !request_follows_command(request))
		return fail_usage("--children takes in the descendants of -p: add -p PID");
	if (request->kallsyms && request->vmlinux)
		return fail_usage("--kallsyms and --vmlinux cannot be combined: give one of them");
	return rules_load(&request->rules, &request->rule_sources, &request->filters.skip_frames) ?:
		       symbol_options_prepare(request);
}
