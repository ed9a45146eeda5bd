/* Files that are built into the program, as text. */
#ifndef UTIL_BASE_EMBED_H
#define UTIL_BASE_EMBED_H

/* The assembler reads a file from the top of the tree. The Makefile must list the dependency. */
#define FILE_BYTES(path) ".incbin \"" path "\"\n"
/* Defines a string with the bytes of one or more files. */
#define EMBED(symbol, bytes)                                                     \
	__asm__(".pushsection .rodata\n.globl " #symbol "\n" #symbol ":\n" bytes \
		".byte 0\n.popsection\n");                                       \
	extern const char(symbol)[]

#endif
