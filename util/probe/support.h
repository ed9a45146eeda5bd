/* Whether this process can trace this kernel, and if not, why, in one line with the remedy. */
#ifndef UTIL_PROBE_SUPPORT_H
#define UTIL_PROBE_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>

#include "util/base/status.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

/* Each returns NULL if all is well, or a static line that gives the cause and the fix. */
const char *support_privileges_problem(void);
const char *support_btf_problem(void);
/* This loads two tiny programs, which are never run. */
const char *support_lockdown_problem(void);

/* The checks that cost nothing, made before anything else is tried. */
enum status support_check(void);
/* Refuses tables that would take a large part of the memory that is left. */
enum status support_check_memory(size_t bytes);
/* Reports why a step such as "load" failed with an errno value. */
enum status support_explain(const char *step, int error);

/* libbpf's warnings, the verifier's log among them, are shown with -v alone. */
void support_route_libbpf_log(void);

#endif
