/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Hands a walked stack to the programs of runtimes.bpf.c, which are loaded only when a runtime is
 * met. A tail call from a function returns to that function's caller, whose own stack must then be
 * under 256 bytes.
 */
#pragma once

#include "core/prelude.h"

/* The kernel wants a callee of the caller's own type, so each kind of program has its own. */
#define RUNTIME_WALKER(name)                                                                       \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_PROG_ARRAY);                                             \
		__uint(max_entries, 1);                                                            \
		__type(key, uint32_t);                                                             \
		__type(value, uint32_t);                                                           \
	} name SEC(".maps")

RUNTIME_WALKER(sample_walker);
RUNTIME_WALKER(hit_walker);
RUNTIME_WALKER(switch_walker);
RUNTIME_WALKER(waking_walker);

/* 0 or 1; user space sets it. */
uint32_t has_runtime_walkers;

/* An index that the verifier does not know spares the kernel from patching code as it loads. */
static __attribute__((noinline, unused)) int call_walker(void *program_context, void *walker)
{
	int result = 0;

	bpf_tail_call(program_context, walker, has_runtime_walkers - 1);
	opaque(result);
	return result;
}

SHARED_INLINE void add_runtime_frames(void *program_context, void *walker)
{
	if (has_runtime_walkers)
		call_walker(program_context, walker);
}
