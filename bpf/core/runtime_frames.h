/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Walks a user stack with the help of the programs of bpf/runtimes/, which are loaded only when
 * their runtime is met. A tail call from a function returns to that function's caller, whose own
 * stack must then be under 256 bytes.
 */
#pragma once

#include "core/user_stack.h"
#include "runtime_abi.h"
#include "runtimes/kinds.h"

/* The kernel wants a callee of the caller's own type, so each kind of program has its own. */
#define RUNTIME_WALKER(name)                                                                       \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_PROG_ARRAY);                                             \
		__uint(max_entries, RUNTIME_KINDS);                                                \
		__type(key, uint32_t);                                                             \
		__type(value, uint32_t);                                                           \
	} name SEC(".maps")

RUNTIME_WALKER(sample_walker);
RUNTIME_WALKER(hit_walker);
RUNTIME_WALKER(switch_walker);
RUNTIME_WALKER(waking_walker);

/* A bit for each enum runtime_kind; user space sets it. */
uint32_t loaded_runtimes;

/* A run of a program may make 33 tail calls. */
#define MOST_HAND_OVERS 28

/* An index that the verifier does not know spares the kernel from patching code as it loads. */
static __attribute__((noinline, unused)) int call_walker(void *program_context, void *walker,
							 uint32_t kind)
{
	int result = 0;

	if (ARCH_READS_RUNTIMES)
		bpf_tail_call(program_context, walker, kind + (loaded_runtimes >> 31));
	opaque(result);
	return result;
}

/* Call after the stepping runtime's turn. Code that it does not know is left to frame pointers. */
VERIFIED_ONCE int take_walk_back(struct unwinder *unwinder, uint32_t turn)
{
	if (!unwinder)
		return false;

	struct walk *walk = &unwinder->walk;

	if (walk->end == STACK_AT_JIT_CODE) {
		unwinder->stops_at_jit_code = false;
		walk->end = STACK_GOES_ON;
	}
	if (walk->end == STACK_GOES_ON && turn + 1 == MOST_HAND_OVERS)
		walk->end = STACK_TOO_DEEP;
	return walk->end == STACK_GOES_ON;
}

/* Fills unwinder->walk. */
SHARED_INLINE void unwind_with_runtimes(void *program_context, void *walker,
					struct unwinder *unwinder)
{
	start_user_walk(unwinder, loaded_runtimes >> STEPPING_RUNTIME & 1);
	for (uint32_t turn = 0; turn < MOST_HAND_OVERS; turn++) {
		continue_user_walk(unwinder, STACK_MAX_FRAMES);
		if (unwinder->walk.end != STACK_AT_JIT_CODE)
			break;
		call_walker(program_context, walker, STEPPING_RUNTIME);
		if (!take_walk_back(unwinder, turn))
			break;
	}
	for (uint32_t kind = RUNTIME_NONE + 1; kind < RUNTIME_KINDS; kind++)
		if (loaded_runtimes >> kind & 1)
			call_walker(program_context, walker, kind);
}
