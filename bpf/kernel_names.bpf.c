// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* Has the kernel name or read its own code. User space runs these; they are attached to nothing. */
#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* libbpf keeps the events that report loaded and unloaded code here. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__type(key, int);
	__type(value, int);
} changes SEC(".maps");

__u64 address;
char description[640]; /* the kernel's KSYM_SYMBOL_LEN, rounded up */

SEC("syscall")
int describe_address(void *context)
{
	static const char format[] = "%pS";
	__u64 argument = address;

	return bpf_snprintf(description, sizeof(description), format, &argument, sizeof(argument));
}

__u8 code[1024];

SEC("syscall")
int read_code(void *context)
{
	return (int)bpf_probe_read_kernel(code, sizeof(code), (void *)address);
}
