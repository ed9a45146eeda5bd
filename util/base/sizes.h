/* Amounts of memory. */
#ifndef UTIL_BASE_SIZES_H
#define UTIL_BASE_SIZES_H

#include <stdint.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)

#define SMALLEST_PAGE 4096 /* on any architecture */

#endif
