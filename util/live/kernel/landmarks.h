/* The few kernel functions by which the probe tells what a sleeper is waiting for. */
#ifndef UTIL_LIVE_KERNEL_LANDMARKS_H
#define UTIL_LIVE_KERNEL_LANDMARKS_H

#include "util/probe/tables.h"
#include "util/symbol/ksyms.h"

#define LANDMARKS_ARE_HIDDEN \
	"the kernel hides its symbols, so socket, folio and bit locks and the owners of file locks are not seen: run with CAP_SYSLOG and kernel.kptr_restrict below 2, or give --vmlinux"

/* Tells a loaded probe where they are, and warns if the run needs one that cannot be found. */
void landmarks_find(struct probe *probe, const struct ksyms *ksyms);
/* The types that the probe cannot tell without those that it lacks. */
uint32_t landmarks_hidden_types(const struct probe *probe);

#endif
