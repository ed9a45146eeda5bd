/* Reading kernel symbols in the format of /proc/kallsyms and System.map. */
#ifndef UTIL_SYMBOL_KALLSYMS_H
#define UTIL_SYMBOL_KALLSYMS_H

#include "util/symbol/ksyms.h"

#define PROC_KALLSYMS "/proc/kallsyms"

struct kallsyms_summary {
	size_t symbols;	 /* lines that were understood */
	size_t bad_line; /* the number of the first line that was not, or 0 */
};

/* Adds the symbols, or only those of modules, but for any at address 0. Returns an errno value. */
int kallsyms_read(struct ksyms *ksyms, const char *path, bool modules_only,
		  struct kallsyms_summary *summary);
/* The same for a file that the user gave, where a bad line is an error. `summary` may be NULL. */
enum status kallsyms_read_given(struct ksyms *ksyms, const char *path,
				struct kallsyms_summary *summary);

#endif
