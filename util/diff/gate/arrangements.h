/* Ways of dealing the runs of a comparison out to "old" and "new". The first is the real one. */
#ifndef UTIL_DIFF_GATE_ARRANGEMENTS_H
#define UTIL_DIFF_GATE_ARRANGEMENTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Up to this many, all are listed. Beyond, this many are drawn. */
#define MAX_ARRANGEMENTS 5000
#define BYTE_BITS	 8
#define WORD_BITS	 64

/* A bit for each arrangement. */
struct arrangement_set {
	uint64_t words[(MAX_ARRANGEMENTS + WORD_BITS - 1) / WORD_BITS];
};

/* The same bits, set for a run that is new, are kept in two orders. */
struct arrangements {
	size_t nr;
	size_t width;			/* of one arrangement, in bytes */
	uint8_t *runs_of;		/* each arrangement */
	struct arrangement_set *new_in; /* for each run */
};

/* Stops counting once there are more than MAX_ARRANGEMENTS. */
size_t arrangements_count(size_t old_runs, size_t new_runs);
/* The same numbers of runs always give the same arrangements. */
struct arrangements arrangements_new(size_t old_runs, size_t new_runs);
void arrangements_free(struct arrangements *arrangements);

static inline bool run_is_new(const uint8_t *arrangement, size_t run)
{
	return arrangement[run / BYTE_BITS] >> run % BYTE_BITS & 1;
}

#endif
