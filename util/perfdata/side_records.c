/* From the records of tasks, mappings, cgroups and losses to events. */
#include "util/perfdata/decoding.h"

#include <sys/sysmacros.h>

#include "util/perfdata/kernel.h"

static struct event head_of(enum event_kind kind, const struct origin *origin)
{
	return (struct event){ (uint8_t)kind, 0, cpu_of(origin), origin->pid, origin->tid, 0 };
}

static enum status queue(struct decoding *decoding, uint64_t time, const void *event, size_t size,
			 const void *more, size_t more_size)
{
	char *room = order_add(decoding->order, time, size + more_size);

	if (!room)
		return STATUS_CANNOT;
	memcpy(room, event, size);
	if (more_size)
		memcpy(room + size, more, more_size);
	return STATUS_OK;
}

static enum status read_name(struct decoding *decoding, struct perf_record *record,
			     struct origin origin)
{
	struct name_event event = { .by_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC };

	origin.pid = (int32_t)cursor_u32(&record->body);
	origin.tid = (int32_t)cursor_u32(&record->body);
	event.head = head_of(EVENT_NAME, &origin);
	strncpy(event.name, cursor_string(&record->body), sizeof(event.name) - 1);
	return queue(decoding, origin.time, &event, sizeof(event), NULL, 0);
}

static enum status read_fork(struct decoding *decoding, struct perf_record *record,
			     struct origin origin)
{
	struct fork_event event = { .predates = record->misc & PERF_RECORD_MISC_FORK_EXEC };

	origin.pid = (int32_t)cursor_u32(&record->body);
	cursor_u32(&record->body); /* the parent's process */
	origin.tid = (int32_t)cursor_u32(&record->body);
	event.parent_tid = (int32_t)cursor_u32(&record->body);
	event.head = head_of(record->type == PERF_RECORD_FORK ? EVENT_FORK : EVENT_EXIT, &origin);
	return queue(decoding, origin.time, &event, sizeof(event), NULL, 0);
}

/* Returns the path, which is in the record. */
static const char *parse_map(struct perf_record *record, struct map_event *event)
{
	struct cursor *body = &record->body;

	event->head.pid = (int32_t)cursor_u32(body);
	event->head.tid = (int32_t)cursor_u32(body);
	event->start = cursor_u64(body);
	event->size = cursor_u64(body);
	event->offset = cursor_u64(body);
	if (record->type != PERF_RECORD_MMAP2)
		return cursor_string(body);
	if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		size_t size = cursor_u8(body);
		const void *id = cursor_take(body, 3) ? cursor_take(body, BUILD_ID_BYTES) : NULL;

		event->build_id = build_id_of_bytes(id, id ? MIN(size, BUILD_ID_BYTES) : 0);
	} else {
		uint32_t major = cursor_u32(body), minor = cursor_u32(body);

		event->device = makedev(major, minor);
		event->inode = cursor_u64(body);
		cursor_u64(body); /* the inode's generation */
	}
	cursor_u64(body); /* the protection and the flags */
	return cursor_string(body);
}

static enum status read_map(struct decoding *decoding, struct perf_record *record,
			    struct origin origin)
{
	uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct map_event event = { .head = head_of(EVENT_MAP, &origin) };
	const char *path = parse_map(record, &event);

	if (record->body.failed || record->misc & PERF_RECORD_MISC_MMAP_DATA)
		return STATUS_OK;
	if (mode == PERF_RECORD_MISC_KERNEL)
		kernel_note_mapping(decoding->decoder->recording, &event, path);
	if (mode != PERF_RECORD_MISC_USER || !decoding->decoder->user_stacks)
		return STATUS_OK;
	return queue(decoding, origin.time, &event, offsetof(struct map_event, path), path,
		     strlen(path) + 1);
}

/* The kernel writes this once there is room again, so the gap began at the record before. */
static enum status read_loss(struct decoding *decoding, struct cursor *body,
			     const struct origin *origin)
{
	struct loss_event event = { head_of(EVENT_LOSS, origin), origin->time };

	cursor_u64(body); /* which event's ring buffer */
	decoding->lost_in_rings = saturating_add(decoding->lost_in_rings, cursor_u64(body));
	return queue(decoding, MIN(decoding->cpu_times[event.head.cpu], origin->time), &event,
		     sizeof(event), NULL, 0);
}

enum status decode_side_record(struct decoding *decoding, struct perf_record *record)
{
	struct origin origin = origin_take(decoding->decoder->recording, &record->body);
	struct cursor *body = &record->body;
	enum status status = STATUS_OK;
	uint64_t number;

	if (record->type == PERF_RECORD_COMM) {
		status = read_name(decoding, record, origin);
	} else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
		status = read_fork(decoding, record, origin);
	} else if (record->type == PERF_RECORD_LOST) {
		status = read_loss(decoding, body, &origin);
	} else if (record->type == PERF_RECORD_CGROUP) {
		number = cursor_u64(body);
		cgroups_add(decoding->decoder->cgroups, number, cursor_string(body));
	} else {
		status = read_map(decoding, record, origin);
	}
	note_time(decoding, &origin);
	return status;
}
