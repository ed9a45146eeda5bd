/* The options that say what to trace. Each table's target is a struct request. */
#ifndef TOOLS_OPTIONS_TRACE_OPTIONS_H
#define TOOLS_OPTIONS_TRACE_OPTIONS_H

#include "tools/options/options.h"
#include "util/request.h"

extern const struct option lock_options[];
extern const struct option key_options[];
extern const struct option longest_options[];
extern const struct option scope_options[];
extern const struct option filter_options[];
extern const struct option interval_options[];
extern const struct option probe_options[];
extern const struct option perf_options[];

/* What a profile is saved by when the questions to be asked of it are not known yet. */
extern const struct keys recorded_keys;

/* A request with the defaults, before any option. */
struct request trace_options_defaults(void);
/* Adds the keys and the rest that `explain` needs of a profile. */
void trace_options_ask_for_all(struct request *request);
/* Checks what no single option can, and reads the rules. */
enum status trace_options_check(struct request *request);
/* Refuses a -Y that could never match while tracing. */
enum status trace_options_check_types(const struct request *request);
/* Whether each kind in -Y is a rule's, or is in a saved profile, which may be NULL. */
enum status trace_options_check_kinds(const struct request *request, const struct profile *saved);
/* That, and what else must hold where waits are traced or read from perf.data. */
enum status trace_options_check_waits(const struct request *request);

#endif
