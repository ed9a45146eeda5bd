/* Handlers that do nothing: the least that any tracer of these tracepoints can cost. */
#include "bpf/vmlinux.h"
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

SEC("tp_btf/contention_begin")
int empty_begin(void *ctx __attribute__((unused)))
{
	return 0;
}

SEC("tp_btf/contention_end")
int empty_end(void *ctx __attribute__((unused)))
{
	return 0;
}
