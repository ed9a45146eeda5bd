/*
 * Putting items in time order within bounded memory. They arrive as runs that are each in order,
 * one for every CPU's ring buffer, and leave by a merge that keeps the order of equal times. What
 * does not fit in memory waits in a temporary file.
 */
#ifndef UTIL_PERFDATA_ORDER_H
#define UTIL_PERFDATA_ORDER_H

#include <stddef.h>
#include <stdint.h>

#include "util/base/status.h"

#define ORDER_MAX_ITEM (96U << 10) /* the most bytes that one may have */

struct order;

/* The item is aligned for any integer, and lasts until this returns. */
typedef void order_deliver_fn(void *context, uint64_t time, const void *item);

struct order *order_new(size_t memory_limit);
void order_free(struct order *order);

/* Returns room for an item, to be filled before the next call, or NULL after reporting an error. */
void *order_add(struct order *order, uint64_t time, size_t size);
/* Delivers the items whose time is at most `until`. */
enum status order_flush(struct order *order, uint64_t until, order_deliver_fn *deliver,
			void *context);
/* How many bytes are waiting, in memory or not. */
uint64_t order_backlog(const struct order *order);

#endif
