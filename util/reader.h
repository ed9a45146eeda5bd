/*
 * The reader: raw entries in, named entries out. It is the only place where an entry gets a name,
 * from what the files in reader/ find out about its stacks and its lock.
 */
#ifndef UTIL_READER_H
#define UTIL_READER_H

#include "util/reader/settings.h"

struct reader reader_for(const struct request *request, const struct ksyms *ksyms,
			 const struct cgroups *cgroups);
/* Returns a profile for the caller to free, which points into neither the reader nor the tally. */
struct profile *reader_read(const struct reader *reader, const struct tally *tally);

#endif
