/*
 * The running x86 kernel's ORC unwind tables, which give the size of each stack frame. Other
 * kernels have no such tables, which orc_new() finds out, so this compiles anywhere.
 */
#ifndef UTIL_ARCH_X86_ORC_H
#define UTIL_ARCH_X86_ORC_H

#include "util/probe/tables.h"
#include "util/symbol/ksyms.h"

struct orc;

/* The kernel's struct orc_entry: how a function's frame lies at one of its instructions. */
struct orc_entry {
	int16_t sp_offset;
	int16_t bp_offset;
	uint16_t bits; /* four for what each offset is relative to, then the kind of frame */
};

/* The kernel has renumbered those bits more than once, and says nowhere which way is in use. */
#define ORC_ENCODINGS 3

/* Returns NULL if the kernel has no tables. It keeps both arguments. */
struct orc *orc_new(struct probe *probe, const struct ksyms *ksyms);
void orc_free(struct orc *orc);

bool orc_entry_at(struct orc *orc, uint64_t return_address, struct orc_entry *entry);
/* The STEP() that an entry means in that encoding, or 0 unless it is an ordinary call's frame. */
uint32_t orc_step(struct orc_entry entry, unsigned int encoding);
/* Whether the entry is of entry code, whose struct pt_regs is sp_offset above the stack pointer. */
bool orc_holds_registers(struct orc_entry entry, unsigned int encoding);

#endif
