/*
 * Telling lockstat of code as it is mapped, because a short-lived process is gone from procfs
 * before its stacks are looked at. A hook on the end of system calls would slow down all of them,
 * so this looks at what mmap, munmap, mprotect and mremap have done as they release the mmap_lock.
 */
#ifndef BPF_FEEDS_MAPPINGS_BPF_H
#define BPF_FEEDS_MAPPINGS_BPF_H

#include "bpf/core/trees.bpf.h"
#include "bpf/feeds/paths.bpf.h"
#include "bpf/feeds/twins.bpf.h"
#include "bpf/stacks/user_stack.bpf.h"

#define PROT_EXEC	    0x4
#define REMAP_FIXED	    0x2
#define MAP_FIXED	    0x10
#define MAP_ANONYMOUS	    0x20
#define MAP_FIXED_NOREPLACE 0x100000
/* Mappings and the gaps between them: eight times what vm.max_map_count allows by default. */
#define MAX_AREAS (1U << 20)

/* A thread in scope may run code that any other thread of its process maps. */
static __always_inline bool mappings_matter(struct task_struct *task)
{
	return sees_user_code() && (config.task_scope == SCOPE_THREADS || task_in_scope(task));
}

/* lockstat reads the count after the ring's head, and any later reservation is a full barrier. */
static __always_inline void *reserve_for_maps(__u32 size, int *offset)
{
	void *record;

	*offset = ring_reserve(size, RING_BYTES);
	record = ring_record(*offset);
	if (!record)
		__sync_fetch_and_add(&ring_control.dropped_maps, 1);
	return record;
}

/* `file` is the address of a struct file, or 0 to say that the range holds no file's code now. */
EXTRA_FUNCTION int send_mapping(__u64 file, __u64 start, __u64 end, __u64 first_page, __u32 kind)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 size =
		file ? sizeof(struct map_record) : __builtin_offsetof(struct map_record, offset);
	int offset;
	struct map_record *record = reserve_for_maps(size, &offset);

	if (!record)
		return 0;
	record->start = start;
	record->end = end;
	if (file) {
		record->offset = first_page * PAGE_BYTES;
		describe_file(offset, file, (__u64)BPF_CORE_READ(task, fs));
	}
	ring_commit(&record->head, task, kind, size);
	return 0;
}

static __always_inline __u64 page_end(__u64 start, __u64 length)
{
	return (start + length + PAGE_BYTES - 1) & ~(PAGE_BYTES - 1ULL);
}

struct code_search {
	struct area area;
	__u64 mm;
	__u64 file;
	__u64 offset; /* of the part of the file that was asked for */
	__u64 length;
};

/* On overlayfs, a mapping's own file is the one underneath, which has another path. */
static __always_inline bool maps_file(const struct area *area, __u64 file_address)
{
	struct file *file = (struct file *)area->file;
	struct inode *own = BPF_CORE_READ(file, f_inode);
	struct inode *asked = BPF_CORE_READ((struct file *)file_address, f_inode);

	return area->file == file_address ||
	       (own && BPF_CORE_READ(own, i_sb) != BPF_CORE_READ(asked, i_sb) &&
		BPF_CORE_READ(own, i_size) == BPF_CORE_READ(asked, i_size));
}

/* Sends the mapping at that address if it is the one that was asked for. */
EXTRA_FUNCTION int try_area(struct code_search *search, __u64 address)
{
	struct area *area = search ? &search->area : NULL;
	__u64 first;

	if (!area || !find_area(area, search->mm, address) || !(area->flags & VM_EXEC))
		return 0;
	/* It may have been merged with its neighbours. */
	first = area->first_page * PAGE_BYTES;
	if (first <= search->offset &&
	    search->offset + search->length <= first + area->last + 1 - area->start &&
	    maps_file(area, search->file))
		send_mapping(search->file, area->start, area->last + 1, area->first_page,
			     RECORD_MAP);
	return 0;
}

static long area_turn(__u32 turn __attribute__((unused)), struct code_search *search)
{
	try_area(search, ONCE(search->area.last) + 1);
	return (__s64)ONCE(search->area.last) < 0 ? LOOP_STOP : LOOP_ON;
}

/* The call has no result yet. Where the kernel chose the address, every mapping is looked at. */
EXTRA_FUNCTION int after_mapping_code(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pt_regs *regs = user_registers(task);
	struct code_search search = { .area.last = control.unknown_zero,
				      .mm = (__u64)BPF_CORE_READ(task, mm),
				      .file = file_of_descriptor(task, regs->ARGUMENT_5),
				      .offset = regs->ARGUMENT_6,
				      .length = regs->ARGUMENT_2 };

	if (!search.file)
		return 0;
	if (regs->ARGUMENT_4 & (MAP_FIXED | MAP_FIXED_NOREPLACE))
		try_area(&search, regs->ARGUMENT_1);
	else
		bpf_loop(MAX_AREAS, area_turn, &search, 0);
	return 0;
}

/* A call that has failed leaves the code where it was. */
EXTRA_FUNCTION int after_unmapping(__u64 mm, __u64 start, __u64 length, __u32 kind)
{
	struct area area = { 0 };

	if (start % PAGE_BYTES == 0 &&
	    !(find_area(&area, mm, start) && area.flags & VM_EXEC && area.file))
		send_mapping(0, start, page_end(start, length), 0, kind);
	return 0;
}

struct code_walk {
	struct area area;
	__u64 next;
	__u64 end;
	__u64 program; /* after an exec, the program's file as it was asked for */
};

/* Sends the next mapping of the range if it is a file's code. */
EXTRA_FUNCTION int send_next_area(struct code_walk *range)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct area *area = range ? &range->area : NULL;

	if (!area)
		return 0;
	if (find_area(area, (__u64)BPF_CORE_READ(task, mm), range->next) && area->flags & VM_EXEC &&
	    area->file) {
		bool is_program = range->program && area->last >= task->mm->start_code &&
				  area->start < task->mm->end_code;

		forget_stacks_of(task);
		send_mapping(is_program ? range->program : area->file, area->start, area->last + 1,
			     area->first_page, RECORD_MAP);
	}
	range->next = area->last + 1;
	return 0;
}

static long range_turn(__u32 turn __attribute__((unused)), struct code_walk *range)
{
	send_next_area(range);
	return ONCE(range->next) - 1 < ONCE(range->end) - 1 ? LOOP_ON : LOOP_STOP;
}

EXTRA_FUNCTION int send_code_in(__u64 start, __u64 end, __u64 program)
{
	struct code_walk range = { .next = start, .end = end, .program = program };

	bpf_loop(MAX_AREAS, range_turn, &range, 0);
	return 0;
}

static __always_inline void send_process(struct task_struct *task, enum record_kind kind)
{
	int offset;
	struct process_record *record;

	forget_stacks_of(task);
	record = reserve_for_maps(sizeof(*record), &offset);
	if (!record)
		return;
	if (KNOWS_ARCH)
		record->vdso = (__u64)BPF_CORE_READ(task, mm, context.vdso);
	record->parent = bpf_get_current_task_btf()->tgid;
	ring_commit(&record->head, task, kind, sizeof(*record));
}

/* The kernel itself maps the program and its interpreter, whose code may be in several parts. */
EXTRA_FUNCTION int after_exec(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	send_process(task, RECORD_EXEC);
	send_code_in(0, task->mm->start_stack, (__u64)BPF_CORE_READ(task, mm, exe_file));
	return 0;
}

#if FULL_PROBE
static __always_inline bool call_changes_code(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pt_regs *regs = user_registers(task);
	__u64 call = regs->CALL_NUMBER;

	return (call == SYS_MUNMAP || (call == SYS_MMAP && regs->ARGUMENT_4 & MAP_FIXED) ||
		(call == SYS_MREMAP && regs->ARGUMENT_4 & REMAP_FIXED) ||
		((call == SYS_MMAP || call == SYS_MPROTECT || call == SYS_PKEY_MPROTECT) &&
		 regs->ARGUMENT_3 & PROT_EXEC)) &&
	       runs_user_code(task) && mappings_matter(task) && !call_has_returned(regs);
}

static __always_inline void follow_mmap(struct task_struct *task, struct pt_regs *regs, __u64 mm)
{
	bool is_code = regs->ARGUMENT_3 & PROT_EXEC, has_file = !(regs->ARGUMENT_4 & MAP_ANONYMOUS);

	if (is_code)
		forget_stacks_of(task);
	if (is_code && has_file)
		after_mapping_code();
	else if (regs->ARGUMENT_4 & MAP_FIXED)
		after_unmapping(mm, regs->ARGUMENT_1, regs->ARGUMENT_2,
				has_file || !regs->ARGUMENT_3 ? RECORD_MAP : RECORD_COVER);
}

static __always_inline void follow_mapping(__u64 *ctx __attribute__((unused)))
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct pt_regs *regs = user_registers(task);
	__u64 mm = (__u64)BPF_CORE_READ(task, mm), call = regs->CALL_NUMBER;
	__u64 start = regs->ARGUMENT_1, length = regs->ARGUMENT_2;

	if (!is_64_bit(regs))
		return;
	if (call == SYS_MMAP) {
		follow_mmap(task, regs, mm);
		return;
	}
	if (call == SYS_MUNMAP || call == SYS_MREMAP)
		after_unmapping(mm, start, length, RECORD_MAP);
	if (call == SYS_MREMAP) {
		start = regs->ARGUMENT_5;
		length = regs->ARGUMENT_3;
		after_unmapping(mm, start, length, RECORD_COVER);
	}
	if (call != SYS_MUNMAP)
		send_code_in(start, page_end(start, length), 0);
}

TWINS(ls_mapping, "tp_btf/mmap_lock_released", FEED_MAPPING, call_changes_code(), follow_mapping)
#endif

#endif
