/* Tracing commands several times over, with the probes loaded once. */
#ifndef TOOLS_OPTIONS_REPEAT_H
#define TOOLS_OPTIONS_REPEAT_H

#include "tools/options/options.h"
#include "util/request.h"

#define LIMIT_RUNS 1000

struct repeats {
	size_t runs; /* 0: once, into a profile without `runs` */
	size_t warmup;
};

/* The target is a struct repeats. */
extern const struct option repeat_options[];

/*
 * Runs the commands in turn, and gives a profile of each for the caller to free. A command may be
 * NULL, as in a request. It stops early at a signal, and at a command that fails, which is
 * STATUS_COMMAND_FAILED. That last run is left out, unless its command has no other: it is then the
 * profile, without `runs`. A command that never ran gets NULL, whatever the status.
 */
enum status repeat_trace(struct request *request, const struct repeats *repeats,
			 char **const commands[], size_t nr_commands, struct profile *profiles[]);

#endif
