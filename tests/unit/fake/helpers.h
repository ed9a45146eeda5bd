/* What libbpf's headers give the probes, for the fake kernel. It defines the functions. */
#ifndef TESTS_UNIT_FAKE_HELPERS_H
#define TESTS_UNIT_FAKE_HELPERS_H

#include <stddef.h>
#include <string.h>

#include "bpf/core/vmlinux.h"

#define SEC(name)
#define __noinline
#define __uint(name, value) int(*(name))[value]
#define __type(name, type)  typeof(type)(*(name))
#undef __always_inline
#define __always_inline	      inline
#define barrier()	      __asm__ volatile("" ::: "memory")
#define barrier_var(variable) __asm__ volatile("" : "+r"(variable))

/* A read through a null pointer gives zeros, as a read of a bad address does in a probe. */
#define READ_1(pointer, a)                                                                        \
	({                                                                                        \
		typeof((pointer)->a) value_;                                                      \
		bpf_probe_read_kernel(&value_, sizeof(typeof(value_)),                            \
				      (const char *)(pointer) + offsetof(typeof(*(pointer)), a)); \
		value_;                                                                           \
	})
#define READ_2(pointer, a, b)	 READ_1(READ_1(pointer, a), b)
#define READ_3(pointer, a, b, c) READ_1(READ_2(pointer, a, b), c)
#define FOURTH(a, b, c, d, ...)	 d
#define BPF_CORE_READ(pointer, ...) \
	FOURTH(__VA_ARGS__, READ_3, READ_2, READ_1, 0)(pointer, __VA_ARGS__)
#define BPF_CORE_READ_BITFIELD_PROBED	   READ_1
#define BPF_CORE_READ_BITFIELD(pointer, a) ((pointer)->a)
#define bpf_core_enum_value(type, value)   (value)
#define bpf_core_type_exists(type)	   1
#define bpf_ntohs			   __builtin_bswap16
#define bpf_core_field_offset		   offsetof
#define bpf_core_field_exists(type, field) \
	(!__builtin_types_compatible_p(type, struct rw_semaphore___rt))
#define bpf_core_type_size(type) sizeof(type)

#define bpf_core_read	    bpf_probe_read_kernel
#define bpf_probe_read_user bpf_probe_read_kernel
#define bpf_copy_from_user_task(to, size, from, task, flags) \
	((void)(task), bpf_probe_read_kernel(to, size, from))
#define bpf_get_current_task() ((__u64)bpf_get_current_task_btf())
#define bpf_loop(turns, turn, context, flags)                       \
	({                                                          \
		__u32 turns_ = (turns), done_ = 0;                  \
		while (done_ < turns_ && !(turn)(done_++, context)) \
			continue;                                   \
		done_;                                              \
	})

/* No task has a cgroup or a file. */
#define bpf_probe_read_kernel_str(to, size, from)	    refused(to, from)
#define bpf_current_task_under_cgroup(map, index)	    refused(map, NULL)
#define bpf_kallsyms_lookup_name(name, size, flags, result) refused(name, result)
#define bpf_map_lookup_percpu_elem(map, key, cpu)	    refused(map, key)

static inline long refused(const void *first __attribute__((unused)),
			   const void *second __attribute__((unused)))
{
	return -1;
}

static inline long bpf_probe_read_kernel(void *to, size_t size, const void *from)
{
	bool is_bad = (__u64)from < 4096;

	memset(to, 0, size);
	if (!is_bad)
		memcpy(to, from, size);
	return -is_bad;
}

static void *bpf_map_lookup_elem(void *map, const __u32 *index);
static long bpf_seq_write(void *file, const void *bytes, size_t size);
static struct task_struct *bpf_get_current_task_btf(void);
static long bpf_task_pt_regs(struct task_struct *task);
static __u32 bpf_get_smp_processor_id(void);
static __u64 bpf_ktime_get_ns(void);
#define bpf_ktime_get_boot_ns bpf_ktime_get_ns
static long bpf_get_stack(void *context, __u64 *frames, __u32 size, __u64 flags);

#endif
