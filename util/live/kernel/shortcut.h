/*
 * Teaches the probe's stack shortcut (bpf/stacks/shortcut.bpf.h) the step past each frame that the
 * unwinder has met. The shortcut stays off until a real stack has shown that the kernel's unwind
 * tables mean what lockstat takes them to mean.
 */
#ifndef UTIL_LIVE_KERNEL_SHORTCUT_H
#define UTIL_LIVE_KERNEL_SHORTCUT_H

#include "util/probe/tables.h"
#include "util/symbol/ksyms.h"

struct shortcut;

/* Keeps both arguments. Where the shortcut cannot work, says so and does nothing from then on. */
struct shortcut *shortcut_new(struct probe *probe, const struct ksyms *ksyms);
void shortcut_free(struct shortcut *shortcut);

/* Catches up with the probe. Returns whether there was anything new. */
bool shortcut_learn(struct shortcut *shortcut);

/*
 * The index of the frame at which a short stack ends: the lock's caller or, for naming the lock,
 * the first that is not a helper either. Returns `nr` if there is none.
 */
size_t shortcut_last_frame(const struct ksyms *ksyms, const uint64_t *frames, size_t nr,
			   bool names_locks);

/*
 * Finds the one place under the context from which the steps lead through the sample's frames,
 * starting at first_frame; a step of 0 ends the comparison. Returns how many words under it is, or
 * 0 if there is no such place or there are several.
 */
uint32_t shortcut_find_anchor(const struct stack_sample *sample, uint32_t first_frame,
			      const uint32_t *steps);

#endif
