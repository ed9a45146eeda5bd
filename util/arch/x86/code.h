/*
 * Enough of x86-64's encoding to step through a function and find where it jumps, and
 * what it does to its stack.
 */
#ifndef UTIL_ARCH_X86_CODE_H
#define UTIL_ARCH_X86_CODE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LONGEST_INSTRUCTION 15
#define LONGEST_CALL	    8

/* Registers have the numbers that instructions give them. */
struct x86_instruction {
	size_t size;  /* 0 if it is cut short, invalid, or AVX's, which lock code does not use */
	bool is_jump; /* a direct one, conditional or not */
	int64_t distance; /* from the end of the instruction to its target, or a call's */
	uint16_t opcode;  /* 0x0fNN for one of two bytes */
	bool is_wide;	  /* its operands have 64 bits */
	uint8_t reg;	  /* ModRM's register, or the rest of the opcode */
	/* The other operand, or its base if it is in memory; or the register in a push or a pop. */
	uint8_t other;
	bool other_is_register;
	bool is_plain_memory; /* the base and the displacement, with no index */
	bool is_ip_relative;
	int32_t displacement;
	int64_t constant; /* that follows a ModRM operand */
};

struct x86_instruction x86_decode(const uint8_t *code, size_t size);

#endif
