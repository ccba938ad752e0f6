/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The stacks of a thread that leaves its CPU, and of one that wakes another. */
#pragma once

#include "core/stacks.h"
#include "wait_hooks.h"

/* A place where threads wait all the time gets a new stack this often, on each CPU. */
#define STACK_REUSE_NS 10000000

struct wait_stack {
	uint64_t user_path;
	uint64_t kernel_path;
	uint32_t end; /* enum stack_end */
	uint32_t is_reused;
};

struct recent_stack {
	uint64_t place; /* a hash of the registers and the state that it was taken in */
	uint64_t taken_ns;
	uint64_t words_hash; /* of the words that the walk read */
	struct wait_stack stack;
	struct read_log reads;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct recent_stack);
} recent_stacks SEC(".maps");

/* Has user space unwind the stack, and keep it under the key that this returns. 0 on failure. */
SHARED_INLINE uint64_t send_wait_stack(struct unwinder *unwinder)
{
	struct stack_copy *copy = stack_copy_of(CONTEXT_SCHEDULER);

	if (!copy)
		return 0;
	copy->message.kept_path = hash_step(bpf_get_current_pid_tgid(), bpf_ktime_get_ns());
	return send_stack_copy(copy, unwinder) ? copy->message.kept_path : 0;
}

VERIFIED_ONCE int keep_wait_kernel_path(uint32_t context, struct walk *walk,
					struct wait_stack *stack)
{
	if (!walk || !stack)
		return 0;
	stack->kernel_path = store_path(context, walk, 0, control.drains);
	if (stack->kernel_path == PATH_NO_ROOM)
		*stack = (struct wait_stack){ .end = STACK_NO_MEMORY };
	else if (walk->depth >= config.kernel_depth_limit)
		stack->end = STACK_KERNEL_TOO_DEEP;
	return 0;
}

VERIFIED_ONCE int keep_wait_user_path(struct walk *walk, struct wait_stack *stack)
{
	if (!walk || !stack)
		return 0;
	stack->user_path = store_path(CONTEXT_SCHEDULER, walk, 0, control.drains);
	if (stack->user_path == PATH_NO_ROOM)
		*stack = (struct wait_stack){ .end = STACK_NO_MEMORY };
	return 0;
}

/* Takes the current task's whole stack. */
SHARED_INLINE void take_wait_stack(void *program_context, void *walker, struct unwinder *unwinder,
				   struct wait_stack *stack)
{
	*stack = (struct wait_stack){ .end = STACK_WHOLE };
	unwinder->reads.count = 0;
	if (config.kernel_stacks) {
		take_chain(program_context, unwinder, 0);
		keep_wait_kernel_path(CONTEXT_SCHEDULER, &unwinder->walk, stack);
	}
	if (!config.user_stacks || stack->end != STACK_WHOLE ||
	    unwinder_enter(unwinder, CONTEXT_SCHEDULER) == USER_NONE)
		return;
	take_user_stack(program_context, walker, unwinder);
	stack->end = unwinder->walk.end;
	if (stack->end == STACK_TABLE_NOT_READY)
		stack->user_path = send_wait_stack(unwinder);
	if (!stack->user_path)
		keep_wait_user_path(&unwinder->walk, stack);
}

VERIFIED_ONCE uint64_t hash_logged_words(struct read_log *reads, uint64_t sp)
{
	uint64_t hash = 0, word = 0;

	for (uint32_t i = 0; config.may_read_user && reads && i < LOGGED_READS && i < reads->count;
	     i++) {
		bpf_probe_read_user(&word, sizeof(word), (void *)sp + reads->offsets[i]);
		hash = (hash ^ word) * 0x9e3779b97f4a7c15UL;
	}
	return hash;
}

VERIFIED_ONCE int remember_stack(struct recent_stack *recent, struct read_log *reads, uint64_t sp)
{
	if (!recent || !reads)
		return 0;
	recent->reads = *reads;
	recent->words_hash = hash_logged_words(reads, sp);
	recent->stack.is_reused = true;
	return 0;
}

/*
 * As take_wait_stack, unless this CPU has just taken a stack at the same place, and the words that
 * its walk read are still the same. The user frames are then the same too; the kernel's are likely
 * to be, as the system call and the state are.
 */
SHARED_INLINE void take_or_reuse_stack(void *program_context, struct task_struct *task,
				       uint32_t state, uint64_t now_ns, struct wait_stack *stack)
{
	struct pt_regs *regs = (void *)bpf_task_pt_regs(task);
	uint64_t sp = PT_REGS_SP(regs);
	uint64_t place =
		hash_step(PT_REGS_IP(regs) ^ (uint64_t)control.drains << 48, sp) +
		hash_step((uint64_t)task->tgid << 8 | state, arch_system_call_number(regs));
	struct recent_stack *recent =
		bpf_map_lookup_elem(&recent_stacks, &(uint32_t){ place % RECENT_STACKS });

	if (!recent)
		return;
	if (recent->place == place && now_ns - recent->taken_ns < STACK_REUSE_NS &&
	    hash_logged_words(&recent->reads, sp) == recent->words_hash) {
		*stack = recent->stack;
		return;
	}

	struct unwinder *unwinder = unwinder_of(CONTEXT_SCHEDULER);

	if (!unwinder)
		return;
	recent->place = place;
	recent->taken_ns = now_ns;
	take_wait_stack(program_context, &switch_walker, unwinder, &recent->stack);
	*stack = recent->stack;
	/* No reads are logged for a kernel thread or a runtime: none tell their places apart. */
	if (stack->end != STACK_TABLE_NOT_READY && stack->end != STACK_NO_MEMORY &&
	    unwinder->reads.count && unwinder->reads.count != READS_NOT_LOGGED)
		remember_stack(recent, &unwinder->reads, sp);
	else
		recent->place = 0;
}

/* Returns the key under which the current task and its stack are stored as a waker, or 0. */
VERIFIED_ONCE uint64_t store_waker(struct walk *walk, struct wait_stack *stack)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!walk || !stack)
		return 0;

	/* A link holds a walk's frames in reverse. */
	uint64_t *first = &walk->frames[WAKER_WORDS - 1];

	first[-WAKER_USER_PATH] = stack->user_path;
	first[-WAKER_KERNEL_PATH] = stack->kernel_path;
	first[-WAKER_STACK_END] = stack->end;
	first[-WAKER_PID] = task_visible_pid(task);
	__builtin_memcpy(&first[-WAKER_COMM], task->comm, 8);
	__builtin_memcpy(&first[-WAKER_COMM - 1], task->comm + 8, 8);
	walk->depth = WAKER_WORDS;

	uint64_t key = store_path(CONTEXT_SCHEDULER, walk, 0, control.drains);

	return key == PATH_NO_ROOM ? 0 : key;
}
