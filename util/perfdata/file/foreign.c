/* Recordings that lockstat cannot read, each refused as what it is rather than as damaged. */
#include "util/perfdata/file/foreign.h"

/* The header had no features before Linux 2.6.33. */
#define FEATURELESS_HEADER_BYTES 72
/* Android's simpleperf uses perf's header, and numbers its own features from here. */
#define FIRST_SIMPLEPERF_FEATURE 128

#define TOO_OLD	     "is perf.data in the format of perf 3.3 and earlier, which is too old"
#define RECORD_AGAIN "record again with 'perf lock record' on Linux 5.19 or later"

static const struct foreign {
	const char *magic;
	const char *what;
} foreigners[] = {
	{ "2ELIFREP",
	  "was recorded on a machine with the other byte order: read it on one of that kind, with --save" },
	{ "PERFFILE", TOO_OLD ": " RECORD_AGAIN },
	{ "ELIFFREP", TOO_OLD ", and has the other byte order: " RECORD_AGAIN },
	{ "\027\010\104traci", "is a trace.dat from trace-cmd, not perf.data: " RECORD_AGAIN },
	{ "SIMPLEPE", "is a report from simpleperf, not perf.data: " RECORD_AGAIN },
	{ "DTiJ", "is a jitdump for perf inject, not perf.data: " RECORD_AGAIN },
	{ "PERFILE", "is perf.data of a later format than this lockstat reads: use a newer one" },
};

static const struct foreign *foreign_of(const void *magic)
{
	array_for_each(foreign, foreigners)
		if (memcmp(magic, foreign->magic, strlen(foreign->magic)) == 0)
			return foreign;
	return NULL;
}

/* perf's own magic starts as that of a later format would. */
bool perfdata_recognise(const void *start, size_t size)
{
	return size == PERFDATA_MAGIC_BYTES && foreign_of(start);
}

enum status foreign_check_magic(const char *name, const void *magic)
{
	const struct foreign *foreign = foreign_of(magic);

	if (memcmp(magic, PERF_MAGIC, strlen(PERF_MAGIC)) == 0)
		return STATUS_OK;
	return fail_cannot("%s %s", name, foreign ? foreign->what : "is not perf.data");
}

enum status foreign_check_header_size(const char *name, uint64_t size)
{
	if (size == FEATURELESS_HEADER_BYTES)
		return fail_cannot("%s " TOO_OLD ": " RECORD_AGAIN, name);
	return STATUS_OK;
}

enum status foreign_check_features(const char *name, const uint64_t *bits)
{
	if (bits[FIRST_SIMPLEPERF_FEATURE / 64])
		return fail_cannot("%s was written by simpleperf, not by perf: " RECORD_AGAIN,
				   name);
	return STATUS_OK;
}
