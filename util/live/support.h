/* Whether this process can trace this kernel, and if not, why, in one line with the remedy. */
#ifndef UTIL_LIVE_SUPPORT_H
#define UTIL_LIVE_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>

#include "util/base/status.h"

/* Each returns NULL if all is well, or a static line that gives the cause and the fix. */
const char *support_privileges_problem(void);
const char *support_btf_problem(void);
const char *support_user_code_problem(void);
/* Parses the kernel's BTF, which takes some milliseconds. */
const char *support_tracepoints_problem(void);

bool support_has_capability(int capability);

/* The checks that cost nothing, made before anything else is tried. */
enum status support_check(void);
/* Refuses tables that would take a large part of the memory that is left. */
enum status support_check_memory(size_t bytes);
/* Reports why a step such as "load" failed with an errno value. */
enum status support_explain(const char *step, int error);

/* libbpf's warnings, the verifier's log among them, are shown with -v alone. */
void support_route_libbpf_log(void);

/*
 * Whether the verifier lets a program read its task's stack in place, and guards those reads
 * against faults, as from Linux 6.17. The programs that this loads to find out are never run.
 */
bool support_reads_in_place(void);

#endif
