/*
 * Writing a Perfetto trace: tracks, and the events on them. Events may come in any order, but those
 * of one moment on one track take effect in the order written. Write errors stay in the stream.
 */
#ifndef UTIL_TIMELINE_PERFETTO_H
#define UTIL_TIMELINE_PERFETTO_H

#include "util/base/numbering.h"
#include "util/profile/single/tape.h"
#include "util/report/export/protobuf.h"

/* Perfetto numbers these kinds of text apart. */
enum text_table {
	TEXTS_OF_CATEGORIES,
	TEXTS_OF_NAMES,
	TEXTS_OF_ARGUMENTS,
	TEXTS_OF_VALUES,
	NR_TEXT_TABLES,
};

struct perfetto {
	FILE *stream;
	struct message packets;	  /* that are yet to be compressed */
	struct message new_texts; /* that the next event needs */
	struct numbering texts[NR_TEXT_TABLES];
	uint64_t time_offset;
	uint64_t
		sequence; /* these three differ from trace to trace, so that traces can be joined */
	uint64_t last_track, last_flow;
};

void perfetto_open(struct perfetto *trace, FILE *stream, const struct tape_clocks *clocks);
void perfetto_close(struct perfetto *trace);

/* Each of these returns a new track. A parent of 0 is none. */
uint64_t perfetto_track(struct perfetto *trace, uint64_t parent, const char *name);
uint64_t perfetto_counter_track(struct perfetto *trace, uint64_t parent, const char *name);
uint64_t perfetto_thread_track(struct perfetto *trace, const struct tape_thread *thread);
void perfetto_name_process(struct perfetto *trace, int32_t pid, const char *name);

/* These add to the fields of an event, which may be used for any number of events in that trace. */
void perfetto_put_name(struct perfetto *trace, struct message *fields, const char *category,
		       const char *name);
/* A NULL text is left out. */
void perfetto_put_text(struct perfetto *trace, struct message *fields, const char *argument,
		       const char *text);
void perfetto_put_number(struct perfetto *trace, struct message *fields, const char *argument,
			 uint64_t number);
/* The same in two steps, for an argument that many events have. */
uint64_t perfetto_argument(struct perfetto *trace, const char *name);
void perfetto_put_value(struct message *fields, uint64_t argument, uint64_t number);

void perfetto_begin(struct perfetto *trace, uint64_t track, uint64_t time,
		    const struct message *fields);
void perfetto_end(struct perfetto *trace, uint64_t track, uint64_t time);
void perfetto_count(struct perfetto *trace, uint64_t track, uint64_t time, uint64_t count);

struct arrow_end {
	uint64_t track, time;
	const struct message *fields;
};

/* An arrow joins two events, so this adds an instant at either end. */
void perfetto_arrow(struct perfetto *trace, struct arrow_end from, struct arrow_end to);

#endif
