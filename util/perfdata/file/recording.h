/*
 * What a perf.data file says about itself: its events, how their samples are laid out, and the
 * machine. A file has this in its header and after its data, and a pipe in its first records.
 * The struct owns all that it points to.
 */
#ifndef UTIL_PERFDATA_FILE_RECORDING_H
#define UTIL_PERFDATA_FILE_RECORDING_H

#include <linux/perf_event.h>

#include "util/base/set.h"
#include "util/base/vec.h"
#include "util/perfdata/file/source.h"
#include "util/symbol/build_id.h"

#define PERF_MAGIC	 "PERFILE2"
#define PERF_KERNEL_NAME "[kernel.kallsyms]"

#define FEATURE_TRACING_DATA 1
#define BUILD_ID_BYTES	     20 /* the room that a record has for one */
#define QUICK_IDS	     1024

enum edge {
	EDGE_BEGIN,
	EDGE_END,
	NR_EDGES, /* any other event */
};

struct raw_field {
	uint32_t offset;
	uint32_t size;
};

/* Where a lock tracepoint keeps its fields in a sample's raw data. */
struct lock_format {
	bool known;
	uint64_t id;
	struct raw_field context;
	struct raw_field task;
	struct raw_field lock;
	struct raw_field value; /* a begin's flags, or an end's result */
};

/* The words that each of an event's samples starts with, and which of them hold what. */
struct sample_start {
	uint8_t words;
	uint8_t id; /* each of these is `words` if it was not recorded */
	uint8_t ip;
	uint8_t task;
	uint8_t time;
	uint8_t cpu;
};

struct recorded_event {
	struct perf_event_attr attr;
	struct sample_start start;
	enum edge edge; /* set by recording_find_locks() */
};

struct kernel_mapping {
	char *name; /* the symbol that the kernel is placed by, or a module's name in brackets */
	uint64_t start;
	uint64_t size;
	uint64_t symbol_address;
};

struct built_file {
	char *path;
	struct build_id build_id;
};

struct recording {
	const char *name; /* for messages */
	bool is_pipe;
	bool cut_short;
	bool has_tracing_data;
	uint64_t data_end;

	VEC(struct recorded_event *) events;
	struct set events_by_id;
	/* The kernel hands ids out in order, so nearly all are also here, by their low bits. */
	struct quick_id {
		uint64_t id;
		const struct recorded_event *event;
	} quick_ids[QUICK_IDS];
	struct lock_format formats[NR_EDGES];
	struct set cpus; /* those that events were opened on; none if they follow tasks anywhere */
	bool follows_tasks;

	char *release;
	char *arch;
	struct strings command;
	uint32_t nr_cpus;
	uint64_t wall_clock; /* the time of day that goes with sample_clock, or 0 */
	uint64_t sample_clock;
	VEC(struct built_file) files;
	struct build_id kernel_build;
	struct kernel_mapping kernel;
	VEC(struct kernel_mapping) modules;
};

/* header.c. Reads all that is not among the records, and leaves the source at the first one. */
enum status recording_read_header(struct recording *recording, struct source *source);
void recording_free(struct recording *recording);
/* Adds an event from its attributes, which it takes from the cursor. */
enum status recording_add_event(struct recording *recording, struct cursor *attributes);
/* Gives the latest event these ids. */
void recording_add_ids(struct recording *recording, struct cursor ids);

/* NULL for an id that no event has. */
static inline const struct recorded_event *recording_event(const struct recording *recording,
							   uint64_t id)
{
	const struct quick_id *quick = &recording->quick_ids[id % QUICK_IDS];

	if (quick->id == id && quick->event)
		return quick->event;
	return set_find(&recording->events_by_id, hash_number(0, id), NULL, NULL);
}

/* features.c. Features that lockstat has no use for are passed over. */
bool feature_is_wanted(uint64_t feature);
enum status recording_add_feature(struct recording *recording, uint64_t feature,
				  struct cursor *bytes);
void recording_add_build_id(struct recording *recording, uint16_t misc, struct cursor *record);
void recording_add_id_index(struct recording *recording, struct cursor *record);
/* NULL if the file has none for that path. */
const char *recording_build_id(const struct recording *recording, const char *path);
/* Whether some of the machine's CPUs were left out. */
bool recording_lacks_cpus(const struct recording *recording);

/* formats.c */
enum status recording_add_tracing_data(struct recording *recording, struct cursor *bytes);
/* Takes the formats from the running kernel instead. Returns whether it could. */
bool recording_add_running_formats(struct recording *recording);
/* Tells the lock events from the others. */
void recording_find_locks(struct recording *recording);
/* The first event for that tracepoint, or NULL. */
const struct perf_event_attr *recording_attr(const struct recording *recording, enum edge edge);

#endif
