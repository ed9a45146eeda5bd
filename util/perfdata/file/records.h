/* Walking a perf.data file's records, compressed or not, in the order that they were written. */
#ifndef UTIL_PERFDATA_FILE_RECORDS_H
#define UTIL_PERFDATA_FILE_RECORDS_H

#include "util/perfdata/file/recording.h"

/* perf has emptied every CPU's ring buffer once more. */
#define RECORD_FINISHED_ROUND 68

struct perf_record {
	uint32_t type;
	uint16_t misc;
	struct cursor body; /* fails if the handler reads past it, which is then reported */
};

typedef enum status record_fn(void *context, struct perf_record *record);

/* Records that describe the file go to the recording, and the others to handle(). */
enum status records_walk(struct recording *recording, struct source *source, record_fn *handle,
			 void *context);

#endif
