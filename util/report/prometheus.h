/*
 * Prometheus's text format. Metrics add up the profiles of one run's intervals, so that counters
 * only ever grow, in memory that does not: see tools/Documentation/prometheus.md.
 */
#ifndef UTIL_REPORT_PROMETHEUS_H
#define UTIL_REPORT_PROMETHEUS_H

#include "util/report/report.h"

struct metrics;

/*
 * At most `max_series` sets of labels get series of their own, besides `other`. SIZE_MAX, which is
 * a report's max_rows without -E, stands for the default.
 */
struct metrics *metrics_new(size_t max_series);
/* Adds an interval, and keeps nothing that it points to. All must have the same keys. */
void metrics_add(struct metrics *metrics, const struct profile *profile);
/* Has the signature that output_write() wants, and takes metrics. */
void metrics_print(FILE *stream, const void *data);
void metrics_free(struct metrics *metrics);

#endif
