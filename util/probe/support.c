#include "util/probe/support.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/base/alloc.h"
#include "util/base/file.h"

static bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capget, &header, sets) == 0 &&
	       sets[CAP_TO_INDEX(capability)].effective & 1U << (capability % 32);
}

const char *support_privileges_problem(void)
{
	if (has_capability(CAP_SYS_ADMIN) ||
	    (has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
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

static bool may_call(int32_t helper)
{
	const uint8_t move = BPF_ALU64 | BPF_MOV;
	const struct bpf_insn program[] = {
		{ move | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10 },
		{ BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8 },
		{ move | BPF_K, .dst_reg = BPF_REG_2, .imm = 8 },
		{ move | BPF_K, .dst_reg = BPF_REG_3 },
		{ BPF_JMP | BPF_CALL, .imm = helper },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "GPL", program,
			       ARRAY_SIZE(program), NULL);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

/* The file that gives the mode is seldom mounted, but lockdown shows in which helper is refused. */
const char *support_lockdown_problem(void)
{
	if (may_call(BPF_FUNC_probe_read_kernel) || !may_call(BPF_FUNC_probe_read_user))
		return NULL;
	return "kernel lockdown is in confidentiality mode, which forbids BPF to read the kernel: boot with lockdown=integrity or without lockdown";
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
