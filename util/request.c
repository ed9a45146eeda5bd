#include "util/request.h"

#include <inttypes.h>
#include <string.h>

#include "util/base/text.h"

/* The kernel's row table is emptied as it fills, into a tally this many times its size. */
#define TALLY_TO_TABLE 16

void request_free(struct request *request)
{
	vec_free(&request->scope.pids);
	vec_free(&request->scope.tids);
	vec_free(&request->scope.cpus);
	strings_free(&request->scope.comms);
	strings_free(&request->scope.cgroups);
	strings_free(&request->scope.cgroup_lists);
	vec_for_each(delay, &request->delays)
		free(delay->lock);
	vec_free(&request->delays);
	filters_free(&request->filters);
	rule_sources_free(&request->rule_sources);
	rules_free(&request->rules);
	search_free(request->search);
}

uint32_t request_types(const struct request *request)
{
	uint32_t types = filters_possible_types(&request->filters);

	if (types & TYPE_MUTEX_SPIN)
		types = (types & TYPES_ALL) | TYPE_BIT(LOCK_MUTEX);
	return types & ((request->locks != LOCKS_USER ? TYPES_KERNEL : 0) |
			(request->locks != LOCKS_KERNEL ? TYPES_USER : 0));
}

bool request_blames(const struct request *request)
{
	return keys_have(&request->keys, KEY_HOLDER) || request_needs_causes(request);
}

bool request_needs_causes(const struct request *request)
{
	return keys_have(&request->keys, KEY_CAUSE) || request_names_waits(request);
}

bool request_names_waits(const struct request *request)
{
	return request->longest || (request->tape.room && !request->reads_file);
}

bool request_lists_blocked(const struct request *request)
{
	return keys_have(&request->keys, KEY_OWNER) || request->finds_deadlocks;
}

bool request_finds_owners(const struct request *request)
{
	return request_lists_blocked(request) || request_needs_causes(request);
}

bool request_needs_stacks(const struct request *request)
{
	return request->want_stacks || request->self_check || request_blames(request) ||
	       filters_see_stacks(&request->filters) || keys_name(&request->keys, NAMES_CODE) ||
	       request->user_stacks;
}

bool request_needs_kernel_stacks(const struct request *request)
{
	return request->locks != LOCKS_USER &&
	       (request_needs_stacks(request) || request->rules.sees_kernel);
}

bool request_needs_only_callers(const struct request *request)
{
	return request->hides_stacks && !request_blames(request) && !request->tape.room &&
	       !request_needs_user_frames(request) && !filters_see_stacks(&request->filters) &&
	       !request->rules.reads_kernel_frames;
}

bool request_needs_user_frames(const struct request *request)
{
	return request->locks != LOCKS_USER &&
	       (request->user_stacks || keys_have(&request->keys, KEY_UCALLER));
}

bool request_sees_user_code(const struct request *request)
{
	return request->locks != LOCKS_KERNEL || request_needs_user_frames(request);
}

/* NULL if there is none. */
static const char *option_needing_symbols(const struct request *request)
{
	const struct filters *filters = &request->filters;

	if (request_blames(request) && request->locks != LOCKS_USER)
		return keys_have(&request->keys, KEY_HOLDER) ? "-a holder" :
		       request->longest			     ? "--longest" :
		       request->tape.room		     ? "--timeline" :
							       "-a cause";
	/* Where user code is traced too, a name may well be one of its own. */
	if (request_sees_user_code(request))
		return NULL;
	vec_for_each(lock, &filters->locks)
		if (filter_lock_may_be_global(*lock))
			return "-L NAME";
	if (filters_see_stacks(filters))
		return filters_stack_option(filters);
	return filters->skip_frames.nr	  ? "--skip-frame" :
	       request->rules.sees_kernel ? "a rule for kernel functions" :
					    NULL;
}

bool request_needs_symbols(const struct request *request)
{
	if (request->delays.nr)
		return true;
	return request->locks != LOCKS_USER &&
	       (option_needing_symbols(request) || request->tape.room || request->vmlinux ||
		request->kallsyms || request->filters.locks.nr ||
		request_needs_kernel_stacks(request) || keys_name_locks(&request->keys) ||
		keys_have(&request->keys, KEY_OWNER));
}

const char *request_vmlinux(const struct request *request, const char *build_id)
{
	return request->vmlinux || request->kallsyms ? request->vmlinux :
						       search_symtab(request->search, build_id);
}

enum status request_check_symbols(const struct request *request, const char *problem)
{
	const char *option = option_needing_symbols(request);

	if (problem && option)
		return fail_cannot("%s needs symbols, and %s", option, problem);
	return STATUS_OK;
}

void request_warn_of_symbols(const char *problem)
{
	if (problem)
		log_warning("showing addresses instead of names: %s", problem);
}

bool request_resolve_lock(const char *item, const struct ksyms *ksyms, struct numbers *addresses)
{
	size_t before = addresses->nr;
	uint64_t address, offset;
	AUTO_FREE char *name = filter_lock_base(item, &offset);

	if (filter_lock_address(item, &address))
		vec_push(addresses, address);
	/* Static locks in different files can share a name, and then it means them all. */
	vec_for_each(symbol, &ksyms->symbols)
		if (!symbol->is_code && strcmp(symbol->name, name) == 0 &&
		    (!offset || ksyms_variable_around(ksyms, symbol->start + offset) == symbol))
			vec_push(addresses, symbol->start + offset);
	return addresses->nr > before;
}

size_t request_tally_limit(const struct request *request)
{
	return request->max_entries * TALLY_TO_TABLE;
}

bool scope_is_narrowed(const struct scope *scope)
{
	return scope->pids.nr || scope->tids.nr || scope->cpus.nr || scope->comms.nr ||
	       scope->cgroups.nr;
}

bool request_follows_command(const struct request *request)
{
	return request->command && !scope_is_narrowed(&request->scope) && !request->scope.all_cpus;
}

struct meta request_measures(const struct request *request)
{
	struct meta meta = { 0 };

	meta_measure_by(&meta, &request->keys);
	return meta;
}

static void add_new(struct strings *list, const struct strings *more)
{
	vec_for_each(text, more)
		strings_add_once(list, *text);
}

void request_describe_rules(const struct request *request, struct meta *meta)
{
	const struct rule_sources *sources = &request->rule_sources;
	struct meta_rules *used = &meta->rules;
	uint64_t digest = request->rules.digest;

	if (!meta_has_locks(meta, "user") && !sources->files.nr && !request->rules.sees_kernel)
		return;
	/* A saved profile still bears the marks of the rules that it was recorded with. */
	if (used->files.nr || used->lock_frames.nr || used->idle_frames.nr || used->no_builtin)
		digest = hash_string(digest, used->digest);
	free(used->digest);
	used->given = true;
	used->digest = must_format("%016" PRIx64, digest);
	used->no_builtin |= sources->no_builtin;
	add_new(&used->files, &sources->files);
	add_new(&used->lock_frames, &sources->lock_frames);
	add_new(&used->idle_frames, &sources->idle_frames);
}

void request_describe(const struct request *request, struct meta *meta)
{
	const struct scope *scope = &request->scope;
	struct meta news = { .scope = { .pids = scope->pids,
					.tids = scope->tids,
					.children = scope->children && scope->pids.nr,
					.cpus = scope->cpus,
					.comms = scope->comms,
					.cgroups = scope->cgroups,
					.command.items = request->command } };

	while (request_follows_command(request) && request->command[news.scope.command.nr])
		news.scope.command.nr++;
	news.scope.given = true;
	news.scope.all_cpus = !request_follows_command(request) && !scope_is_narrowed(scope);
	meta_update(meta, &news);
	strings_free(&meta->locks);
	if (request->locks != LOCKS_USER)
		strings_add(&meta->locks, "kernel");
	if (request->locks != LOCKS_KERNEL)
		strings_add(&meta->locks, "user");
	request_describe_rules(request, meta);
	filters_describe(&request->filters, meta);
}

void scope_make_test(const struct scope *scope, struct scope_test *test, struct comm *comms)
{
	*test = (struct scope_test){ scope->cpus.nr != 0, (uint32_t)scope->comms.nr, { 0 } };
	vec_for_each(cpu, &scope->cpus)
		if (*cpu < MAX_CPUS)
			test->cpus[*cpu / 64] |= UINT64_C(1) << *cpu % 64;
	for (size_t i = 0; i < scope->comms.nr; i++)
		comms[i] = comm_of(scope->comms.items[i]);
}

struct comm comm_of(const char *name)
{
	struct comm comm = { 0 };

	memcpy(&comm, name, strnlen(name, COMM_LEN - 1));
	return comm;
}
