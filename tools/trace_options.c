#include "tools/trace_options.h"

#include <string.h>

#include "bpf/lock_data.h"
#include "util/base/clock.h"
#include "util/base/names.h"
#include "util/base/parse.h"
#include "util/base/text.h"
#include "util/profile/types.h"
#include "util/symbol/cgroups.h"

#define TEXT_OF(macro) QUOTE(macro)
#define QUOTE(text)    #text

/* Defines a handler whose body sees `request` and `value`. */
#define HANDLER(name) OPTION_HANDLER(name, struct request, request)

HANDLER(set_keys)
{
	if (strcmp(value, "b") == 0 || *value == '-')
		return fail_usage(
			"-a takes keys here, as in '-a caller': for perf's -a use --all-cpus, and -b is not needed");
	return keys_parse(value, &request->keys);
}

HANDLER(by_task)
{
	return keys_parse("task", &request->keys);
}

HANDLER(by_addr)
{
	return keys_parse("addr", &request->keys);
}

HANDLER(by_cgroup)
{
	return keys_parse("cgroup", &request->keys);
}

HANDLER(by_owner)
{
	return keys_parse("owner", &request->keys);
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

HANDLER(user_locks)
{
	request->locks = LOCKS_USER;
	return STATUS_OK;
}

const struct option lock_options[] = {
	{ 0, "locks", "KIND,...", "kernel (default), user, or kernel,user", set_locks,
	  &lock_values },
	{ 'u', "user", NULL, "short for --locks user: pthread and other\nfutex locks", user_locks,
	  NULL },
	{ 0 },
};

const struct option key_options[] = {
	{ 'a', "aggregate", "KEY,...",
	  "what a row is: caller (default), task, addr,\nlock, owner, holder, process, cgroup, type,\nucaller, or several",
	  set_keys, &key_values },
	{ 't', "threads", NULL, "short for -a task", by_task, NULL },
	{ 'l', "lock-addr", NULL, "short for -a addr", by_addr, NULL },
	{ 0, "lock-cgroup", NULL, "short for -a cgroup", by_cgroup, NULL },
	{ 'o', "lock-owner", NULL, "short for -a owner", by_owner, NULL },
	{ 0 },
};

static enum status add_ids(const char *option, const char *list, struct numbers *ids)
{
	struct strings items = { 0 };
	enum status status = option_list(option, list, &items);

	for (size_t i = 0; i < items.nr && !status; i++) {
		uint64_t id = 0;

		status = option_number(option, items.items[i], 1, PID_LIMIT - 1, &id);
		vec_push(ids, id);
	}
	strings_free(&items);
	return status;
}

HANDLER(add_pids)
{
	return add_ids("-p", value, &request->scope.pids);
}

HANDLER(add_tids)
{
	return add_ids("--tid", value, &request->scope.tids);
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
	struct strings items = { 0 };
	enum status status = option_list("-C", value, &items);

	for (size_t i = 0; i < items.nr && !status; i++) {
		uint64_t first, last;

		if (!parse_range(items.items[i], &first, &last) || last >= MAX_CPUS)
			status = fail_usage(
				"bad CPU list '%s' for -C: give numbers and ranges, as in 0,2-5",
				value);
		for (; !status && first <= last; first++)
			vec_push(&request->scope.cpus, first);
	}
	strings_free(&items);
	return status;
}

static bool cgroup_exists(const char *path, const void *context __attribute__((unused)))
{
	return cgroups_machine_has(path);
}

HANDLER(add_cgroups)
{
	struct scope *scope = &request->scope;

	strings_add(&scope->cgroup_lists, value);
	names_split_known(value, cgroup_exists, NULL, &scope->cgroups);
	return option_check_items("-G", value, &scope->cgroups);
}

HANDLER(set_all_cpus)
{
	request->scope.all_cpus = true;
	return STATUS_OK;
}

HANDLER(set_duration)
{
	enum status status = option_time("-d", value, NS_PER_S, &request->duration);

	if (!status && !request->duration)
		return fail_usage("-d needs a time above zero: leave it out to trace until Ctrl-C");
	return status;
}

const struct option scope_options[] = {
	{ 'p', "pid", "PID,...", "these processes, until they exit", add_pids, &pid_values },
	{ 0, "tid", "TID,...", "these threads, until they exit", add_tids, &tid_values },
	{ 0, "comm", "NAME", "threads or processes of this name (repeatable)", add_comm,
	  &comm_values },
	{ 'C', "cpu", "LIST", "waits that begin on these CPUs, as in 0,2-5", add_cpus, NULL },
	{ 'G', "cgroup-filter", "PATH,...", "these v2 cgroups and their descendants", add_cgroups,
	  &cgroup_values },
	{ 0, "all-cpus", NULL, "the whole machine, even with a COMMAND", set_all_cpus, NULL },
	{ 'd', "duration", "TIME", "stop after this long: 10, 1.5s, 500ms, 2m", set_duration,
	  NULL },
	{ 0 },
};

HANDLER(add_types)
{
	return option_list("-Y", value, &request->filters.type_names) ?:
		       types_parse(value, &request->filters.types);
}

static enum status add_symbols(const char *option, const char *list, struct strings *items)
{
	names_split_symbols(list, items);
	return option_check_items(option, list, items);
}

HANDLER(add_locks)
{
	return add_symbols("-L", value, &request->filters.locks);
}

HANDLER(add_functions)
{
	return add_symbols("-S", value, &request->filters.functions);
}

HANDLER(set_min_wait)
{
	return option_time("--min-wait", value, 0, &request->filters.min_wait);
}

HANDLER(add_skip_frames)
{
	return add_symbols("--skip-frame", value, &request->filters.skip_frames);
}

const struct option filter_options[] = {
	{ 'Y', "type-filter", "TYPE,...", "mutex, spinlock, rwsem, rwsem:R, rwlock:W, ...",
	  add_types, &type_values },
	{ 'L', "lock-filter", "LOCK,...", "these locks, by name or address", add_locks, NULL },
	{ 'S', "callstack-filter", "TEXT,...", "stacks with this in a function's name",
	  add_functions, NULL },
	{ 0, "min-wait", "TIME", "waits of at least this long, as in 100us", set_min_wait, NULL },
	{ 0, "skip-frame", "GLOB,...", "treat these functions as part of the lock", add_skip_frames,
	  NULL },
	{ 0 },
};

HANDLER(set_max_entries)
{
	uint64_t number = 0;
	enum status status = option_number("-M", value, 1, LIMIT_MAX_ENTRIES, &number);

	request->max_entries = (uint32_t)number;
	return status;
}

HANDLER(set_max_stack)
{
	uint64_t number = 0;
	enum status status = option_number("--max-stack", value, 1, LIMIT_MAX_STACK, &number);

	request->max_stack = (uint32_t)number;
	return status;
}

HANDLER(set_kallsyms)
{
	request->kallsyms = value;
	return STATUS_OK;
}

HANDLER(set_vmlinux)
{
	request->vmlinux = value;
	return STATUS_OK;
}

HANDLER(set_self_check)
{
	request->self_check = true;
	return STATUS_OK;
}

HANDLER(add_user_stacks)
{
	request->user_stacks = true;
	return STATUS_OK;
}

HANDLER(add_lines)
{
	request->lines = true;
	return STATUS_OK;
}

const struct option probe_options[] = {
	{ 0, "user-stacks", NULL, "add the user frames to kernel locks' stacks", add_user_stacks,
	  NULL },
	{ 0, "lines", NULL,
	  "add files, lines and inlined callers to user\nframes, where there is DWARF", add_lines,
	  NULL },
	{ 'M', "map-nr-entries", "N",
	  "size of the kernel tables (default " TEXT_OF(DEFAULT_MAX_ENTRIES) ")", set_max_entries,
	  NULL },
	{ 0, "max-stack", "N",
	  "frames to keep from the caller on (default " TEXT_OF(DEFAULT_MAX_STACK) ")",
	  set_max_stack, NULL },
	{ 0, "kallsyms", "FILE", "take symbols from a copy of /proc/kallsyms", set_kallsyms,
	  &file_values },
	{ 0, "vmlinux", "FILE", "take symbols from the kernel's ELF image", set_vmlinux,
	  &file_values },
	{ 0, "self-check", NULL, "check every stack against the kernel's unwinder", set_self_check,
	  NULL },
	{ 0 },
};

HANDLER(ignore_stack_skip)
{
	uint64_t number;

	return option_number("--stack-skip", value, 0, MAX_FRAMES, &number);
}

const struct option perf_options[] = {
	{ 'b', "use-bpf", NULL, "BPF is always used", option_ignore, NULL },
	{ 0, "stack-skip", "N", "frames are skipped by what they are", ignore_stack_skip, NULL },
	{ 'f', "force", NULL, "a file's owner is never checked", option_ignore, NULL },
	{ 0 },
};

const struct keys recorded_keys = { { KEY_CALLER, KEY_TASK, KEY_TYPE }, 3 };

struct request trace_options_defaults(void)
{
	return (struct request){ .max_entries = DEFAULT_MAX_ENTRIES,
				 .max_stack = DEFAULT_MAX_STACK };
}

enum status trace_options_check_types(const struct request *request)
{
	uint32_t types = request->filters.types;

	if (request->locks == LOCKS_KERNEL && types & TYPES_USER)
		return fail_usage("-Y names a type of user lock: add -u, or --locks kernel,user");
	if (request->locks == LOCKS_USER && types & ~TYPES_USER)
		return fail_usage(
			"-Y names a type of kernel lock: use pthread-mutex and the like, or --locks kernel,user");
	return STATUS_OK;
}

enum status trace_options_check(const struct request *request)
{
	if (request->scope.pids.nr && request->scope.tids.nr)
		return fail_usage("-p and --tid cannot be combined: give one of them");
	if (request->lines && !request_sees_user_code(request))
		return fail_usage("--lines is for user frames: add -u or --user-stacks");
	if (request->kallsyms && request->vmlinux)
		return fail_usage("--kallsyms and --vmlinux cannot be combined: give one of them");
	return STATUS_OK;
}
