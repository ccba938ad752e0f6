/*
 * libbpf searches all of the kernel's 150,000 types for each type that a BPF object names, which
 * would be most of our start-up. This picks those out in one pass.
 */
#pragma once

#include <bpf/btf.h>

/* New BTF with each of the kernel's types that has the name of one of ours. NULL on failure. */
struct btf *kernel_types_named_in(const struct btf *ours);
