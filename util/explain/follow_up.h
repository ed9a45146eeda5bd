/* The commands that show more of a finding, ready to be pasted into a shell. */
#ifndef UTIL_EXPLAIN_FOLLOW_UP_H
#define UTIL_EXPLAIN_FOLLOW_UP_H

#include "util/explain/findings.h"
#include "util/report/report.h"

/* Each reads the saved profile if there is one, or else traces the same scope. The caller frees it.
 */
char *follow_up_on_lock(const struct report *report, const struct finding *finding);
char *follow_up_on_deadlock(const struct report *report);
char *follow_up_on_all(const struct report *report);
/* These always trace. The second writes the HTML report. */
char *follow_up_explanation(const struct report *report);
char *follow_up_page(const struct report *report);

#endif
