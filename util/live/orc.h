/*
 * x86 only: the running kernel's ORC unwind tables, which give the size of each stack frame. Other
 * kernels have no such tables, which orc_new() finds out, so this compiles anywhere.
 */
#ifndef UTIL_LIVE_ORC_H
#define UTIL_LIVE_ORC_H

#include "util/live/probe.h"
#include "util/symbol/ksyms.h"

struct orc;

/* How a function's frame lies when it is at one of its calls. */
struct orc_frame {
	uint32_t words; /* from that call's return address to its own, if the frame is a plain one */
	/*
	 * What the size is relative to, and what lies beyond. The kernel has renumbered both, so a
	 * kind means something only in comparison with that of a frame known to be plain.
	 */
	uint16_t kind;
};

/* Returns NULL if the kernel has no tables. It keeps both arguments. */
struct orc *orc_new(struct probe *probe, const struct ksyms *ksyms);
void orc_free(struct orc *orc);

bool orc_frame_at(struct orc *orc, uint64_t return_address, struct orc_frame *frame);
/* Whether it is in the function that puts a random gap before the stack's outermost frame. */
bool orc_is_system_call_entry(const struct orc *orc, uint64_t return_address);

#endif
