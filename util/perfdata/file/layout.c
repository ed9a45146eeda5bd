#include "util/perfdata/file/layout.h"

#define WORD sizeof(uint64_t)
/* Newer than some of the headers that lockstat is built with. */
#define FORMAT_LOST	(1U << 4)
#define BRANCH_COUNTERS (1U << 19)
#define BRANCH_WORDS	3

#define SELDOM                                                                       \
	(PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | \
	 PERF_SAMPLE_CGROUP)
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

struct sample_start sample_start_of(uint64_t type)
{
	static const uint64_t order[] = { PERF_SAMPLE_IDENTIFIER, PERF_SAMPLE_IP,
					  PERF_SAMPLE_TID,	  PERF_SAMPLE_TIME,
					  PERF_SAMPLE_ADDR,	  PERF_SAMPLE_ID,
					  PERF_SAMPLE_STREAM_ID,  PERF_SAMPLE_CPU,
					  PERF_SAMPLE_PERIOD };
	const size_t nr = ARRAY_SIZE(order);
	uint8_t at = 0, total = 0;
	struct sample_start start;

	for (size_t i = 0; i < nr; i++)
		total = (uint8_t)(total + !!(type & order[i]));
	start = (struct sample_start){ total, total, total, total, total, total };
	for (size_t i = 0; i < nr; i++) {
		uint64_t bit = type & order[i];

		if (bit & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID))
			start.id = MIN(start.id, at);
		start.ip = bit == PERF_SAMPLE_IP ? at : start.ip;
		start.task = bit == PERF_SAMPLE_TID ? at : start.task;
		start.time = bit == PERF_SAMPLE_TIME ? at : start.time;
		start.cpu = bit == PERF_SAMPLE_CPU ? at : start.cpu;
		at = (uint8_t)(at + !!bit);
	}
	return start;
}

/* The two ids, like the CPU and its padding, share a word. */
static inline struct origin origin_in(const struct cursor *words, struct sample_start start)
{
	uint64_t task = cursor_word_at(words, start.task, UINT64_MAX);
	uint64_t cpu = cursor_word_at(words, start.cpu, UINT64_MAX);
	int32_t ids[2];
	uint32_t cpus[2];

	memcpy(ids, &task, sizeof(ids));
	memcpy(cpus, &cpu, sizeof(cpus));
	return (struct origin){ cursor_word_at(words, start.time, 0), cpus[0], ids[0], ids[1] };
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
	return origin_in(&tail, sample_start_of(type & ~(uint64_t)PERF_SAMPLE_IDENTIFIER));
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

static void parse_rest(const struct perf_event_attr *attr, struct cursor *record,
		       struct sample *sample)
{
	uint64_t type = attr->sample_type;

	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(attr->branch_sample_type, record);
	if (type & PERF_SAMPLE_REGS_USER)
		sample->user_registers = take_registers(attr->sample_regs_user, record);
	if (type & PERF_SAMPLE_STACK_USER)
		sample->user_stack = take_stack(record);
	if (!(type & PERF_SAMPLE_CGROUP))
		return;
	skip_words(record, type & AFTER_STACK);
	if (type & PERF_SAMPLE_REGS_INTR)
		take_registers(attr->sample_regs_intr, record);
	skip_words(record, type & PERF_SAMPLE_PHYS_ADDR);
	sample->cgroup = cursor_u64(record);
}

void sample_parse(const struct recorded_event *event, struct cursor *record, struct sample *sample)
{
	uint64_t type = event->attr.sample_type;
	struct cursor start = cursor_part(record, event->start.words, WORD);

	sample->ip = cursor_word_at(&start, event->start.ip, 0);
	sample->origin = origin_in(&start, event->start);
	if (type & PERF_SAMPLE_READ)
		skip_counters(event->attr.read_format, record);
	sample->callchain =
		cursor_part(record, type & PERF_SAMPLE_CALLCHAIN ? cursor_u64(record) : 0, WORD);
	sample->raw = cursor_part(record, type & PERF_SAMPLE_RAW ? cursor_u32(record) : 0, 1);
	sample->user_registers.left = sample->user_stack.left = sample->cgroup = 0;
	if (type & SELDOM)
		parse_rest(&event->attr, record, sample);
}
