/* The options that say where else symbols are. Their target is a struct request. */
#ifndef TOOLS_OPTIONS_SYMBOL_OPTIONS_H
#define TOOLS_OPTIONS_SYMBOL_OPTIONS_H

#include "tools/options/options.h"
#include "util/request.h"

extern const struct option symbol_options[];

/* Checks them after parsing, and reads the folders that they name. */
enum status symbol_options_prepare(const struct request *request);

#endif
