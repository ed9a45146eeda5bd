/* --trigger: a run that reports nothing, and saves what led up to each stall. */
#ifndef TOOLS_OPTIONS_TRIGGER_H
#define TOOLS_OPTIONS_TRIGGER_H

#include "tools/options/timeline_options.h"
#include "util/recorder/recorder.h"

/* The target is a struct recorder_settings. */
extern const struct option trigger_options[];

struct recorder_settings trigger_defaults(void);
/* For a command line that has any of those options. The request must have been checked. */
enum status trigger_trace(struct recorder_settings *settings, const struct command_line *line,
			  const struct timeline_file *timeline, const struct reporting *reporting,
			  struct request *request);

#endif
