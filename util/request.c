#include "util/request.h"

#include <string.h>

#include "util/profile/json_value.h"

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
	filters_free(&request->filters);
}

bool request_needs_stacks(const struct request *request)
{
	return request->want_stacks || request->self_check || request->filters.functions.nr ||
	       keys_have(&request->keys, KEY_CALLER) || keys_have(&request->keys, KEY_UCALLER) ||
	       keys_have(&request->keys, KEY_HOLDER) || request->user_stacks;
}

bool request_needs_kernel_stacks(const struct request *request)
{
	return request->locks != LOCKS_USER && request_needs_stacks(request);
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

	if (keys_have(&request->keys, KEY_HOLDER) && request->locks != LOCKS_USER)
		return "-a holder";
	/* Where user code is traced too, a name may well be one of its own. */
	if (request_sees_user_code(request))
		return NULL;
	vec_for_each(lock, &filters->locks)
		if (filter_lock_may_be_global(*lock))
			return "-L NAME";
	return filters->functions.nr ? "-S" : filters->skip_frames.nr ? "--skip-frame" : NULL;
}

bool request_needs_symbols(const struct request *request)
{
	return request->locks != LOCKS_USER &&
	       (option_needing_symbols(request) || request->vmlinux || request->kallsyms ||
		request->filters.locks.nr || request_needs_stacks(request) ||
		keys_name_locks(&request->keys) || keys_have(&request->keys, KEY_OWNER));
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
	return (size_t)request->max_entries * TALLY_TO_TABLE;
}

bool scope_is_set(const struct scope *scope)
{
	return scope->pids.nr || scope->tids.nr || scope->cpus.nr || scope->comms.nr ||
	       scope->cgroups.nr || scope->all_cpus;
}

bool request_follows_command(const struct request *request)
{
	return request->command && !scope_is_set(&request->scope);
}

static json_t *scope_json(const struct request *request)
{
	const struct scope *scope = &request->scope;
	json_t *object = must(json_object());

	if (request_follows_command(request)) {
		json_t *words = must(json_array());

		for (char **word = request->command; *word; word++)
			json_push(words, json_text(*word));
		json_put(object, "command", words);
	}
	if (scope->pids.nr)
		json_put(object, "pids", json_counts(&scope->pids));
	if (scope->tids.nr)
		json_put(object, "tids", json_counts(&scope->tids));
	if (scope->cpus.nr)
		json_put(object, "cpus", json_counts(&scope->cpus));
	if (scope->comms.nr)
		json_put(object, "comms", json_texts(&scope->comms));
	if (scope->cgroups.nr)
		json_put(object, "cgroups", json_texts(&scope->cgroups));
	if (!json_object_size(object))
		json_put(object, "all_cpus", json_true());
	return object;
}

void request_describe(const struct request *request, struct profile *profile)
{
	json_t *locks = must(json_array());

	if (request->locks != LOCKS_USER)
		json_push(locks, json_text("kernel"));
	if (request->locks != LOCKS_KERNEL)
		json_push(locks, json_text("user"));
	profile_set_meta(profile, "locks", locks);
	profile_set_meta(profile, "scope", scope_json(request));
	filters_describe(&request->filters, profile);
}
