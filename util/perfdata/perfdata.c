#include "util/perfdata/perfdata.h"

#include "util/base/clock.h"
#include "util/base/names.h"
#include "util/base/text.h"
#include "util/perfdata/decoding.h"
#include "util/perfdata/kernel.h"
#include "util/perfdata/suitability.h"
#include "util/perfdata/waits.h"
#include "util/reader/read.h"

/* A file has every wait, so its steps can be finer than those of a live run. */
#define TIME_STEP NS_PER_MS

struct perf_reading {
	struct request *request; /* a copy, which has its own list of cgroups */
	struct source source;
	struct recording recording;
	struct sinks sinks;
	struct cgroups *cgroups;
	struct ksyms *ksyms;
	struct waits waits;
	const struct decoder *decoder;
};

static enum status prepare(void *context)
{
	struct perf_reading *reading = context;

	return suitability_check(&reading->recording, reading->request);
}

static enum status load_symbols(struct perf_reading *reading, uint64_t ip)
{
	const struct request *request = reading->request;
	AUTO_FREE char *problem = NULL;
	enum status status;

	if (!request_needs_symbols(request))
		return STATUS_OK;
	status = kernel_load_symbols(&reading->recording, request, ip, reading->ksyms, &problem);
	status = status ?: request_check_symbols(request, problem);
	if (!status)
		request_warn_of_symbols(problem);
	return status;
}

static bool has_cgroup(const char *path, const void *cgroups)
{
	return cgroups_have(cgroups, path);
}

static void split_cgroups(struct perf_reading *reading)
{
	struct scope *scope = &reading->request->scope;

	strings_free(&scope->cgroups);
	vec_for_each(list, &scope->cgroup_lists)
		names_split_known(*list, has_cgroup, reading->cgroups, &scope->cgroups);
}

static enum status start(void *context, uint64_t ip)
{
	struct perf_reading *reading = context;
	const struct recording *recording = &reading->recording;
	const struct request *request = reading->request;
	struct waits *waits = &reading->waits;
	enum status status = load_symbols(reading, ip);

	if (status)
		return status;
	split_cgroups(reading);
	vec_for_each(item, &request->filters.locks)
		if (!request_resolve_lock(*item, reading->ksyms, &waits->locks))
			return fail_usage(
				"unknown lock '%s': give -L an address or a name from -a addr (in perf.data only global locks have names, with CONFIG_KALLSYMS_ALL or --vmlinux)",
				*item);
	if (request_needs_user_frames(request)) {
		waits->tasks.mappings = processes_new(request->search);
		waits->tasks.code = user_code_new(recording, reading->source.last_change,
						  kernel_is_running(recording), request->lines,
						  waits->tasks.mappings);
	}
	waits_start(waits, recording_lacks_cpus(recording));
	return STATUS_OK;
}

static void deliver(void *context, uint64_t time, const void *event)
{
	struct perf_reading *reading = context;
	struct over_time *over_time = &reading->sinks.tally->over_time;

	/* By now the earliest record has been seen, since events are delivered in order. */
	if (time && !over_time->start)
		over_time->start = reading->decoder->first_time;
	waits_apply(&reading->waits, time, event);
}

static void describe(const struct perf_reading *reading, const struct decoder *decoder,
		     uint64_t left_out, struct profile *profile)
{
	const struct recording *recording = &reading->recording;
	uint64_t start = recording->wall_clock + decoder->first_time - recording->sample_clock;
	struct short_text date = text_of_date(start, false);

	meta_update(
		&profile->meta,
		&(struct meta){
			.kernel = recording->release,
			.arch = recording->arch,
			.cpus = { recording->nr_cpus != 0, recording->nr_cpus },
			.start = recording->wall_clock && decoder->first_time ? date.text : NULL,
			.duration_ns = MIN(decoder->last_time - decoder->first_time, INT64_MAX),
			.perf_data = { .given = true,
				       .command = recording->command,
				       .cut_short = recording->cut_short ||
						    source_was_stopped(&reading->source),
				       .left_out = left_out },
		});
	series_end_at(&profile->over_time, profile->meta.duration_ns);
	if (profile->tape)
		profile->tape->clocks =
			(struct tape_clocks){ decoder->first_time, decoder->last_time,
					      .epoch = recording->wall_clock ?
							       recording->wall_clock -
								       recording->sample_clock :
							       0 };
	request_describe(reading->request, &profile->meta);
	if (recording->follows_tasks || recording_lacks_cpus(recording))
		profile->meta.scope.all_cpus = false;
}

static void warn_of_gaps(const struct perf_reading *reading)
{
	const struct recording *recording = &reading->recording;

	if (source_was_stopped(&reading->source))
		log_loss("reading %s was cut short by a signal, so its later waits are missing",
			 recording->name);
	else if (recording->cut_short)
		log_loss(
			"%s is cut short, as when perf is killed, so its last waits may be missing",
			recording->name);
	if (recording_lacks_cpus(recording))
		log_loss(
			"%s covers %zu of %u CPUs, so the waits of a task that sleeps and wakes on another are missing or run together, and names may be out of date: record them all, and give -C to lockstat",
			recording->name, recording->cpus.nr, recording->nr_cpus);
}

static enum status read_waits(struct perf_reading *reading, struct profile **profile)
{
	const struct request *request = reading->request;
	struct decoder decoder = {
		.recording = &reading->recording,
		.tally = reading->sinks.tally,
		.cgroups = reading->cgroups,
		.kernel_stacks = request_needs_kernel_stacks(request) ||
				 keys_name_locks(&request->keys) || request->tape.room,
		.user_stacks = request_needs_user_frames(request),
		.prepare = prepare,
		.start = start,
		.deliver = deliver,
		.context = reading,
	};
	struct reader reader = reader_for(request, reading->ksyms, reading->cgroups);
	enum status status;
	uint64_t left_out;

	reading->decoder = &decoder;
	status = decode_all(&decoder, &reading->source);
	reading->decoder = NULL;
	if (status)
		return status;
	vec_for_each(path, &request->scope.cgroups)
		if (!cgroups_have(reading->cgroups, *path))
			return fail_usage(
				"%s has no cgroup '%s': -a cgroup lists those that waited, by path if it was recorded with --synth all",
				reading->recording.name, *path);
	left_out = waits_finish(&reading->waits, decoder.complete_until);
	reading->sinks.tally->lost[LOST_INPUT] = decoder.lost_records;
	sinks_settle(&reading->sinks, UINT64_MAX);
	reader.starts_in_lock = true;
	*profile = reader_read(&reader, reading->sinks.tally);
	describe(reading, &decoder, left_out, *profile);
	warn_of_gaps(reading);
	rules_warn_of_unmatched(&request->rules);
	return STATUS_OK;
}

enum status perfdata_read(const char *name, int fd, const void *start,
			  const struct request *request, struct profile **profile)
{
	struct request own = *request;
	struct perf_reading reading = { .request = &own };
	enum status status = source_open(&reading.source, name, fd, start, PERFDATA_MAGIC_BYTES);

	if (status)
		return status;
	sinks_open(&reading.sinks, request_tally_limit(request),
		   &(struct sink_settings){ .time_step = request->time_step ? TIME_STEP : 0,
					    .tape = request->tape });
	reading.cgroups = cgroups_at("");
	reading.ksyms = ksyms_new();
	own.reads_file = true;
	own.scope.cgroups = (struct strings){ 0 };
	split_cgroups(&reading);
	reading.waits = (struct waits){ .request = &own,
					.sinks = &reading.sinks,
					.ksyms = reading.ksyms,
					.cgroups = reading.cgroups };
	status = recording_read_header(&reading.recording, &reading.source) ?:
			 read_waits(&reading, profile);

	strings_free(&own.scope.cgroups);
	waits_free(&reading.waits);
	vec_free(&reading.waits.locks);
	sinks_close(&reading.sinks);
	user_code_free(reading.waits.tasks.code);
	processes_free(reading.waits.tasks.mappings);
	ksyms_free(reading.ksyms);
	cgroups_free(reading.cgroups);
	recording_free(&reading.recording);
	source_close(&reading.source);
	return status;
}
