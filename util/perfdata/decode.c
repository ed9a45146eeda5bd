/* From a perf.data file's records to events in time order. */
#include "util/perfdata/decoding.h"

#define ORDER_MEMORY (32U << 20)
/* Events are held back until there are this many bytes of them, in case some arrive late. */
#define ORDER_SLACK		  (1U << 20)
#define RECORD_CALLCHAIN_DEFERRED 22
#define MISC_DROPPED_BY_FILTER	  (1U << 15)

static enum status finish_round(struct decoding *decoding)
{
	const struct decoder *decoder = decoding->decoder;
	uint64_t *ends = decoding->round_ends;

	memmove(ends + 1, ends, (ROUNDS_HELD - 1) * sizeof(*ends));
	ends[0] = decoder->last_time;
	if (!decoding->started || order_backlog(decoding->order) < ORDER_SLACK)
		return STATUS_OK;
	return order_flush(decoding->order, ends[ROUNDS_HELD - 1], decoder->deliver,
			   decoder->context);
}

static enum status read_record(void *context, struct perf_record *record)
{
	struct decoding *decoding = context;

	switch (record->type) {
	case PERF_RECORD_SAMPLE:
		return decode_sample(decoding, &record->body);
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_LOST:
	case PERF_RECORD_CGROUP:
		return decode_side_record(decoding, record);
	case RECORD_CALLCHAIN_DEFERRED:
		return decode_user_chain(decoding, &record->body);
	case PERF_RECORD_LOST_SAMPLES:
		if (!(record->misc & MISC_DROPPED_BY_FILTER))
			decoding->lost_by_events =
				saturating_add(decoding->lost_by_events, cursor_u64(&record->body));
		return STATUS_OK;
	case RECORD_FINISHED_ROUND:
		return finish_round(decoding);
	default:
		return STATUS_OK;
	}
}

enum status decode_all(struct decoder *decoder, struct source *source)
{
	AUTO_FREE struct decoding *decoding = must_alloc(1, sizeof(*decoding));
	enum status status;

	decoding->decoder = decoder;
	decoding->order = order_new(ORDER_MEMORY);
	status = records_walk(decoder->recording, source, read_record, decoding);
	status = status ?: ensure_prepared(decoding);
	status = status ?: ensure_started(decoding, 0);
	status = status ?:
			  order_flush(decoding->order, UINT64_MAX, decoder->deliver,
				      decoder->context);
	order_free(decoding->order);

	/*
	 * perf ends by asking each event what it lost, which counts the same records again, and
	 * also those of a ring buffer that was still full at the end.
	 */
	decoder->lost_records = MAX(decoding->lost_in_rings, decoding->lost_by_events);
	decoder->complete_until = decoder->recording->cut_short || decoding->lost_by_events >
									   decoding->lost_in_rings ?
					  decoding->round_ends[1] :
					  decoder->last_time;
	return status;
}
