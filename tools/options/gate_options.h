/* The options that `diff` and `compare` share, and the writing of their report. */
#ifndef TOOLS_OPTIONS_GATE_OPTIONS_H
#define TOOLS_OPTIONS_GATE_OPTIONS_H

#include "tools/options/options.h"
#include "util/diff/print.h"
#include "util/output/output.h"

struct gating {
	struct gate gate;
	bool floor_given;
	struct fields fields; /* to show beside those that are watched */
	void (*print)(FILE *stream, const void *report);
	size_t max_rows;
	bool quiet;
	const char *output_path;

	struct output *output; /* for the caller to free */
};

/* The target of each is a struct gating. */
extern const struct option gate_options[];
extern const struct option diff_report_options[];

struct gating gating_defaults(void);
/* Checks the options together, sets the log level, and finds out if the report can be written. */
enum status gating_prepare(struct gating *gating);
/* Diffs the sides, prints the result, and returns the exit status. `keys` may be empty. */
enum status gating_deliver(struct gating *gating, struct diff_side *const sides[NR_SIDES],
			   const struct keys *keys);

#endif
