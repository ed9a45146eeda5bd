/* GNU build ids, which tell whether a file is the very build that ran. */
#ifndef UTIL_SYMBOL_BUILD_ID_H
#define UTIL_SYMBOL_BUILD_ID_H

#include <libelf.h>

#define BUILD_ID_MAX 64

/* In hexadecimal; empty if there is none. */
struct build_id {
	char text[2 * BUILD_ID_MAX + 1];
};

struct build_id build_id_of_bytes(const unsigned char *bytes, size_t size);
struct build_id build_id_of_elf(Elf *elf);
struct build_id build_id_of_running_kernel(void);

#endif
