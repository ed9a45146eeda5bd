/* Finding an architecture's port. */
#ifndef UTIL_ARCH_PORTS_H
#define UTIL_ARCH_PORTS_H

#include "util/arch/arch.h"

/* That of the machine which lockstat is built for. Without a port it is generic, and has no name.
 */
const struct arch *arch_native(void);
/* These two give NULL if there is none. */
const struct arch *arch_named(const char *name);
const struct arch *arch_of_elf(uint16_t machine);

/* No two ports share such a name, so this needs no architecture. */
enum kernel_entry arch_kernel_entry(const char *function);

/* Says that there is no port, and so what. With NULL, the advice is to write one. It lasts until
 * the next call. */
const char *arch_lacks(const char *result, const char *advice);

#endif
