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

#define READ_AT(value, address) (!bpf_probe_read_kernel(&(value), sizeof(value), (void *)(address)))

/* Returns the first struct page of the slab that has this one, or 0. */
static __always_inline __u64 slab_of_page(__u64 page)
{
	__u64 head;
	__u32 kind;

	if (!READ_AT(head, page + layout.page_head))
		return 0;
	/* A tail page has a pointer to its head or, in later kernels, a mask that gives it. */
	if (head & 1)
		page = head - layout.pages_start < layout.pages_size ? head - 1 : page & head;
	if (!READ_AT(kind, page + layout.page_kind))
		return 0;
	return (kind & layout.slab_mask) == layout.slab_value ? page : 0;
}

/* Leaves the origin as it is unless the address is in a slab object. */
__noinline int find_in_slab(struct lock_origin *origin, __u64 address)
{
	__u64 offset = address - layout.direct_start, slab, cache, name, name_start;
	__u32 size, left_pad;
	__s32 refcount;
	__u16 objects;

	if (!origin || offset >= layout.direct_size)
		return 0;
	slab = slab_of_page(layout.pages_start +
			    (offset >> config.page_shift) * layout.page_struct_size);
	if (!slab || !READ_AT(cache, slab + layout.slab_cache) ||
	    !READ_AT(objects, slab + layout.slab_objects) ||
	    !READ_AT(size, cache + layout.cache_size) ||
	    !READ_AT(left_pad, cache + layout.cache_left_pad) ||
	    !READ_AT(refcount, cache + layout.cache_refcount) ||
	    !READ_AT(name, cache + layout.cache_name) || !READ_AT(name_start, name))
		return 0;
	objects &= OBJECTS_MASK;
	/* KFENCE gives a small object a page to itself, and puts it at either end. */
	if (size > ORIGIN_OFFSET_MASK || (objects == 1 && size <= PAGE_BYTES))
		return 0;
	offset -= ((slab - layout.pages_start) / layout.page_struct_size << config.page_shift) +
		  left_pad;
	if (offset >= (__u64)objects * size)
		return 0;
	origin->home = cache;
	origin->offset = (__u32)offset % size | origin_check(name, name_start, size);
	if (refcount > 1 || name_start == KMALLOC_NAME)
		origin->offset |= ORIGIN_SHARED;
	return 0;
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
	if (lock - layout.pages_start >= layout.pages_size)
		return find_in_slab(origin, lock);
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

	if (is_new) {
		slot->origin_tag = tag;
		find_origin(cpu, origin, slot->lock);
	}
	/* So that a million dentries are one row. */
	slot->key.lock = config.lock_instances || !origin->home ? slot->lock : 0;
	return (is_new || config.row_stacks) && origin_needs_callers(origin, slot->lock);
}

#endif
