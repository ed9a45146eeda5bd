/* A decoder, and its inside for the files that turn each kind of record into events. */
#ifndef UTIL_PERFDATA_DECODING_H
#define UTIL_PERFDATA_DECODING_H

#include "bpf/abi/tables.h"
#include "util/perfdata/event.h"
#include "util/perfdata/file/records.h"
#include "util/perfdata/order.h"
#include "util/perfdata/user_code.h"
#include "util/symbol/cgroups.h"

/*
 * A record can be older than any of the round before its own, but not than those of the round
 * before that. With -z, perf can leave records in its compressor for one round more.
 */
#define ROUNDS_HELD   3
#define RECENT_STACKS 61

/* The caller fills in the first part, and owns what that points to. */
struct decoder {
	struct recording *recording;
	struct tally *tally; /* keeps the kernel stacks */
	struct cgroups *cgroups;
	bool kernel_stacks;
	bool user_stacks;
	/* Called before the first sample, by when the file has described itself. */
	enum status (*prepare)(void *context);
	/* Called before any event is delivered, with the address of the first lock event or 0. */
	enum status (*start)(void *context, uint64_t ip);
	order_deliver_fn *deliver; /* gets a struct event */
	void *context;

	uint64_t first_time;
	uint64_t last_time;
	uint64_t complete_until; /* no record before this is missing from the end of the file */
	uint64_t lost_records;
};

struct decoding {
	struct decoder *decoder;
	struct order *order;
	bool prepared;
	bool started;
	uint64_t round_ends[ROUNDS_HELD]; /* the latest time so far at each, newest first */
	uint64_t cpu_times[MAX_CPUS + 1]; /* of each one's latest record */
	const struct raw_stack *recent_stacks[RECENT_STACKS];
	struct user_words user;
	uint64_t lost_in_rings;
	uint64_t lost_by_events;
};

static inline uint16_t cpu_of(const struct origin *origin)
{
	return (uint16_t)MIN(origin->cpu, MAX_CPUS);
}

/* perf gives the time 0 to the records that it makes up. */
static inline void note_time(struct decoding *decoding, const struct origin *origin)
{
	struct decoder *decoder = decoding->decoder;

	if (!origin->time)
		return;
	if (!decoder->first_time || origin->time < decoder->first_time)
		decoder->first_time = origin->time;
	decoder->last_time = MAX(decoder->last_time, origin->time);
	decoding->cpu_times[cpu_of(origin)] = origin->time;
}

static inline enum status ensure_prepared(struct decoding *decoding)
{
	if (decoding->prepared)
		return STATUS_OK;
	decoding->prepared = true;
	return decoding->decoder->prepare(decoding->decoder->context);
}

static inline enum status ensure_started(struct decoding *decoding, uint64_t ip)
{
	if (decoding->started)
		return STATUS_OK;
	decoding->started = true;
	return decoding->decoder->start(decoding->decoder->context, ip);
}

/* decode.c */
enum status decode_all(struct decoder *decoder, struct source *source);
/* samples.c */
enum status decode_sample(struct decoding *decoding, struct cursor *body);
enum status decode_user_chain(struct decoding *decoding, struct cursor *body);
/* side_records.c */
enum status decode_side_record(struct decoding *decoding, struct perf_record *record);

#endif
