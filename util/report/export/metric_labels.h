/*
 * A row's labels in Prometheus's syntax, as in `type="mutex",caller="pipe_write"`. They mean the
 * same on every machine and after a rebuild: no ids, addresses or offsets. The caller frees them.
 */
#ifndef UTIL_REPORT_EXPORT_METRIC_LABELS_H
#define UTIL_REPORT_EXPORT_METRIC_LABELS_H

#include "util/profile/profile.h"

/* Unless they are `named`, each is `other` but the type, of which there are few. */
char *metric_labels(const struct keys *keys, const struct entry *entry, bool named);

#endif
