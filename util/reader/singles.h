/* Naming single waits: the longest ones, and those on a timeline's tape. */
#ifndef UTIL_READER_SINGLES_H
#define UTIL_READER_SINGLES_H

#include "util/reader.h"

void singles_read_longest(struct reading *reading, const struct longest *longest);
void singles_read_tape(struct reading *reading, const struct taping *taping);

#endif
