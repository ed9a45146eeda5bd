/* Enough of x86-64's encoding to step through a function and find where it jumps. */
#ifndef UTIL_ARCH_X86_CODE_H
#define UTIL_ARCH_X86_CODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct x86_instruction {
	size_t size;  /* 0 if it is cut short, invalid, or AVX's, which lock code does not use */
	bool is_jump; /* a direct one, conditional or not */
	int64_t distance; /* from the end of the instruction to its target */
};

struct x86_instruction x86_decode(const uint8_t *code, size_t size);

#endif
