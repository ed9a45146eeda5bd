/* -J, the one option that changes the workload. The table's target is a struct request. */
#ifndef TOOLS_OPTIONS_DELAY_OPTIONS_H
#define TOOLS_OPTIONS_DELAY_OPTIONS_H

#include "tools/options/options.h"

extern const struct option delay_options[];

#endif
