#include "util/perfdata/order.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "util/base/file.h"
#include "util/base/vec.h"

#define PREFETCH_BYTES	512
#define FIRST_RUN_BYTES 256U
#define LONG_RUN_BYTES	(16U << 10)
/* Also the buffer through which a run is written out and read back. */
#define MAX_RUN_BYTES (128U << 10)

struct item {
	uint64_t time;
	uint64_t size; /* of what follows, before its padding */
};

_Static_assert(sizeof(struct item) + ORDER_MAX_ITEM <= MAX_RUN_BYTES,
	       "a run has room for any item");

struct run {
	uint64_t time;	 /* of its next item, once it is in a heap */
	uint64_t serial; /* orders runs whose next items have the same time */
	unsigned char *bytes;
	size_t capacity;
	size_t next;
	size_t end;
	bool spilled;
	uint64_t file_next; /* the part of the temporary file that is yet to be read */
	uint64_t file_end;
};

/* The run with the earliest next item is first. */
struct heap {
	VEC_MEMBERS(struct run *);
};

struct order {
	size_t memory_limit;
	size_t memory; /* taken by runs that are not spilled */
	uint64_t backlog;
	uint64_t serials;
	struct heap heap;
	struct run *open; /* being added to, and not in the heap yet */
	uint64_t latest;  /* in that run */
	int file;
	uint64_t file_size;
	VEC(unsigned char *) spare; /* full-sized buffers: fresh ones would cost page faults */
};

struct order *order_new(size_t memory_limit)
{
	struct order *order = must_alloc(1, sizeof(*order));

	order->memory_limit = memory_limit;
	order->file = -1;
	return order;
}

static void run_free(struct order *order, struct run *run)
{
	if (!run)
		return;
	if (!run->spilled)
		order->memory -= sizeof(*run) + run->capacity;
	if (run->capacity == MAX_RUN_BYTES &&
	    order->memory + order->spare.nr * MAX_RUN_BYTES < order->memory_limit)
		vec_push(&order->spare, run->bytes);
	else
		free(run->bytes);
	free(run);
}

void order_free(struct order *order)
{
	if (!order)
		return;
	run_free(order, order->open);
	vec_for_each(run, &order->heap)
		run_free(order, *run);
	vec_free(&order->heap);
	vec_for_each(bytes, &order->spare)
		free(*bytes);
	vec_free(&order->spare);
	close_if_open(&order->file);
	free(order);
}

uint64_t order_backlog(const struct order *order)
{
	return order->backlog;
}

static size_t room_for(size_t size)
{
	return sizeof(struct item) + (size + 7) / 8 * 8;
}

static const struct item *next_item(const struct run *run)
{
	return (const struct item *)(run->bytes + run->next);
}

static bool comes_first(const struct run *a, const struct run *b)
{
	return a->time != b->time ? a->time < b->time : a->serial < b->serial;
}

static void heap_push(struct heap *heap, struct run *run)
{
	size_t at = heap->nr;

	run->time = next_item(run)->time;
	vec_push(heap, run);
	for (; at && comes_first(run, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = run;
}

static void heap_replace_first(struct heap *heap, struct run *run)
{
	size_t at = 0;

	for (size_t child = 1; child < heap->nr; at = child, child = 2 * at + 1) {
		if (child + 1 < heap->nr && comes_first(heap->items[child + 1], heap->items[child]))
			child++;
		if (!comes_first(heap->items[child], run))
			break;
		heap->items[at] = heap->items[child];
	}
	heap->items[at] = run;
}

static enum status file_error(void)
{
	return fail_cannot(
		"cannot use a temporary file to put the events in time order (%s): set TMPDIR to a place with room",
		strerror(errno));
}

/* Makes sure that the whole of a spilled run's next item is in its buffer. */
static enum status refill(const struct order *order, struct run *run)
{
	size_t left = run->end - run->next;
	size_t wanted = MIN(run->capacity - left, run->file_end - run->file_next);

	if (!wanted || (left >= sizeof(struct item) && left >= room_for(next_item(run)->size)))
		return STATUS_OK;
	memmove(run->bytes, run->bytes + run->next, left);
	errno = EIO;
	if (pread(order->file, run->bytes + left, wanted, (off_t)run->file_next) != (ssize_t)wanted)
		return file_error();
	run->file_next += wanted;
	run->next = 0;
	run->end = left + wanted;
	return STATUS_OK;
}

/* Moves on from the earliest item. */
static enum status advance(struct order *order, struct heap *heap)
{
	struct run *run = heap->items[0];
	enum status status;

	run->next += room_for(next_item(run)->size);
	status = run->spilled ? refill(order, run) : STATUS_OK;
	if (status || run->next == run->end) {
		run_free(order, run);
		if (!--heap->nr)
			return status;
		run = heap->items[heap->nr];
	}
	run->time = next_item(run)->time;
	/* A round can be much larger than the CPU's cache. */
	__builtin_prefetch(run->bytes + MIN(run->next + PREFETCH_BYTES, run->end));
	heap_replace_first(heap, run);
	return status;
}

static void close_run(struct order *order)
{
	if (order->open)
		heap_push(&order->heap, order->open);
	order->open = NULL;
}

/* Empties the runs, whether or not they can be written. */
static bool write_merged(struct order *order, struct heap *runs, struct run *merged)
{
	bool written = true;

	while (runs->nr) {
		const struct item *item = next_item(runs->items[0]);
		size_t room = room_for(item->size);

		if (merged->end + room > merged->capacity) {
			written =
				written && file_write_all(order->file, merged->bytes, merged->end);
			merged->end = 0;
		}
		memcpy(merged->bytes + merged->end, item, room);
		merged->end += room;
		order->file_size += room;
		advance(order, runs);
	}
	return written && file_write_all(order->file, merged->bytes, merged->end);
}

/* Merges the runs that are in memory into one in the temporary file. */
static enum status spill(struct order *order)
{
	struct heap all = order->heap, in_memory = { 0 };
	struct run merged = { .serial = order->serials++,
			      .capacity = MAX_RUN_BYTES,
			      .spilled = true };
	enum status status = STATUS_OK;

	order->heap = (struct heap){ 0 };
	vec_for_each(run, &all)
		heap_push((*run)->spilled ? &order->heap : &in_memory, *run);
	vec_free(&all);
	if (order->file < 0)
		order->file = file_temporary(file_temporary_directory());
	else if (!order->heap.nr && lseek(order->file, 0, SEEK_SET) == 0)
		order->file_size = 0;
	if (order->file < 0)
		status = file_error();

	merged.bytes = must_alloc(merged.capacity, 1);
	merged.file_next = order->file_size;
	if (!write_merged(order, &in_memory, &merged))
		status = status ?: file_error();
	vec_free(&in_memory);
	merged.file_end = order->file_size;
	merged.end = 0;
	status = status ?: refill(order, &merged);
	if (!status && merged.end)
		heap_push(&order->heap, must_copy(&merged, sizeof(merged)));
	else
		free(merged.bytes);
	return status;
}

static enum status start_run(struct order *order)
{
	enum status status;

	close_run(order);
	status = order->memory > order->memory_limit ? spill(order) : STATUS_OK;
	if (status)
		return status;
	order->open = must_alloc(1, sizeof(*order->open));
	order->open->serial = order->serials++;
	order->memory += sizeof(*order->open);
	return STATUS_OK;
}

static void grow(struct order *order, struct run *run, size_t size)
{
	size_t capacity = MAX(run->capacity, FIRST_RUN_BYTES);

	while (capacity < size)
		capacity *= 2;
	if (capacity > LONG_RUN_BYTES)
		capacity = MAX_RUN_BYTES;
	if (capacity == MAX_RUN_BYTES && order->spare.nr) {
		unsigned char *bytes = order->spare.items[--order->spare.nr];

		if (run->end)
			memcpy(bytes, run->bytes, run->end);
		free(run->bytes);
		run->bytes = bytes;
	} else {
		run->bytes = must_resize(run->bytes, capacity, 1);
	}
	order->memory += capacity - run->capacity;
	run->capacity = capacity;
}

void *order_add(struct order *order, uint64_t time, size_t size)
{
	size_t room = room_for(size);
	struct run *run = order->open;
	struct item *item;

	if ((!run || time < order->latest || run->end + room > MAX_RUN_BYTES) && start_run(order))
		return NULL;
	run = order->open;
	if (run->end + room > run->capacity)
		grow(order, run, run->end + room);
	item = (struct item *)(run->bytes + run->end);
	run->end += room;
	/* The padding may be written out. */
	memset(run->bytes + run->end - sizeof(uint64_t), 0, sizeof(uint64_t));
	*item = (struct item){ time, size };
	order->latest = time;
	order->backlog += room;
	return item + 1;
}

enum status order_flush(struct order *order, uint64_t until, order_deliver_fn *deliver,
			void *context)
{
	enum status status = STATUS_OK;

	close_run(order);
	while (!status && order->heap.nr) {
		const struct item *item = next_item(order->heap.items[0]);

		if (item->time > until)
			break;
		deliver(context, item->time, item + 1);
		order->backlog -= room_for(item->size);
		status = advance(order, &order->heap);
	}
	return status;
}
