/* From the samples of the two lock tracepoints to events. */
#include "util/perfdata/decoding.h"

/* Of a tracepoint's common_flags. */
#define IN_HARDIRQ   0x08
#define IN_SOFTIRQ   0x10
#define IN_NMI	     0x40
#define IN_INTERRUPT (IN_HARDIRQ | IN_SOFTIRQ | IN_NMI)

_Static_assert(sizeof(struct begin_event) + sizeof(struct user_words) <= ORDER_MAX_ITEM,
	       "any begin can be put in order");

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
	/* On arm64 the tracepoint's own address comes twice. */
	if (cursor_word_at(chain, 0, 0) == cursor_word_at(chain, 1, 1) && limit > 1) {
		cursor_u64(chain);
		limit--;
	}
	for (; (address = cursor_word_at(chain, nr, UINT64_MAX)) < PERF_CONTEXT_MAX; nr++)
		mixed += address;
	bytes = cursor_part(chain, nr, sizeof(*frames));
	truncated = nr > MAX_FRAMES || nr >= limit;
	nr = MIN(nr, MAX_FRAMES);

	/* A storm repeats a few stacks, and comparing is much cheaper than hashing. */
	recent = &decoding->recent_stacks[mixed % RECENT_STACKS];
	if (bytes.at && *recent && (*recent)->nr == nr && (*recent)->truncated == truncated &&
	    memcmp((*recent)->frames, bytes.at, nr * sizeof(*frames)) == 0)
		return *recent;
	cursor_copy(&bytes, frames, nr * sizeof(*frames));
	return *recent = store_stack(&decoding->decoder->tally->store, frames, (uint32_t)nr,
				     truncated);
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

enum status decode_user_chain(struct decoding *decoding, struct cursor *body)
{
	struct origin origin = origin_take(decoding->decoder->recording, body);
	uint64_t cookie = cursor_u64(body), nr = cursor_u64(body);
	struct cursor chain = cursor_part(body, nr, sizeof(uint64_t));
	struct user_words *user = &decoding->user;
	struct begin_event *event;

	note_time(decoding, &origin);
	if (body->failed || !decoding->decoder->user_stacks)
		return STATUS_OK;
	user_words_take_chain(&chain, MAX_FRAMES, user);
	event = order_add(decoding->order, origin.time,
			  sizeof(*event) + user->nr * sizeof(*user->words));
	if (!event)
		return STATUS_CANNOT;
	*event = (struct begin_event){
		.head = { EVENT_USER_CHAIN, 0, cpu_of(&origin), origin.pid, origin.tid, 0 },
		.lock = cookie,
		.user_part = (uint16_t)user->part,
		.user_words = (uint16_t)user->nr,
	};
	memcpy(event->user, user->words, user->nr * sizeof(*user->words));
	return STATUS_OK;
}

enum status decode_sample(struct decoding *decoding, struct cursor *body)
{
	const struct recording *recording = decoding->decoder->recording;
	enum status status = ensure_prepared(decoding);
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
	status = ensure_started(decoding, sample.ip);
	if (!status)
		status = event->edge == EDGE_BEGIN ? read_begin(decoding, &event->attr, &sample) :
						     read_end(decoding, &sample);
	if (!status && sample.raw.failed)
		return fail_corrupt(recording->name, body->offset,
				    "a lock event is shorter than its format");
	return status;
}
