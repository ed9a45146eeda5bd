#include "util/perfdata/suitability.h"

#include "util/perfdata/kernel.h"
#include "util/perfdata/user_code.h"

#define HOW_TO_RECORD "record with 'perf lock record'"

static bool has_tracepoints(const struct recording *recording)
{
	vec_for_each(event, &recording->events)
		if ((*event)->attr.type == PERF_TYPE_TRACEPOINT)
			return true;
	return false;
}

/* A tracepoint has the same number and layout in every boot of a kernel that it is built into. */
static enum status find_formats(struct recording *recording)
{
	if (recording->has_tracing_data || (!recording->cut_short && !has_tracepoints(recording)))
		return STATUS_OK;
	if (!recording->cut_short || recording->is_pipe)
		return fail_cannot(
			"%s %s the tracing data that describes its events: copy or record it again",
			recording->name, recording->cut_short ? "is cut short before" : "lacks");
	if (!kernel_is_running(recording))
		return fail_cannot(
			"%s is cut short, and lacks the tracing data that describes its events: read it as root on the kernel that it was recorded on, which can stand in for that",
			recording->name);
	if (!recording_add_running_formats(recording))
		return fail_cannot(
			"%s is cut short, and lacks the tracing data that describes its events: for the running kernel's to stand in, run 'mount -t tracefs none /sys/kernel/tracing'",
			recording->name);
	return STATUS_OK;
}

static enum status check_event(const char *name, const struct perf_event_attr *attr)
{
	if (attr->freq || attr->sample_period > 1)
		return fail_cannot(
			"%s has only a sample of the lock events, so they cannot be paired: " HOW_TO_RECORD
			", without -c or -F",
			name);
	if (!(attr->sample_type & PERF_SAMPLE_TIME) || !(attr->sample_type & PERF_SAMPLE_RAW))
		return fail_cannot("%s has lock events with no %s: " HOW_TO_RECORD, name,
				   attr->sample_type & PERF_SAMPLE_RAW ? "timestamps" : "fields");
	if (attr->write_backward)
		return fail_cannot(
			"%s was recorded with --overwrite, which leaves gaps that it does not mark: " HOW_TO_RECORD
			", without that option",
			name);
	return STATUS_OK;
}

static enum status cannot_answer(const char *name, const char *missing, const char *what,
				 const char *option)
{
	return fail_usage("%s has no %s, so it cannot answer %s: record with %s", name, missing,
			  what, option);
}

static enum status check_request(const struct recording *recording, const struct request *request)
{
	const struct perf_event_attr *attr = recording_attr(recording, EDGE_BEGIN);
	bool chains = attr->sample_type & PERF_SAMPLE_CALLCHAIN;
	bool copies = user_stacks_are_copied(recording, attr);
	const char *name = recording->name;

	if (request->locks != LOCKS_KERNEL)
		return fail_usage(
			"%s is a perf.data file, which has no user locks: record them with 'lockstat record -u'",
			name);
	if (keys_have(&request->keys, KEY_OWNER) || request_blames(request))
		return fail_usage(
			"%s is a perf.data file, which does not say who held a lock: record with 'lockstat record -a owner,holder'",
			name);
	for (enum key key = 0; key < NR_KEYS; key++)
		if (keys_have(&request->keys, key) && !all_keys[key].in_perf_data)
			return cannot_answer(name, "such key", key_name(key), "'lockstat record'");
	if (request_needs_kernel_stacks(request) && (!chains || attr->exclude_callchain_kernel))
		return cannot_answer(name, "kernel callchains",
				     "-a caller, -S or anything else that needs stacks",
				     "-g, or use -a task or -a addr");
	if (request_needs_user_frames(request) && !copies && attr->exclude_callchain_user)
		return cannot_answer(name, "user frames", "--user-stacks or -a ucaller",
				     "--call-graph dwarf");
	if ((keys_have(&request->keys, KEY_CGROUP) || request->scope.cgroups.nr) &&
	    !(attr->sample_type & PERF_SAMPLE_CGROUP))
		return cannot_answer(name, "cgroups", "-a cgroup or -G",
				     "--all-cgroups --synth all");
	if (request->scope.cpus.nr && !(attr->sample_type & PERF_SAMPLE_CPU))
		return cannot_answer(name, "CPU numbers", "-C", "--sample-cpu");
	if (keys_have(&request->keys, KEY_UCALLER) && !copies)
		log_warning(
			"%s has frame-pointer callchains, which skip the caller of any function that keeps no frame pointer, such as libc's: record with --call-graph dwarf to be sure of -a ucaller",
			name);
	return STATUS_OK;
}

enum status suitability_check(struct recording *recording, const struct request *request)
{
	const struct perf_event_attr *begin, *end;
	enum status status = find_formats(recording);

	if (status)
		return status;
	recording_find_locks(recording);
	begin = recording_attr(recording, EDGE_BEGIN);
	end = recording_attr(recording, EDGE_END);
	if (!begin && !end)
		return fail_cannot(
			"%s has no lock contention events: " HOW_TO_RECORD
			", or with 'perf record -g -e lock:contention_begin,lock:contention_end' on a kernel with lockdep",
			recording->name);
	if (!begin || !end)
		return fail_cannot(
			"%s lacks lock:contention_%s, and a wait takes both: " HOW_TO_RECORD,
			recording->name, begin ? "end" : "begin");
	status = check_event(recording->name, begin) ?: check_event(recording->name, end);
	return status ?: check_request(recording, request);
}
