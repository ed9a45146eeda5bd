/* Putting a wait that has just been split on the tape, with its parts, its unlock and its holds. */
#ifndef UTIL_WAIT_BLAME_TAPED_H
#define UTIL_WAIT_BLAME_TAPED_H

#include "util/wait/blame/split.h"

/* It takes the charges and pieces that splitter_split() has left in the splitter. */
void tape_split_wait(struct splitter *splitter, const struct wait *wait);

#endif
