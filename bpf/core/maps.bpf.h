/*
 * The probes' memory. Every table is an array, because the handlers run inside the slow path of any
 * lock, and the kernel's other map types take locks of their own. Sizes are set before loading.
 */
#ifndef BPF_CORE_MAPS_BPF_H
#define BPF_CORE_MAPS_BPF_H

#include "bpf/abi/tables.h"

#ifdef __bpf__ /* the unit tests bring helpers of their own */
#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>
#endif

#define ONCE(x) (*(volatile typeof(x) *)&(x))

/*
 * Where waits are rare, a handler finds little of its data in the CPU's caches, and that is most of
 * its cost. BPF cannot prefetch, but loads that come together miss together.
 */
#define fetch(x) ((void)ONCE(x))

/*
 * The probe is compiled twice. The lean one takes the settings that extra() reads to be off, and so
 * has none of the functions that only they lead to. probe_needs_extras() must list them all.
 */
#define extra(setting)	    (FULL_PROBE ? config.setting : 0)
#define uses_source(id)	    USES_SOURCE(config, id)
#define traces_user_locks() (FULL_PROBE && uses_source(SOURCE_USER))
#define sees_user_code()    (traces_user_locks() || extra(user_stacks))
#if FULL_PROBE
#define EXTRA_FUNCTION __noinline
#else
#define EXTRA_FUNCTION static __always_inline
#endif

#define PAGE_BYTES (1ULL << config.page_shift)

/* What a bpf_loop() callback returns. */
#define LOOP_ON	  0
#define LOOP_STOP 1

#define SHARED_ARRAY(name, element_size)           \
	struct {                                   \
		__uint(type, BPF_MAP_TYPE_ARRAY);  \
		__uint(map_flags, BPF_F_MMAPABLE); \
		__uint(max_entries, 1);            \
		__uint(key_size, sizeof(__u32));   \
		__uint(value_size, element_size);  \
	} name SEC(".maps")

SHARED_ARRAY(ls_cpus, sizeof(struct cpu_state));
SHARED_ARRAY(ls_slots, sizeof(struct slot));
SHARED_ARRAY(ls_rows, sizeof(struct row));
SHARED_ARRAY(ls_row_index, sizeof(__u64));
SHARED_ARRAY(ls_stacks, sizeof(struct stack_record));
SHARED_ARRAY(ls_stack_index, sizeof(__u64));
SHARED_ARRAY(ls_steps, sizeof(__u64)); /* one struct step_table, if there are stacks */
SHARED_ARRAY(ls_ranges, sizeof(struct code_range));
SHARED_ARRAY(ls_tasks, sizeof(__u64));

struct {
	__uint(type, BPF_MAP_TYPE_CGROUP_ARRAY);
	__uint(max_entries, MAX_CGROUP_FILTERS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} ls_cgroups SEC(".maps");

/* Only there to have an address and a word on each CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u64));
} ls_percpu SEC(".maps");

/* A section of its own makes a variable a map, which lockstat finds by that name. */
const volatile struct probe_config config SEC(".rodata.config") = { 0 };
struct probe_control control SEC(".data.control");

char LICENSE[] SEC("license") = "GPL"; /* the kernel offers its tracing helpers to no other */

/* What a bpf_loop() callback is given. */
struct turns {
	struct cpu_state *cpu;
	/*
	 * What a row search looks for. Not the row itself: clang 14 leaves a struct out of the BTF
	 * if it first meets it behind a member, and the verifier then refuses functions that take
	 * one.
	 */
	const struct wait_key *key;
};

/* Keeps the compiler from merging a test of the value with another, which the verifier needs. */
static __always_inline __u64 opaque(__u64 value)
{
	barrier_var(value);
	return value;
}

static __always_inline void *element(void *array, __u32 index)
{
	return bpf_map_lookup_elem(array, &index);
}

/* A thread's element of a table whose size is a power of two. Neighbours share no cache line. */
static __always_inline void *element_of_thread(void *array, __u32 size, __u32 thread)
{
	return element(array, thread * 41 % size);
}

static __always_inline __u64 word_at(__u64 address)
{
	__u64 word = 0;

	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

static __always_inline __u32 int_at(__u64 address)
{
	__u32 value = 0;

	bpf_probe_read_kernel(&value, sizeof(value), (void *)address);
	return value;
}

/* These go from the address of a struct to that of its member, and back. */
#define MEMBER_AT(address, type, member) ((address) + bpf_core_field_offset(type, member))
#define STRUCT_OF(address, type, member) ((address)-bpf_core_field_offset(type, member))

static __always_inline struct cpu_state *this_cpu(enum handlers handlers)
{
	return element(&ls_cpus, CPU_STATE(config, handlers, bpf_get_smp_processor_id()));
}

/* The verifier allows no arithmetic on a pointer's address until it has been through a map. */
static __always_inline __u64 address_of(const void *pointer, __u64 *scratch)
{
	ONCE(*scratch) = (__u64)pointer;
	return ONCE(*scratch);
}

/*
 * With config.reads_in_place, the verifier lets a pointer to a task's stack be moved anywhere, and
 * a read through it that would fault gives 0. The pointer must be the addition's first operand.
 */
static __always_inline const char *moved_by(const char *pointer, __u64 distance)
{
#ifdef __bpf__
	asm("%0 += %1" : "+r"(pointer) : "r"(distance));
	return pointer;
#else
	return (const char *)((__u64)pointer + distance);
#endif
}

/* Such a pointer to address 0. */
static __always_inline const char *kernel_memory(struct cpu_state *cpu)
{
	const char *stack = bpf_get_current_task_btf()->stack;

	return moved_by(stack, -address_of(stack, &cpu->scratch));
}

/*
 * An interrupt of the kernel gets a stack of its own. One of user code may not, but then the task
 * has no wait open to be told from. Leaves both addresses in `cpu`.
 */
static __always_inline bool on_task_stack(void *ctx, struct cpu_state *cpu,
					  struct task_struct *task)
{
	__u64 context = address_of(ctx, &cpu->begin_context);

	cpu->stack_top = address_of(task->stack, &cpu->stack_top) + control.stack_size;
	return cpu->stack_top - context < control.stack_size;
}

static __always_inline bool bitmap_has(void *bitmap, __u32 number)
{
	const __u64 *word = element(bitmap, number / 64);

	return word && ONCE(*word) >> (number % 64) & 1;
}

static __always_inline void bitmap_put(void *bitmap, __u32 number, bool value)
{
	__u64 *word = element(bitmap, number / 64);
	__u64 bit = 1ULL << (number % 64);

	if (!word || !!(ONCE(*word) & bit) == value)
		return;
	if (value)
		__sync_fetch_and_or(word, bit);
	else
		__sync_fetch_and_and(word, ~bit);
}

static __always_inline __u64 hash_word(__u64 hash, __u64 word)
{
	return ((hash << 23 | hash >> 41) ^ word) * 0x9e3779b97f4a7c15ULL;
}

#endif
