/* Reading kernel symbols from an uncompressed kernel image. */
#ifndef UTIL_SYMBOL_VMLINUX_H
#define UTIL_SYMBOL_VMLINUX_H

#include "util/symbol/build_id.h"
#include "util/symbol/ksyms.h"

/* Adds the image's symbols at their link-time addresses, and gives its build id. */
enum status vmlinux_read(struct ksyms *ksyms, const char *path, struct build_id *build_id);
/* Fails if both ids are known and differ. `kernel` says, for the message, whose id is wanted. */
enum status vmlinux_check_build(const char *path, const struct build_id *found,
				const struct build_id *wanted, const char *kernel);

#endif
