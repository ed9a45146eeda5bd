#include "util/perfdata/file/records.h"

#include <zstd.h>

#define HEADER_BYTES sizeof(struct perf_event_header)
/* Room for the part of a record that is left over, and for as much again to be added. */
#define INFLATED_BYTES ((size_t)3 * (UINT16_MAX + 1))

/* The records that perf adds to the kernel's. */
enum {
	RECORD_EVENT = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_ID_INDEX = 69,
	RECORD_AUX_DATA = 71,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED_SIZED = 83,
};

struct walk {
	struct recording *recording;
	struct source *source;
	record_fn *handle;
	void *context;

	/* The compressed records make up one stream, whose own records lie across them. */
	ZSTD_DStream *inflater;
	unsigned char *inflated;
	size_t nr_inflated;
};

/* Returns the size of the whole record, which may be less than its header's. */
static size_t take_header(struct cursor *bytes, struct perf_record *record)
{
	record->type = cursor_u32(bytes);
	record->misc = cursor_u16(bytes);
	return cursor_u16(bytes);
}

static enum status too_small(const struct walk *walk, uint64_t offset, size_t size)
{
	return fail_corrupt(walk->recording->name, offset, "a record cannot have %zu bytes", size);
}

static enum status check_fit(const struct walk *walk, const struct perf_record *record)
{
	if (!record->body.failed)
		return STATUS_OK;
	return fail_corrupt(walk->recording->name, record->body.offset,
			    "a record of type %u is too short for what it holds", record->type);
}

static enum status walk_inflated(struct walk *walk, uint64_t offset)
{
	struct cursor unread = cursor_over(walk->inflated, walk->nr_inflated, offset);
	enum status status = STATUS_OK;

	while (!status && unread.left >= HEADER_BYTES) {
		struct cursor rest = unread;
		struct perf_record record;
		size_t size = take_header(&rest, &record);

		if (size < HEADER_BYTES)
			return too_small(walk, offset, size);
		if (size > unread.left)
			break;
		record.body = cursor_part(&rest, size - HEADER_BYTES, 1);
		unread = rest;
		status = walk->handle(walk->context, &record) ?: check_fit(walk, &record);
	}
	memmove(walk->inflated, unread.at, unread.left);
	walk->nr_inflated = unread.left;
	return status;
}

static enum status inflate(struct walk *walk, struct cursor compressed)
{
	ZSTD_inBuffer in = { compressed.at, compressed.left, 0 };
	enum status status = STATUS_OK;

	if (!walk->inflater) {
		walk->inflater = must(ZSTD_createDStream());
		walk->inflated = must_alloc(INFLATED_BYTES, 1);
	}
	for (bool more = in.size; more && !status;) {
		ZSTD_outBuffer out = { walk->inflated, INFLATED_BYTES, walk->nr_inflated };
		size_t result = ZSTD_decompressStream(walk->inflater, &out, &in);

		if (ZSTD_isError(result))
			return fail_corrupt(walk->recording->name, compressed.offset,
					    "its compressed data is not valid (%s)",
					    ZSTD_getErrorName(result));
		more = in.pos < in.size || out.pos == out.size;
		walk->nr_inflated = out.pos;
		status = walk_inflated(walk, compressed.offset);
	}
	return status;
}

/* Unlike a record's own, these bytes follow it. */
static enum status read_tracing_data(struct walk *walk, struct cursor *body)
{
	uint32_t size = cursor_u32(body);
	struct cursor bytes;

	if (body->failed)
		return STATUS_OK;
	if (size > SOURCE_MAX_PIECE)
		return fail_corrupt(walk->recording->name, body->offset,
				    "its tracing data cannot have %u bytes", size);
	bytes = source_take(walk->source, size);
	if (!bytes.failed)
		return recording_add_feature(walk->recording, FEATURE_TRACING_DATA, &bytes);
	walk->recording->cut_short = true;
	walk->recording->data_end = 0;
	return STATUS_OK;
}

static enum status route(struct walk *walk, struct perf_record *record)
{
	struct recording *recording = walk->recording;
	struct cursor *body = &record->body;
	enum status status = STATUS_OK;

	switch (record->type) {
	case RECORD_EVENT:
		status = recording_add_event(recording, body);
		if (!status)
			recording_add_ids(recording, *body);
		return status;
	case RECORD_TRACING_DATA:
		return read_tracing_data(walk, body);
	case RECORD_BUILD_ID:
		recording_add_build_id(recording, record->misc, body);
		return STATUS_OK;
	case RECORD_ID_INDEX:
		recording_add_id_index(recording, body);
		return STATUS_OK;
	case RECORD_AUX_DATA:
		if (!source_skip(walk->source, cursor_u64(body))) {
			recording->cut_short = true;
			recording->data_end = 0;
		}
		return STATUS_OK;
	case RECORD_FEATURE:
		return recording_add_feature(recording, cursor_u64(body), body);
	case RECORD_COMPRESSED:
		return inflate(walk, *body);
	case RECORD_COMPRESSED_SIZED:
		return inflate(walk, cursor_part(body, cursor_u64(body), 1));
	default:
		return walk->handle(walk->context, record);
	}
}

static enum status walk_file(struct walk *walk)
{
	struct recording *recording = walk->recording;
	struct source *source = walk->source;
	enum status status = STATUS_OK;

	while (!status && source->unread.offset < recording->data_end) {
		struct cursor header = source_peek(source, HEADER_BYTES);
		struct perf_record record;
		size_t size = take_header(&header, &record);

		if (!header.failed && size < HEADER_BYTES)
			return too_small(walk, header.offset, size);
		if (size > recording->data_end - header.offset && !recording->cut_short)
			return fail_corrupt(recording->name, header.offset,
					    "a record of %zu bytes runs past the end of the data",
					    size);
		record.body = source_take(source, size);
		if (header.failed || record.body.failed) {
			recording->cut_short |= source->unread.left || source_was_stopped(source) ||
						!recording->is_pipe;
			break;
		}
		cursor_take(&record.body, HEADER_BYTES);
		status = route(walk, &record) ?: check_fit(walk, &record);
	}
	return status ?: source_status(source);
}

enum status records_walk(struct recording *recording, struct source *source, record_fn *handle,
			 void *context)
{
	struct walk walk = { recording, source, handle, context, NULL, NULL, 0 };
	enum status status = walk_file(&walk);

	recording->cut_short |= walk.nr_inflated != 0;
	ZSTD_freeDStream(walk.inflater);
	free(walk.inflated);
	return status;
}
