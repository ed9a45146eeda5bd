/* What a report's reader must be told besides its rows, on stderr whatever the format. */
#ifndef UTIL_REPORT_NOTES_H
#define UTIL_REPORT_NOTES_H

#include "util/profile/profile.h"

/* One warning for all that was lost, with the option to raise, and one for missed events. */
void notes_on_loss(const struct profile *profile);
/* Warns of what a saved profile lacks because of how it was written. */
void notes_on_gaps(const struct profile *profile, bool stacks_wanted);
/* If the profile has no waits, says why that may be. */
void notes_on_emptiness(const struct profile *profile);
void notes_on_deadlock(const struct profile *profile);

/* The words of two of those notes, or NULL if there is nothing to say. The caller frees the first.
 */
char *notes_emptiness_text(const struct profile *profile);
const char *notes_stacks_text(const struct profile *profile);

#endif
