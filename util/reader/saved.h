/*
 * Naming what a saved profile could not, from symbols that have been found since. A frame is looked
 * up by its build id, so nothing is taken from a file that is not the very build that ran.
 */
#ifndef UTIL_READER_SAVED_H
#define UTIL_READER_SAVED_H

#include "util/request.h"

/* Returns a new profile, for the caller to free. Messages call the source by `name`. */
struct profile *saved_name_again(const struct profile *source, const char *name,
				 struct request *request);

#endif
