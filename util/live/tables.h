/* Reading and writing the tables of a loaded probe, while its handlers run. */
#ifndef UTIL_LIVE_TABLES_H
#define UTIL_LIVE_TABLES_H

#include "util/live/probe.h"

void tables_mark_task(struct probe *probe, uint32_t id);
void tables_unmark_tasks(struct probe *probe);

/* Returns NULL unless the stack table has a complete entry at that index. */
const struct stack_record *tables_stack(const struct probe *probe, uint32_t index);
/*
 * If the stack table is over half full, empties its other generation and switches to that. Nothing
 * may refer to that one any more, which a whole interval's end since the last switch sees to.
 */
bool tables_renew_stacks(struct probe *probe);
struct probe_counters tables_counters(const struct probe *probe);

#endif
