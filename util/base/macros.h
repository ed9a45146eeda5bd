/* Small macros that any file may use. */
#ifndef UTIL_BASE_MACROS_H
#define UTIL_BASE_MACROS_H

#include <stdint.h>

#define KIB (UINT64_C(1) << 10)
#define MIB (UINT64_C(1) << 20)

#define UNUSED __attribute__((unused))

#define SMALLEST_PAGE 4096 /* on any architecture */

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define array_for_each(item, array) \
	for (typeof((array)[0]) *(item) = (array); (item) < (array) + ARRAY_SIZE(array); (item)++)

#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
/* The three-way result that qsort() wants. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
