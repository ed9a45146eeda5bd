/*
 * The least that a tracer of these tracepoints can cost: handlers that do nothing, and handlers
 * that only read the clock, as any that times a wait must.
 */
#include "bpf/core/vmlinux.h"
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "GPL";

const volatile bool read_clock;

SEC("tp_btf/contention_begin")
int empty_begin(void *ctx __attribute__((unused)))
{
	return read_clock && !bpf_ktime_get_ns();
}

SEC("tp_btf/contention_end")
int empty_end(void *ctx __attribute__((unused)))
{
	return read_clock && !bpf_ktime_get_ns();
}
