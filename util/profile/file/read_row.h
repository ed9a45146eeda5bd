/* Reading the names in a saved profile: what a row is, and the frames of a stack. */
#ifndef UTIL_PROFILE_FILE_READ_ROW_H
#define UTIL_PROFILE_FILE_READ_ROW_H

#include "util/profile/file/reading.h"

/* What these return belongs to the profile that is being read. */
struct entry *read_row(struct reading *reading, const struct node *object, bool unsure);
const struct stack *read_stack(struct reading *reading, const struct node *object);

#endif
