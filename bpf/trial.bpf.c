/*
 * Never run. It loads only where the verifier lets a program read its task's stack in place, as
 * the shortcut then does, and guards those reads against faults: Linux 6.17 and later.
 */
#include "bpf/vmlinux.h"
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

SEC("raw_tp")
int ls_trial(const __u64 *ctx)
{
	const char *stack = bpf_get_current_task_btf()->stack;

	return *(const __u64 *)(stack + (ctx[0] & 0xfff8)) != 0;
}
