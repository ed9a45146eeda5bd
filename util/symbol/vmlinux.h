/* Reading kernel symbols from an uncompressed kernel image. */
#ifndef UTIL_SYMBOL_VMLINUX_H
#define UTIL_SYMBOL_VMLINUX_H

#include "util/symbol/build_id.h"
#include "util/symbol/ksyms.h"

/* Adds the image's symbols at their link-time addresses, and gives its build id. */
enum status vmlinux_read(struct ksyms *ksyms, const char *path, struct build_id *build_id);

#endif
