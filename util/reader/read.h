/* Reading a whole tally: each raw entry is named, and added to the profile's row of that name. */
#ifndef UTIL_READER_READ_H
#define UTIL_READER_READ_H

#include "util/reader.h"

/*
 * Returns a profile for the caller to free, which points into neither the reader nor the tally. If
 * it has a tape, the caller fills in its clocks.
 */
struct profile *reader_read(const struct reader *reader, const struct tally *tally);

#endif
