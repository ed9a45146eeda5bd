/*
 * Noting what memory a lock is in, while a waiter keeps it alive. By the time that lockstat names
 * the lock, its object may have been freed and the address given to something else.
 */
#ifndef BPF_LOCKS_ORIGIN_BPF_H
#define BPF_LOCKS_ORIGIN_BPF_H

#include "bpf/abi/origin.h"
#include "bpf/core/maps.bpf.h"

/* A thread that waits for the same lock again in the same millisecond is spared the look-up. */
#define ORIGIN_LASTS_NS (1U << 20)
/* The kernel's own variables, and often its modules', are this close to its code. */
#define IMAGE_REACH  (1ULL << 31)
#define OBJECTS_MASK 0x7fff		   /* slab.objects is a bit field */
#define KMALLOC_NAME 0x2d636f6c6c616d6bULL /* "kmalloc-" */

struct memory_layout layout SEC(".data.layout");
struct location location SEC(".data.location");

/* `memory` is from kernel_memory(). A read that fails gives 0, which no test below passes. */
#define READ_AT(type, address)                                                           \
	({                                                                               \
		type value_ = 0;                                                         \
		if (config.reads_in_place)                                               \
			value_ = *(const type *)moved_by(memory, address);               \
		else                                                                     \
			bpf_probe_read_kernel(&value_, sizeof(type), (void *)(address)); \
		value_;                                                                  \
	})

/* For that offset into the direct map. */
static __always_inline __u64 page_at(__u64 offset)
{
	return layout.pages_start + (offset >> config.page_shift) * layout.page_struct_size;
}

/* Starts to load what note_origin() will need. */
static __always_inline void fetch_for_origin(struct cpu_state *cpu, __u64 lock)
{
	__u64 offset = lock - layout.direct_start;

	fetch(layout.run_queues[run_queue_cell(lock)]);
	if (config.reads_in_place && offset < layout.direct_size)
		fetch(*moved_by(kernel_memory(cpu), page_at(offset)));
}

/* Returns the first struct page of the slab that has this one, or 0. */
static __always_inline __u64 slab_of_page(const char *memory, __u64 page)
{
	__u64 head = READ_AT(__u64, page + layout.page_head);
	__u32 kind;

	/* A tail page has a pointer to its head or, in later kernels, a mask that gives it. */
	if (head & 1)
		page = head - layout.pages_start < layout.pages_size ? head - 1 : page & head;
	kind = READ_AT(__u32, page + layout.page_kind);
	return (kind & layout.slab_mask) == layout.slab_value ? page : 0;
}

/* Leaves the origin as it is unless the address is in a slab object. */
static __always_inline void find_in_slab(struct cpu_state *cpu, struct lock_origin *origin,
					 __u64 address)
{
	__u64 offset = address - layout.direct_start, slab, cache, name, name_start;
	const char *memory = config.reads_in_place ? kernel_memory(cpu) : NULL;
	__u32 size, objects;

	if (offset >= layout.direct_size)
		return;
	slab = slab_of_page(memory, page_at(offset));
	if (!slab)
		return;
	cache = READ_AT(__u64, slab + layout.slab_cache);
	objects = READ_AT(__u16, slab + layout.slab_objects) & OBJECTS_MASK;
	size = READ_AT(__u32, cache + layout.cache_size);
	name = READ_AT(__u64, cache + layout.cache_name);
	name_start = READ_AT(__u64, name);
	/* KFENCE gives a small object a page to itself, and puts it at either end. */
	if (!name_start || size > ORIGIN_OFFSET_MASK || (objects == 1 && size <= PAGE_BYTES))
		return;
	offset -= ((slab - layout.pages_start) / layout.page_struct_size << config.page_shift) +
		  READ_AT(__u32, cache + layout.cache_left_pad);
	if (offset >= (__u64)objects * size)
		return;
	origin->home = cache;
	origin->offset = (__u32)offset % size | origin_check(name, name_start, size);
	if (READ_AT(__s32, cache + layout.cache_refcount) > 1 || name_start == KMALLOC_NAME)
		origin->offset |= ORIGIN_SHARED;
}

static __always_inline bool is_in(struct cpu_state *cpu, struct lock_origin *origin, __u64 lock,
				  enum home home, const void *object)
{
	__u64 offset = lock - address_of(object, &cpu->cursor);

	if (offset >= layout.home_sizes[home])
		return false;
	origin->home = home;
	origin->offset = offset;
	return true;
}

/* The waiter's own objects come first: they cost no reads, and have a type in any cache. */
__noinline int find_origin(struct cpu_state *cpu, struct lock_origin *origin, __u64 lock)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!cpu || !origin)
		return 0;
	*origin = (struct lock_origin){ 0 };
	if (is_in(cpu, origin, lock, HOME_MM, task->mm) ||
	    is_in(cpu, origin, lock, HOME_TASK, task) ||
	    is_in(cpu, origin, lock, HOME_FILES, task->files) ||
	    is_in(cpu, origin, lock, HOME_SIGHAND, task->sighand) ||
	    is_in(cpu, origin, lock, HOME_SIGNAL, task->signal) ||
	    is_in(cpu, origin, lock, HOME_FS, task->fs))
		return 0;
	if (lock - layout.pages_start >= layout.pages_size) {
		find_in_slab(cpu, origin, lock);
		return 0;
	}
	origin->home = HOME_PAGE;
	origin->offset = (lock - layout.pages_start) % layout.page_struct_size;
	return 0;
}

/* Where memory does not tell an object's type, the code that takes its lock may. */
static __always_inline bool origin_needs_callers(const struct lock_origin *origin, __u64 lock)
{
	if (origin->home)
		return origin->offset & ORIGIN_SHARED;
	return layout.globals_need_callers ||
	       lock - control.known_function + IMAGE_REACH > 2 * IMAGE_REACH;
}

/*
 * For a slot whose lock, start and type are filled in. Returns whether the origin needs the current
 * stack.
 */
static __always_inline bool note_origin(struct cpu_state *cpu, struct slot *slot, __u32 waiter)
{
	struct lock_origin *origin = &slot->key.origin;
	__u64 moment = slot->start / ORIGIN_LASTS_NS * NR_LOCK_TYPES + slot->key.type;
	__u64 tag = hash_word(hash_word(moment, waiter), slot->lock);
	bool is_new = tag != slot->origin_tag;

	if (slot->lock == layout.run_queues[run_queue_cell(slot->lock)]) {
		slot->origin_tag = 0;
		slot->key.lock = slot->lock;
		*origin = (struct lock_origin){ 0 };
		return false;
	}
	if (is_new) {
		slot->origin_tag = tag;
		find_origin(cpu, origin, slot->lock);
	}
	/* So that a million dentries are one row. */
	slot->key.lock = config.lock_instances || !origin->home ? slot->lock : 0;
	return (is_new || config.row_stacks) && origin_needs_callers(origin, slot->lock);
}

#endif
