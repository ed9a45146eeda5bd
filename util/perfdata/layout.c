#include "util/perfdata/layout.h"

#define WORD sizeof(uint64_t)
/* Newer than some of the headers that lockstat is built with. */
#define FORMAT_LOST	(1U << 4)
#define BRANCH_COUNTERS (1U << 19)
#define BRANCH_WORDS	3

#define BEFORE_ID (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define IN_ORIGIN                                                                      \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)
#define AFTER_STACK                                                              \
	(PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_DATA_SRC | \
	 PERF_SAMPLE_TRANSACTION)

/* Each of these bits stands for one word. They are few, and x86-64 need not have popcnt. */
static inline size_t words(uint64_t bits)
{
	size_t count = 0;

	for (; bits; bits &= bits - 1)
		count++;
	return count;
}

static inline void skip_words(struct cursor *cursor, uint64_t bits)
{
	cursor_take(cursor, words(bits) * WORD);
}

/* perf makes sure that all of a file's events keep their ids in the same place. */
const struct recorded_event *sample_event(const struct recording *recording, struct cursor record)
{
	uint64_t type;

	if (recording->events.nr <= 1)
		return recording->events.nr ? recording->events.items[0] : NULL;
	type = recording->events.items[0]->attr.sample_type;
	if (!(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return NULL;
	if (!(type & PERF_SAMPLE_IDENTIFIER))
		skip_words(&record, type & BEFORE_ID);
	return recording_event(recording, cursor_u64(&record));
}

static inline struct origin take_origin(uint64_t type, struct cursor *cursor)
{
	struct origin origin = { .cpu = NO_CPU, .pid = -1, .tid = -1 };

	if (type & PERF_SAMPLE_TID) {
		origin.pid = (int32_t)cursor_u32(cursor);
		origin.tid = (int32_t)cursor_u32(cursor);
	}
	if (type & PERF_SAMPLE_TIME)
		origin.time = cursor_u64(cursor);
	skip_words(cursor, type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	if (type & PERF_SAMPLE_CPU) {
		origin.cpu = cursor_u32(cursor);
		cursor_u32(cursor);
	}
	return origin;
}

struct origin origin_take(const struct recording *recording, struct cursor *record)
{
	const struct recorded_event *event =
		recording->events.nr ? recording->events.items[0] : NULL;
	struct cursor tail = *record;
	uint64_t type;

	/* Without an identifier, all events have the same layout. perf's own records have id 0. */
	if (event && event->attr.sample_id_all &&
	    event->attr.sample_type & PERF_SAMPLE_IDENTIFIER) {
		tail = cursor_tail(&tail, WORD);
		event = recording_event(recording, cursor_u64(&tail)) ?: event;
	}
	type = event && event->attr.sample_id_all ? event->attr.sample_type & IN_ORIGIN : 0;
	tail = cursor_tail(record, words(type) * WORD);
	return take_origin(type, &tail);
}

static void skip_counters(uint64_t format, struct cursor *record)
{
	uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(record) : 1;

	skip_words(record,
		   format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	cursor_part(record, count, (1 + words(format & (PERF_FORMAT_ID | FORMAT_LOST))) * WORD);
}

static void skip_branches(uint64_t type, struct cursor *record)
{
	uint64_t count = cursor_u64(record);

	skip_words(record, type & PERF_SAMPLE_BRANCH_HW_INDEX);
	cursor_part(record, count, (BRANCH_WORDS + words(type & BRANCH_COUNTERS)) * WORD);
}

static struct cursor take_registers(uint64_t mask, struct cursor *record)
{
	uint64_t abi = cursor_u64(record);
	struct cursor registers = cursor_part(record, abi ? words(mask) : 0, WORD);

	return abi == PERF_SAMPLE_REGS_ABI_64 ? registers : (struct cursor){ 0 };
}

/* The room that was asked for, then how much of it the kernel could fill. */
static struct cursor take_stack(struct cursor *record)
{
	struct cursor room = cursor_part(record, cursor_u64(record), 1);
	struct cursor used = cursor_part(&room, room.left ? cursor_u64(record) : 0, 1);

	record->failed |= used.failed;
	return used;
}

void sample_parse(const struct perf_event_attr *attr, struct cursor *record, struct sample *sample)
{
	const struct cursor none = { 0 };
	uint64_t type = attr->sample_type;

	skip_words(record, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = type & PERF_SAMPLE_IP ? cursor_u64(record) : 0;
	sample->origin = take_origin(type, record);
	skip_words(record, type & PERF_SAMPLE_PERIOD);
	if (type & PERF_SAMPLE_READ)
		skip_counters(attr->read_format, record);
	sample->callchain =
		type & PERF_SAMPLE_CALLCHAIN ? cursor_part(record, cursor_u64(record), WORD) : none;
	sample->raw = type & PERF_SAMPLE_RAW ? cursor_part(record, cursor_u32(record), 1) : none;
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(attr->branch_sample_type, record);
	sample->user_registers = type & PERF_SAMPLE_REGS_USER ?
					 take_registers(attr->sample_regs_user, record) :
					 none;
	sample->user_stack = type & PERF_SAMPLE_STACK_USER ? take_stack(record) : none;
	sample->cgroup = 0;
	if (!(type & PERF_SAMPLE_CGROUP))
		return;
	skip_words(record, type & AFTER_STACK);
	if (type & PERF_SAMPLE_REGS_INTR)
		take_registers(attr->sample_regs_intr, record);
	skip_words(record, type & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = cursor_u64(record);
}
