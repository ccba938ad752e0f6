/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * What the two kinds of walker have in common. The includer has defined WALKED_RUNTIME, its enum
 * runtime_kind; `struct runtime_own_walk`; and walk_runtime_thread(struct runtime_own_walk *).
 */
#pragma once

#include "runtimes/merge.h"
#include "runtimes/port.h"

/* A merge takes the room of what a walk no longer needs. */
struct runtime_work {
	union {
		struct {
			struct runtime_walk walk;
			struct runtime_merge merge;
		};
		struct runtime_own_walk own;
	};
};

PER_CONTEXT(runtime_work)

/*
 * The place of the process's interpreter, or 0. A walk that ended for want of a table may not have
 * reached the interpreter's code, hence the hint.
 */
VERIFIED_ONCE uint64_t find_interpreter(struct code_cache *cache, uint64_t process_key)
{
	if (!cache)
		return 0;

	struct process_code *process = current_process_code(cache);

	for (uint32_t i = 0; i < CACHED_MAPPINGS && i < process->count; i++) {
		struct code *code = &process->recent[i];
		uint64_t number = code->file.interpreter % MAX_INTERPRETERS;
		const struct interpreter *interpreter = &walker.interpreters[number];

		if (interpreter->kind != WALKED_RUNTIME)
			continue;

		uint64_t place = PLACE(number, interpreter_state(interpreter, &code->mapping));

		runtime_remember(NULL, process_key, place);
		return place;
	}
	return runtime_recall(NULL, process_key);
}

SHARED_INLINE uint64_t current_process_key(void)
{
	return hash_step(walker.seed, current_address_space());
}

SHARED_INLINE void walk_runtime(struct runtime_work *work, struct unwinder *unwinder,
				uint32_t context, uint64_t place)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct runtime_walk *walk = &work->walk;
	uint64_t process_key = current_process_key();
	uint64_t thread_key = hash_step(hash_step(process_key, task->pid), task->start_time);

	walk->interpreter = walker.interpreters[PLACE_NUMBER(place)];
	walk->registers = unwinder->registers;
	walk->state = PLACE_STATE(place);
	walk->thread_pointer = arch_thread_pointer(task);
	walk->is_first_thread = task->pid == task->tgid;
	walk->thread = runtime_recall(walk, thread_key);
	walk->seed = walker.seed;
	walk->process = hash_step(~process_key, walker.epoch);
	walk->thread_key = thread_key;
	walk->port = context;
	walk->stack.count = walk->stack.used = walk->stack.is_cut = 0;
	walk_runtime_thread(&work->own);
	runtime_remember(walk, thread_key, walk->thread);
}

/* Returns the token that the stack's copy is to carry, or 0. */
SHARED_INLINE uint64_t send_ahead_of_copy(struct runtime_stack *stack, uint32_t context)
{
	stack->kind = MESSAGE_RUNTIME_STACK;
	stack->token = bpf_ktime_get_ns() << RUNTIME_SENDER_BITS |
		       (bpf_get_smp_processor_id() * CONTEXTS + context);

	uint64_t count = stack->count;

	opaque(count);
	if (count > STACK_MAX_FRAMES ||
	    !send_message(stack, offsetof(struct runtime_stack, words) + count * 8))
		return 0;
	return stack->token;
}

/* Defines a program for each kind of the sampler's. Each calls `function` with its context. */
#define WALKER_PROGRAM(section, name, function, context)                                           \
	SEC(section)                                                                               \
	int name(void *program_context)                                                            \
	{                                                                                          \
		return function(context);                                                          \
	}
#define WALKER_PROGRAMS(function)                                                                  \
	WALKER_PROGRAM("?perf_event", walk_at_sample, function, CONTEXT_SAMPLE)                    \
	WALKER_PROGRAM("?tracepoint", walk_at_hit, function, CONTEXT_TRACEPOINT)                   \
	WALKER_PROGRAM("?tp_btf/sched_switch", walk_at_switch, function, CONTEXT_SCHEDULER)        \
	WALKER_PROGRAM("?tp_btf/sched_waking", walk_at_waking, function, CONTEXT_SCHEDULER)

char LICENSE[] SEC("license") = "Dual MIT/GPL";
