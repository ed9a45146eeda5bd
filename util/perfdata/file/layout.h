/* Taking a sample apart by its event's attributes. The result points into the record. */
#ifndef UTIL_PERFDATA_FILE_LAYOUT_H
#define UTIL_PERFDATA_FILE_LAYOUT_H

#include "util/perfdata/file/recording.h"

/* Who, when and where: a sample starts with this, and other records end with it. */
struct origin {
	uint64_t time;
	uint32_t cpu; /* UINT32_MAX if it was not recorded */
	int32_t pid;  /* in perf's PID namespace: 0 outside it, and -1 for a task that has exited */
	int32_t tid;
};

/* What was not recorded is zero or empty. */
struct sample {
	struct origin origin;
	uint64_t ip;
	uint64_t cgroup;
	struct cursor callchain;
	struct cursor raw;
	struct cursor user_registers; /* of 64-bit code only */
	struct cursor user_stack;
};

struct sample_start sample_start_of(uint64_t type);

/*
 * NULL if the sample has an id that is no event's. perf makes sure that all of a file's events keep
 * their ids in the same place.
 */
static inline const struct recorded_event *sample_event(const struct recording *recording,
							const struct cursor *record)
{
	const struct recorded_event *first =
		recording->events.nr ? recording->events.items[0] : NULL;

	if (recording->events.nr <= 1)
		return first;
	if (first->start.id == first->start.words)
		return NULL;
	return recording_event(recording, cursor_word_at(record, first->start.id, 0));
}

/* The record's cursor fails if it is too short. */
void sample_parse(const struct recorded_event *event, struct cursor *record, struct sample *sample);
/* Cuts the origin off the end of any other record from the kernel. */
struct origin origin_take(const struct recording *recording, struct cursor *record);

/* The sample's `raw` fails if the field is not in it. */
static inline __attribute__((always_inline)) uint64_t sample_field(struct sample *sample,
								   struct raw_field field)
{
	struct cursor raw = cursor_over(sample->raw.at, sample->raw.left, 0);
	uint64_t value;

	cursor_take(&raw, field.offset);
	value = field.size == 8 ? cursor_u64(&raw) :
		field.size == 4 ? cursor_u32(&raw) :
		field.size == 2 ? cursor_u16(&raw) :
				  cursor_u8(&raw);
	sample->raw.failed |= raw.failed;
	return value;
}

#endif
