#include "util/live/support.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/base/alloc.h"
#include "util/base/file.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
/* task_struct.stack comes just after thread_info and the state. */
#define TASK_HEAD_BYTES 256

bool support_has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capget, &header, sets) == 0 &&
	       sets[CAP_TO_INDEX(capability)].effective & 1U << (capability % 32);
}

const char *support_privileges_problem(void)
{
	if (support_has_capability(CAP_SYS_ADMIN) ||
	    (support_has_capability(CAP_BPF) && support_has_capability(CAP_PERFMON)))
		return NULL;
	return "no privileges to trace: run as root, or with CAP_BPF, CAP_PERFMON and CAP_SYSLOG";
}

const char *support_btf_problem(void)
{
	if (access(KERNEL_BTF, R_OK) == 0)
		return NULL;
	return "the kernel has no BTF at " KERNEL_BTF
	       ": mount sysfs, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y";
}

const char *support_user_code_problem(void)
{
#ifdef __x86_64__ /* x86 only: the probes know its system calls and its registers */
	return NULL;
#else
	return "user locks, user stacks and holders are traced on x86-64 alone: leave out -u, --user-stacks, -a ucaller and -a holder";
#endif
}

const char *support_tracepoints_problem(void)
{
	struct btf *btf;
	bool found;

	support_route_libbpf_log();
	btf = btf__parse_raw(KERNEL_BTF);
	if (!btf)
		return "the kernel's BTF at " KERNEL_BTF
		       " cannot be parsed: run lockstat with a newer libbpf";
	found = btf__find_by_name_kind(btf, "btf_trace_contention_begin", BTF_KIND_TYPEDEF) > 0 &&
		btf__find_by_name_kind(btf, "btf_trace_contention_end", BTF_KIND_TYPEDEF) > 0;
	btf__free(btf);
	return found ? NULL :
		       "the kernel has no lock:contention_begin and lock:contention_end tracepoints for BPF: boot Linux 5.19 or later, built with CONFIG_BPF_EVENTS=y";
}

/* Whether a program may read at any offset from the pointer that lies that far into its task. */
static bool may_read_through(int16_t member)
{
	const uint8_t load = BPF_LDX | BPF_MEM | BPF_DW;
	const struct bpf_insn program[] = {
		{ load, .dst_reg = BPF_REG_6, .src_reg = BPF_REG_1 },
		{ BPF_ALU64 | BPF_AND | BPF_K, .dst_reg = BPF_REG_6, .imm = 0xff8 },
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
bool support_reads_in_place(void)
{
	for (int16_t member = 0; member < TASK_HEAD_BYTES; member += 8)
		if (may_read_through(member))
			return true;
	return false;
}

enum status support_check(void)
{
	const char *problem = support_privileges_problem() ?: support_btf_problem();

	return problem ? fail_cannot("%s", problem) : STATUS_OK;
}

enum status support_check_memory(size_t bytes)
{
	static const char field[] = "MemAvailable:";
	AUTO_FREE char *text = file_read("/proc/meminfo", 1 << 16, NULL);
	const char *line = text ? strstr(text, field) : NULL;
	size_t available = line ? strtoull(line + strlen(field), NULL, 10) << 10 : SIZE_MAX;

	if (bytes <= available / 2)
		return STATUS_OK;
	return fail_cannot(
		"the tables need %zu MiB, over half of the %zu MiB available: lower -M or --max-stack",
		bytes >> 20, available >> 20);
}

enum status support_explain(const char *step, int error)
{
	const char *problem = support_tracepoints_problem();

	if (problem)
		return fail_cannot("%s", problem);
	if (error == EPERM)
		return fail_cannot(
			"no privileges to %s the probes: run as the host's root, outside any user namespace, seccomp filter or kernel lockdown that forbids BPF",
			step);
	if (error == ENOMEM || error == E2BIG)
		return fail_cannot("cannot %s the probes: %s; lower -M or --max-stack", step,
				   strerror(error));
	if (error == EMFILE)
		return fail_cannot("cannot %s the probes: %s; raise 'ulimit -n'", step,
				   strerror(error));
	return fail_cannot(
		"cannot %s the probes: %s; 'lockstat contention -v' shows the kernel's reason",
		step, strerror(error));
}

__attribute__((format(printf, 2, 0))) static int print_libbpf(enum libbpf_print_level level,
							      const char *format, va_list args)
{
	if (!log_enabled(level == LIBBPF_WARN ? LOG_VERBOSE : LOG_DEBUG))
		return 0;
	return vfprintf(stderr, format, args);
}

void support_route_libbpf_log(void)
{
	libbpf_set_print(print_libbpf);
}
