/*
 * Finding out what the running kernel has, and never from its version. What libbpf finds out while
 * it loads the probe is in bpf/core/features.bpf.h.
 */
#ifndef UTIL_PROBE_FEATURES_H
#define UTIL_PROBE_FEATURES_H

#include "util/probe/peek.h"

/* NULL if BPF can attach to both, or else why not. It parses the kernel's BTF, which takes some
 * milliseconds. */
const char *feature_tracepoints_problem(const char *first, const char *second,
					const char *if_missing);

/* Whether there is a lock:contended_release, as from Linux 7.2. It parses the BTF too. */
bool feature_has_contended_release(void);

/* Whether the kernel's BTF has that function. It parses all of that too. */
bool feature_has_function(const char *name);

/*
 * Whether the verifier lets a program read its task's stack in place, and guards those reads
 * against faults, as from Linux 6.17. The programs that this loads to find out are never run.
 */
bool feature_reads_in_place(void);

/* Fills in how a slab's pages are told from others. Returns false if that is not known. */
bool feature_slab_pages(const struct peeker *peeker, struct memory_layout *layout);
/* The BTF id of the struct that has a page table's lock. */
uint32_t feature_page_table_type(const struct peeker *peeker);
/* Tells a loaded probe where the preempt count is, and which of its bits mean an interrupt. */
enum status feature_interrupts(struct probe *probe);

#endif
