#include "util/probe/features.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "util/probe/support.h"

/* task_struct.stack comes just after thread_info and the state. */
#define TASK_HEAD_BYTES 256
/* Bits of the kernel's preempt count, which BTF does not describe. */
#define SERVING_SOFTIRQ 0x00000100
#define HARDIRQ_AND_NMI 0x00ff0000
/* A kernel that has local_interrupt_disable() counts calls of it in those bits instead. */
#define HIGH_HARDIRQ_AND_NMI 0x7f000000

static bool has_tracepoint(const struct btf *btf, const char *name)
{
	AUTO_FREE char *type = must_format("btf_trace_%s", name);

	return btf__find_by_name_kind(btf, type, BTF_KIND_TYPEDEF) > 0;
}

const char *feature_tracepoints_problem(const char *first, const char *second,
					const char *if_missing)
{
	struct btf *btf;
	bool found;

	support_route_libbpf_log();
	btf = btf__parse_raw(KERNEL_BTF);
	if (!btf)
		return "the kernel's BTF at " KERNEL_BTF
		       " cannot be parsed: run lockstat with a newer libbpf";
	found = has_tracepoint(btf, first) && has_tracepoint(btf, second);
	btf__free(btf);
	return found ? NULL : if_missing;
}

bool feature_has_contended_release(void)
{
	return !feature_tracepoints_problem("contended_release", "contended_release", "");
}

bool feature_has_function(const char *name)
{
	struct btf *btf;
	bool found;

	support_route_libbpf_log();
	btf = btf__parse_raw(KERNEL_BTF);
	found = btf && btf__find_by_name_kind(btf, name, BTF_KIND_FUNC) > 0;
	btf__free(btf);
	return found;
}

/* Whether a program may read at any offset from the pointer that lies that far into its task. */
static bool may_read_through(int16_t member)
{
	const uint8_t load = BPF_LDX | BPF_MEM | BPF_DW;
	const struct bpf_insn program[] = {
		{ load, .dst_reg = BPF_REG_6, .src_reg = BPF_REG_1 },
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_current_task_btf },
		{ load, .dst_reg = BPF_REG_0, .src_reg = BPF_REG_0, .off = member },
		{ BPF_ALU64 | BPF_ADD | BPF_X, .dst_reg = BPF_REG_0, .src_reg = BPF_REG_6 },
		{ load, .dst_reg = BPF_REG_0, .src_reg = BPF_REG_0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", program,
			       ARRAY_SIZE(program), NULL);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

/* Trying each place takes far less time than reading the kernel's BTF to find the right one. */
bool feature_reads_in_place(void)
{
	for (int16_t member = 0; member < TASK_HEAD_BYTES; member += 8)
		if (may_read_through(member))
			return true;
	return false;
}

/* A slab has a page flag up to Linux 6.9, and a page type since 6.12. */
static bool find_slab_mark(const struct peeker *peeker, struct memory_layout *layout)
{
	uint32_t value, base;

	if (peek_enumerator(peeker, "pageflags", "PG_slab", &value)) {
		layout->slab_mask = layout->slab_value = 1U << value % 32;
		return peek_offset(peeker, "page", "flags", &layout->page_kind);
	}
	if (peek_enumerator(peeker, "pagetype", "PGTY_slab", &value)) {
		layout->slab_mask = 0xffU << 24;
		layout->slab_value = value << 24;
	} else if (peek_enumerator(peeker, "pagetype", "PG_slab", &value) &&
		   peek_enumerator(peeker, "pagetype", "PAGE_TYPE_BASE", &base)) {
		/* In between, a type was a bit that was cleared. */
		layout->slab_mask = base | value;
		layout->slab_value = base;
	}
	return layout->slab_mask && peek_offset(peeker, "page", "page_type", &layout->page_kind);
}

/* Linux 7 has renamed the member that leads from a tail page to its head. */
bool feature_slab_pages(const struct peeker *peeker, struct memory_layout *layout)
{
	return find_slab_mark(peeker, layout) &&
	       (peek_offset(peeker, "page", "compound_head", &layout->page_head) ||
		peek_offset(peeker, "page", "compound_info", &layout->page_head));
}

/* Page tables have had a struct of their own since Linux 6.6. */
uint32_t feature_page_table_type(const struct peeker *peeker)
{
	return peek_struct_id(peeker, "ptdesc") ?: peek_struct_id(peeker, "page");
}

/* Most architectures keep it in the task. On x86 it is per CPU, and from Linux 6.2 to 6.14 in a
 * struct. */
static void find_preempt_count(const struct peeker *peeker, uint64_t task,
			       struct ring_control *control)
{
	uint32_t offset;

	control->count_is_in_task =
		peek_offset(peeker, "task_struct", "thread_info.preempt_count", &offset);
	if (control->count_is_in_task)
		control->preempt_count = offset;
	else
		control->preempt_count =
			peek_percpu_distance(peeker, task, "__preempt_count") ?:
				peek_address(peeker, peek_percpu_distance(peeker, task, "pcpu_hot"),
					     "pcpu_hot", "preempt_count");
}

enum status feature_interrupts(struct probe *probe)
{
	struct ring_control *control = probe->ring_control;
	struct peeker peeker;
	enum status status = peek_open(&peeker, probe);

	if (status)
		return status;
	find_preempt_count(&peeker, probe->control->own_task, control);
	if (!control->preempt_count && !control->count_is_in_task)
		log_warning(
			"a wait in an interrupt may be charged to the user code that it interrupted: telling them apart needs CONFIG_FAIR_GROUP_SCHED, and per-CPU variables in BTF");
	else if (peek_percpu_variable(peeker.btf, "local_interrupt_disable_state"))
		control->interrupt_bits = SERVING_SOFTIRQ | HIGH_HARDIRQ_AND_NMI;
	else
		control->interrupt_bits = SERVING_SOFTIRQ | HARDIRQ_AND_NMI;
	peek_close(&peeker);
	return STATUS_OK;
}
