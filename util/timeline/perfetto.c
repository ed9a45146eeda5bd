#include "util/timeline/perfetto.h"

#include <string.h>
#include <zlib.h>

/* Perfetto's readers take 512 KB of packets at once. */
#define BATCH_BYTES (128 * KIB)

/* The numbers of the fields in Perfetto's schema, by message. */
enum {
	TRACE_PACKET = 1,

	PACKET_CLOCKS = 6,
	PACKET_TIME = 8,
	PACKET_SEQUENCE = 10,
	PACKET_EVENT = 11,
	PACKET_TEXTS = 12,
	PACKET_FLAGS = 13,
	PACKET_COMPRESSED = 50,
	PACKET_TRACK = 60,

	CLOCKS_CLOCK = 1,
	CLOCK_ID = 1,
	CLOCK_TIME = 2,

	TEXT_NUMBER = 1,
	TEXT_BYTES = 2,

	TRACK_ID = 1,
	TRACK_NAME = 2,
	TRACK_PROCESS = 3,
	TRACK_THREAD = 4,
	TRACK_PARENT = 5,
	TRACK_COUNTER = 8,

	TASK_PID = 1,
	THREAD_TID = 2,
	THREAD_NAME = 5,
	PROCESS_NAME = 6,

	EVENT_CATEGORY = 3,
	EVENT_ARGUMENT = 4,
	EVENT_TYPE = 9,
	EVENT_NAME = 10,
	EVENT_TRACK = 11,
	EVENT_COUNT = 30,
	EVENT_STARTS_FLOW = 47,
	EVENT_ENDS_FLOW = 48,

	ARGUMENT_NAME = 1,
	ARGUMENT_NUMBER = 3,
	ARGUMENT_TEXT = 17,
};

static const unsigned int text_fields[NR_TEXT_TABLES] = { 1, 2, 3, 29 };

enum event_type {
	SLICE_BEGINS = 1,
	SLICE_ENDS,
	INSTANT,
	COUNTER,
};

enum packet_flag {
	CLEARS_TEXTS = 1,
	NEEDS_TEXTS = 2,
};

enum clock_id {
	TIME_OF_DAY = 1,
	TIME_AWAKE = 3,
	TIME_SINCE_BOOT = 6,
};

static void write_batch(struct perfetto *trace)
{
	uLongf size = compressBound(trace->packets.nr);
	AUTO_FREE Bytef *compressed = must_alloc(size, 1);
	struct message batch = { 0 };
	size_t packet = message_open_child(&batch, TRACE_PACKET);

	if (compress2(compressed, &size, trace->packets.items, trace->packets.nr, Z_BEST_SPEED))
		out_of_memory();
	message_put_bytes(&batch, PACKET_COMPRESSED, compressed, size);
	message_close_child(&batch, packet);
	fwrite(batch.items, 1, batch.nr, trace->stream);
	vec_free(&batch);
	trace->packets.nr = 0;
}

static size_t open_packet(struct perfetto *trace, uint64_t sequence)
{
	size_t packet = message_open_child(&trace->packets, TRACE_PACKET);

	message_put_number(&trace->packets, PACKET_SEQUENCE, sequence);
	return packet;
}

static void close_packet(struct perfetto *trace, size_t packet)
{
	message_close_child(&trace->packets, packet);
	if (trace->packets.nr >= BATCH_BYTES)
		write_batch(trace);
}

static void put_clock(struct message *out, enum clock_id id, uint64_t time)
{
	size_t clock = message_open_child(out, CLOCKS_CLOCK);

	message_put_number(out, CLOCK_ID, id);
	message_put_always(out, CLOCK_TIME, time);
	message_close_child(out, clock);
}

/* Times are written in Perfetto's own clock, so they need no conversion, whatever is joined on. */
void perfetto_open(struct perfetto *trace, FILE *stream, const struct tape_clocks *clocks)
{
	uint64_t salt = hash_number(clocks->from, clocks->to);
	struct message *out = &trace->packets;
	size_t packet, child;

	*trace = (struct perfetto){ stream, .time_offset = clocks->boot_ahead,
				    .sequence = salt >> 44 | 1U << 20,
				    .last_track = (salt & 0x7ff) << 24, .last_flow = salt << 32 };
	packet = open_packet(trace, trace->sequence);
	message_put_number(out, PACKET_FLAGS, CLEARS_TEXTS);
	child = message_open_child(out, PACKET_CLOCKS);
	put_clock(out, TIME_SINCE_BOOT, clocks->from + clocks->boot_ahead);
	if (clocks->is_monotonic)
		put_clock(out, TIME_AWAKE, clocks->from);
	if (clocks->epoch)
		put_clock(out, TIME_OF_DAY, clocks->epoch + clocks->from);
	message_close_child(out, child);
	close_packet(trace, packet);
}

void perfetto_close(struct perfetto *trace)
{
	if (trace->packets.nr)
		write_batch(trace);
	vec_free(&trace->packets);
	vec_free(&trace->new_texts);
	array_for_each(table, trace->texts)
		numbering_free(table);
}

/* It releases the fields, which say what kind of track it is. */
static uint64_t add_track(struct perfetto *trace, struct message *fields)
{
	/* In the events' own sequence, a thread would be taken for the writer of them all. */
	size_t packet = open_packet(trace, trace->sequence ^ 1);

	message_put_number(fields, TRACK_ID, ++trace->last_track);
	message_put_child(&trace->packets, PACKET_TRACK, fields);
	close_packet(trace, packet);
	return trace->last_track;
}

static struct message named_track(uint64_t parent, const char *name)
{
	struct message fields = { 0 };

	message_put_number(&fields, TRACK_PARENT, parent);
	message_put_text(&fields, TRACK_NAME, name);
	return fields;
}

uint64_t perfetto_track(struct perfetto *trace, uint64_t parent, const char *name)
{
	struct message fields = named_track(parent, name);

	return add_track(trace, &fields);
}

uint64_t perfetto_counter_track(struct perfetto *trace, uint64_t parent, const char *name)
{
	struct message fields = named_track(parent, name);

	message_put_bytes(&fields, TRACK_COUNTER, NULL, 0);
	return add_track(trace, &fields);
}

uint64_t perfetto_thread_track(struct perfetto *trace, const struct tape_thread *thread)
{
	struct message fields = { 0 }, task = { 0 };

	message_put_number(&task, TASK_PID, (uint64_t)thread->pid);
	message_put_number(&task, THREAD_TID, (uint64_t)thread->tid);
	message_put_text(&task, THREAD_NAME, thread->comm);
	message_put_child(&fields, TRACK_THREAD, &task);
	return add_track(trace, &fields);
}

void perfetto_name_process(struct perfetto *trace, int32_t pid, const char *name)
{
	struct message fields = { 0 }, task = { 0 };

	message_put_number(&task, TASK_PID, (uint64_t)pid);
	message_put_text(&task, PROCESS_NAME, name);
	message_put_child(&fields, TRACK_PROCESS, &task);
	add_track(trace, &fields);
}

static uint64_t intern(struct perfetto *trace, enum text_table table, const char *text)
{
	uint64_t number;

	if (numbering_add(&trace->texts[table], text, strlen(text) + 1, &number)) {
		size_t entry = message_open_child(&trace->new_texts, text_fields[table]);

		message_put_number(&trace->new_texts, TEXT_NUMBER, number + 1);
		message_put_text(&trace->new_texts, TEXT_BYTES, text);
		message_close_child(&trace->new_texts, entry);
	}
	return number + 1;
}

void perfetto_put_name(struct perfetto *trace, struct message *fields, const char *category,
		       const char *name)
{
	message_put_number(fields, EVENT_CATEGORY, intern(trace, TEXTS_OF_CATEGORIES, category));
	message_put_number(fields, EVENT_NAME, intern(trace, TEXTS_OF_NAMES, name));
}

uint64_t perfetto_argument(struct perfetto *trace, const char *name)
{
	return intern(trace, TEXTS_OF_ARGUMENTS, name);
}

static void put_argument(struct message *fields, uint64_t name, unsigned int field, uint64_t value)
{
	size_t argument = message_open_child(fields, EVENT_ARGUMENT);

	message_put_number(fields, ARGUMENT_NAME, name);
	message_put_always(fields, field, value);
	message_close_child(fields, argument);
}

void perfetto_put_value(struct message *fields, uint64_t argument, uint64_t number)
{
	put_argument(fields, argument, ARGUMENT_NUMBER, number);
}

void perfetto_put_number(struct perfetto *trace, struct message *fields, const char *argument,
			 uint64_t number)
{
	perfetto_put_value(fields, perfetto_argument(trace, argument), number);
}

void perfetto_put_text(struct perfetto *trace, struct message *fields, const char *argument,
		       const char *text)
{
	if (text)
		put_argument(fields, perfetto_argument(trace, argument), ARGUMENT_TEXT,
			     intern(trace, TEXTS_OF_VALUES, text));
}

struct event {
	enum event_type type;
	uint64_t track, time;
	const struct message *fields; /* or NULL */
	unsigned int field;	      /* of `value`, or 0 */
	uint64_t value;
};

static void add_event(struct perfetto *trace, const struct event *event)
{
	struct message *out = &trace->packets;
	size_t packet = open_packet(trace, trace->sequence), child;

	message_put_always(out, PACKET_TIME, event->time + trace->time_offset);
	if (event->fields)
		message_put_number(out, PACKET_FLAGS, NEEDS_TEXTS);
	if (event->fields && trace->new_texts.nr)
		message_put_child(out, PACKET_TEXTS, &trace->new_texts);
	child = message_open_child(out, PACKET_EVENT);
	message_put_number(out, EVENT_TYPE, event->type);
	message_put_number(out, EVENT_TRACK, event->track);
	if (event->fields)
		message_put_fields(out, event->fields);
	if (event->field == EVENT_COUNT)
		message_put_always(out, event->field, event->value);
	else if (event->field)
		message_put_fixed64(out, event->field, event->value);
	message_close_child(out, child);
	close_packet(trace, packet);
}

void perfetto_begin(struct perfetto *trace, uint64_t track, uint64_t time,
		    const struct message *fields)
{
	add_event(trace, &(struct event){ SLICE_BEGINS, track, time, .fields = fields });
}

void perfetto_end(struct perfetto *trace, uint64_t track, uint64_t time)
{
	add_event(trace, &(struct event){ SLICE_ENDS, track, .time = time });
}

void perfetto_count(struct perfetto *trace, uint64_t track, uint64_t time, uint64_t count)
{
	add_event(trace, &(struct event){ COUNTER, track, time, NULL, EVENT_COUNT, count });
}

void perfetto_arrow(struct perfetto *trace, struct arrow_end from, struct arrow_end to)
{
	uint64_t flow = ++trace->last_flow;

	add_event(trace, &(struct event){ INSTANT, from.track, from.time, from.fields,
					  EVENT_STARTS_FLOW, flow });
	add_event(trace,
		  &(struct event){ INSTANT, to.track, to.time, to.fields, EVENT_ENDS_FLOW, flow });
}
