/* Reading and writing the tables of a loaded probe while its handlers run, and its queries. */
#ifndef UTIL_PROBE_TABLES_H
#define UTIL_PROBE_TABLES_H

#include "util/probe/probe.h"

/* Handlers never block, but since Linux 7.0 one can be preempted, for as long as its task is. */
#define HANDLER_PATIENCE (250 * NS_PER_MS)

/* Returns true once every handler that may be opening a wait has finished, or false after that
 * long. */
bool tables_wait_for_handlers(const struct probe *probe);

void tables_mark_task(struct probe *probe, uint32_t id);
void tables_unmark_tasks(struct probe *probe);

/* Returns NULL unless the stack table has a complete entry at that index. */
const struct stack_record *tables_stack(const struct probe *probe, uint32_t index);
/* Adds a stack as the probe would, unless it is there already or the table is full. */
void tables_add_stack(struct probe *probe, const __u64 *frames, uint32_t nr);
/*
 * If the stack table is over half full, empties its other generation and switches to that. Nothing
 * may refer to that one any more, which a whole interval's end since the last switch sees to.
 */
void tables_renew_stacks(struct probe *probe);
struct probe_counters tables_counters(const struct probe *probe);

/* Reads up to 8 bytes of kernel memory. */
bool probe_peek(struct probe *probe, uint64_t address, void *value, size_t size);
/* The address of a kernel symbol, or 0 if there is none or the kernel hides it. */
uint64_t probe_find_symbol(struct probe *probe, const char *name);
/* Gives who holds a kernel lock now. Returns whether that is a thread that is asleep. */
bool probe_find_owner(struct probe *probe, uint64_t lock, uint32_t type, struct task_ref *owner);

/* Only for a probe that notes origins. All zeros if the kernel refuses. */
struct location probe_locate(struct probe *probe, uint64_t address, uint32_t cpu);

#endif
