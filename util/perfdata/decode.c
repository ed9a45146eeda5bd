#include "util/perfdata/decode.h"

#include "bpf/lock_data.h"
#include "util/perfdata/kernel.h"
#include "util/perfdata/layout.h"
#include "util/perfdata/user_code.h"

#define ORDER_MEMORY (32U << 20)
/* Events are held back until there are this many bytes of them, in case some arrive late. */
#define ORDER_SLACK (1U << 20)
/*
 * A record can be older than any of the round before its own, but not than those of the round
 * before that. With -z, perf can leave records in its compressor for one round more.
 */
#define ROUNDS_HELD   3
#define RECENT_STACKS 61

/* Of a tracepoint's common_flags. */
#define IN_HARDIRQ   0x08
#define IN_SOFTIRQ   0x10
#define IN_NMI	     0x40
#define IN_INTERRUPT (IN_HARDIRQ | IN_SOFTIRQ | IN_NMI)

#define MISC_DROPPED_BY_FILTER (1U << 15)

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

static uint16_t cpu_of(const struct origin *origin)
{
	return (uint16_t)MIN(origin->cpu, MAX_CPUS);
}

/* perf gives the time 0 to the records that it makes up. */
static void note_time(struct decoding *decoding, const struct origin *origin)
{
	struct decoder *decoder = decoding->decoder;

	if (!origin->time)
		return;
	if (!decoder->first_time || origin->time < decoder->first_time)
		decoder->first_time = origin->time;
	decoder->last_time = MAX(decoder->last_time, origin->time);
	decoding->cpu_times[cpu_of(origin)] = origin->time;
}

static struct event head_of(enum event_kind kind, const struct origin *origin)
{
	return (struct event){ (uint8_t)kind, 0, cpu_of(origin), origin->pid, origin->tid, 0 };
}

static inline enum status queue(struct decoding *decoding, uint64_t time, const void *event,
				size_t size, const void *more, size_t more_size)
{
	char *room = order_add(decoding->order, time, size + more_size);

	if (!room)
		return STATUS_CANNOT;
	memcpy(room, event, size);
	if (more_size)
		memcpy(room + size, more, more_size);
	return STATUS_OK;
}

static enum status prepare(struct decoding *decoding)
{
	if (decoding->prepared)
		return STATUS_OK;
	decoding->prepared = true;
	return decoding->decoder->prepare(decoding->decoder->context);
}

static enum status start(struct decoding *decoding, uint64_t ip)
{
	if (decoding->started)
		return STATUS_OK;
	decoding->started = true;
	return decoding->decoder->start(decoding->decoder->context, ip);
}

/* A callchain is a marker and the kernel's frames, then a marker and the user's. */
static const struct raw_stack *take_kernel_stack(struct decoding *decoding, struct cursor *chain,
						 size_t limit)
{
	uint64_t frames[MAX_FRAMES], mixed = 0, address;
	const struct raw_stack **recent;
	struct cursor bytes;
	bool truncated;
	size_t nr = 0;

	if (cursor_word_at(chain, 0, 0) != PERF_CONTEXT_KERNEL)
		return NULL;
	cursor_u64(chain);
	for (; (address = cursor_word_at(chain, nr, UINT64_MAX)) < PERF_CONTEXT_MAX; nr++)
		mixed += address;
	bytes = cursor_part(chain, nr, sizeof(*frames));
	truncated = nr > MAX_FRAMES || nr >= limit;
	nr = MIN(nr, MAX_FRAMES);

	/* A storm repeats a few stacks, and comparing is much cheaper than hashing. */
	recent = &decoding->recent_stacks[mixed % RECENT_STACKS];
	if (*recent && (*recent)->nr == nr && (*recent)->truncated == truncated &&
	    memcmp((*recent)->frames, bytes.at, nr * sizeof(*frames)) == 0)
		return *recent;
	cursor_copy(&bytes, frames, nr * sizeof(*frames));
	return *recent = tally_stack(decoding->decoder->tally, frames, (uint32_t)nr, truncated);
}

/* Events are built where they will wait: copying one that has just been written stalls the CPU. */
static void *queue_lock_event(struct decoding *decoding, enum edge edge, struct sample *sample,
			      size_t size)
{
	const struct lock_format *format = &decoding->decoder->recording->formats[edge];
	uint64_t context = sample_field(sample, format->context);
	struct event *head = order_add(decoding->order, sample->origin.time, size);

	if (!head)
		return NULL;
	head->kind = edge == EDGE_BEGIN ? EVENT_BEGIN : EVENT_END;
	head->level = context & IN_NMI ? 3 : context & IN_HARDIRQ ? 2 : !!(context & IN_SOFTIRQ);
	head->cpu = cpu_of(&sample->origin);
	head->pid = sample->origin.pid;
	head->tid = sample->origin.tid;
	head->task = (uint32_t)sample_field(sample, format->task);
	return head;
}

static enum status read_begin(struct decoding *decoding, const struct perf_event_attr *attr,
			      struct sample *sample)
{
	const struct decoder *decoder = decoding->decoder;
	const struct lock_format *format = &decoder->recording->formats[EDGE_BEGIN];
	size_t limit = attr->sample_max_stack ?: PERF_MAX_STACK_DEPTH;
	const struct raw_stack *stack = NULL;
	struct user_words *user = &decoding->user;
	struct begin_event *begin;

	user->part = USER_NONE;
	user->nr = 0;
	if (decoder->kernel_stacks)
		stack = take_kernel_stack(decoding, &sample->callchain, limit);
	if (decoder->user_stacks && !(sample_field(sample, format->context) & IN_INTERRUPT))
		user_words_take(decoder->recording, attr, sample,
				limit - MIN(limit, stack ? stack->nr : 0), user);
	begin = queue_lock_event(decoding, EDGE_BEGIN, sample,
				 sizeof(*begin) + user->nr * sizeof(*user->words));
	if (!begin)
		return STATUS_CANNOT;
	begin->lock = sample_field(sample, format->lock);
	begin->cgroup = sample->cgroup;
	begin->stack = stack;
	begin->flags = (uint32_t)sample_field(sample, format->value);
	begin->user_part = (uint16_t)user->part;
	begin->user_words = (uint16_t)user->nr;
	if (user->nr)
		memcpy(begin->user, user->words, user->nr * sizeof(*user->words));
	return STATUS_OK;
}

static enum status read_end(struct decoding *decoding, struct sample *sample)
{
	const struct lock_format *format = &decoding->decoder->recording->formats[EDGE_END];
	struct end_event *end = queue_lock_event(decoding, EDGE_END, sample, sizeof(*end));

	if (!end)
		return STATUS_CANNOT;
	end->lock = sample_field(sample, format->lock);
	end->aborted = sample_field(sample, format->value) >> (format->value.size * 8 - 1);
	return STATUS_OK;
}

static enum status read_sample(struct decoding *decoding, struct cursor *body)
{
	const struct recording *recording = decoding->decoder->recording;
	enum status status = prepare(decoding);
	const struct recorded_event *event = sample_event(recording, body);
	struct sample sample;

	if (status)
		return status;
	if (!event)
		return fail_corrupt(recording->name, body->offset,
				    "a sample belongs to none of the file's events");
	sample_parse(event, body, &sample);
	if (body->failed)
		return STATUS_OK;
	note_time(decoding, &sample.origin);
	if (event->edge == NR_EDGES)
		return STATUS_OK;
	status = start(decoding, sample.ip);
	if (!status)
		status = event->edge == EDGE_BEGIN ? read_begin(decoding, &event->attr, &sample) :
						     read_end(decoding, &sample);
	if (!status && sample.raw.failed)
		return fail_corrupt(recording->name, body->offset,
				    "a lock event is shorter than its format");
	return status;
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
	event.parent_pid = (int32_t)cursor_u32(&record->body);
	origin.tid = (int32_t)cursor_u32(&record->body);
	event.parent_tid = (int32_t)cursor_u32(&record->body);
	event.head = head_of(record->type == PERF_RECORD_FORK ? EVENT_FORK : EVENT_EXIT, &origin);
	return queue(decoding, origin.time, &event, sizeof(event), NULL, 0);
}

static enum status read_map(struct decoding *decoding, struct perf_record *record,
			    struct origin origin)
{
	uint16_t mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct map_event event = { .head = head_of(EVENT_MAP, &origin) };
	const char *path = map_record_parse(record, &event);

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

static enum status read_side_record(struct decoding *decoding, struct perf_record *record)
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
		return read_sample(decoding, &record->body);
	case PERF_RECORD_COMM:
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_LOST:
	case PERF_RECORD_CGROUP:
		return read_side_record(decoding, record);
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
	status = status ?: prepare(decoding);
	status = status ?: start(decoding, 0);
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
