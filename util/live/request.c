#include "util/live/request.h"

#include "util/profile/json_value.h"

void request_free(struct request *request)
{
	vec_free(&request->scope.pids);
	vec_free(&request->scope.tids);
	vec_free(&request->scope.cpus);
	strings_free(&request->scope.comms);
	strings_free(&request->scope.cgroups);
	filters_free(&request->filters);
}

bool request_needs_stacks(const struct request *request)
{
	return request->want_stacks || request->self_check || request->filters.functions.nr ||
	       keys_have(&request->keys, KEY_CALLER) || keys_have(&request->keys, KEY_UCALLER) ||
	       request->user_stacks;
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
