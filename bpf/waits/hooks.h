/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The scheduler's hooks, and the sweep over all threads. A task outside the target costs one
 * lookup. */
#pragma once

#include "core/ordering.h"
#include "waits/threads.h"

/*
 * Charges what the thread has done up to now, and keeps sweeps off it until end_change. Returns how
 * far its time is charged, which is further if a sweep has just passed.
 */
SHARED_INLINE uint64_t begin_change(struct task_struct *task, struct watched_thread *thread,
				    uint64_t now_ns)
{
	struct charge charge = { __sync_lock_test_and_set(&thread->charged_ns, 0), now_ns,
				 CONTEXT_SCHEDULER };

	if (charge.from_ns >= now_ns)
		return charge.from_ns;
	if (!charge.from_ns || thread->wait.state == STATE_NONE)
		return now_ns;
	if (thread->wait.state == STATE_RUNNING)
		thread->running_ns += now_ns - charge.from_ns;
	else if (describe_thread(CONTEXT_SCHEDULER, task, thread))
		charge_wait(&charge, &thread->wait,
			    has_met_quota(task) || thread->wait.throttled_clock);
	return now_ns;
}

SHARED_INLINE void end_change(struct watched_thread *thread, uint32_t state, uint64_t now_ns)
{
	thread->wait.since_ns = now_ns;
	thread->wait.state = state;
	store_release(&thread->charged_ns, now_ns);
}

SHARED_INLINE void leave_cpu(void *program_context, struct task_struct *task,
			     struct watched_thread *thread, uint32_t bits, uint64_t now_ns)
{
	uint32_t state = bits ? blocked_state(bits) : STATE_RUNNABLE;

	now_ns = begin_change(task, thread, now_ns);

	/* After the stop, it may be gone before the last sweep comes. */
	bool is_last = bits & TASK_DEAD || wait_control.stopped_ns;

	/* A thread that has exited is hidden from sweeps, and may not run again before the end. */
	if ((is_last || task->exit_state) && describe_thread(CONTEXT_SCHEDULER, task, thread))
		count_running(CONTEXT_SCHEDULER, thread, 0);
	if (is_last) {
		thread->wait.state = STATE_NONE;
		return;
	}
	thread->wait.woken_ns = thread->wait.waker = 0;
	if (!bits)
		join_queue(&thread->wait, task, now_ns);
	take_or_reuse_stack(program_context, task, state, now_ns, &thread->wait.stack);
	end_change(thread, state, now_ns);
}

/*
 * `bits` is the state that the task asked for. It does not sleep if it was preempted on the way
 * there, or has met a signal, which has cleared its state.
 */
SEC("?tp_btf/sched_switch")
int BPF_PROG(on_switch, bool preempted, struct task_struct *previous, struct task_struct *next,
	     uint32_t bits)
{
	struct watched_thread *thread = next->pid ? watched_thread_of(next) : NULL;
	uint64_t now_ns = 0;

	if (thread) {
		now_ns = wait_control.stopped_ns ?: bpf_ktime_get_ns();
		end_change(thread, STATE_RUNNING, begin_change(next, thread, now_ns));
	}
	thread = previous->pid ? watched_thread_of(previous) : NULL;
	if (thread)
		leave_cpu(ctx, previous, thread, preempted || !previous->__state ? 0 : bits,
			  now_ns ?: wait_control.stopped_ns ?: bpf_ktime_get_ns());
	return 0;
}

/* A task can be woken before it has left its CPU. */
SHARED_INLINE bool is_blocked(const struct watched_thread *thread)
{
	return thread && thread->wait.state >= STATE_SLEEPING && !thread->wait.woken_ns &&
	       !wait_control.stopped_ns;
}

SEC("?tp_btf/sched_wakeup")
int BPF_PROG(on_wakeup, struct task_struct *task)
{
	struct watched_thread *thread = watched_thread_of(task);

	if (is_blocked(thread))
		join_queue(&thread->wait, task, bpf_ktime_get_ns());
	return 0;
}

/* Only this one is sure to run in the waker. */
SEC("?tp_btf/sched_waking")
int BPF_PROG(on_waking, struct task_struct *task)
{
	struct watched_thread *thread = watched_thread_of(task);
	struct unwinder *unwinder = is_blocked(thread) ? unwinder_of(CONTEXT_SCHEDULER) : NULL;
	struct wait_stack stack;

	if (!unwinder)
		return 0;
	take_wait_stack(ctx, &waking_walker, unwinder, &stack);
	thread->wait.waker = store_waker(&unwinder->walk, &stack);
	return 0;
}

/* The child has not run yet, so it has no stack. */
SEC("?tp_btf/sched_process_fork")
int BPF_PROG(on_fork, struct task_struct *parent, struct task_struct *child)
{
	struct watched_thread *thread = watch_if_wanted(child);
	uint64_t now_ns = bpf_ktime_get_ns();

	if (thread) {
		thread->wait.stack.end = STACK_WHOLE;
		join_queue(&thread->wait, child, now_ns);
		end_change(thread, STATE_RUNNABLE, now_ns);
	}
	return 0;
}

/* A command enters the target here. A thread that was not the main one changes its id. */
SEC("?tp_btf/sched_process_exec")
int BPF_PROG(on_exec, struct task_struct *task)
{
	struct watched_thread *thread = watch_if_wanted(task);

	if (thread && thread->wait.state == STATE_NONE)
		end_change(thread, STATE_RUNNING, bpf_ktime_get_ns());
	return 0;
}

/* It is given only one of the threads that move. */
SEC("?tp_btf/cgroup_attach_task")
int BPF_PROG(on_cgroup_change, struct cgroup *cgroup, const char *path, struct task_struct *task)
{
	if (!watched_thread_of(task) == !task_is_in_target_cgroup(task))
		return 0;
	wait_control.sweep_wanted = true;
	send_id_message(MESSAGE_DRAIN, 0);
	return 0;
}

SHARED_INLINE uint32_t present_state(struct task_struct *task)
{
	struct task_struct___6_1 *flags = (void *)task;
	uint32_t bits = task->__state;
	bool on_cpu = BPF_CORE_READ_BITFIELD_PROBED(flags, on_cpu);

	if (bits && (!on_cpu || !BPF_CORE_READ_BITFIELD_PROBED(flags, on_rq)))
		return blocked_state(bits);
	return on_cpu ? STATE_RUNNING : STATE_RUNNABLE;
}

SHARED_INLINE void take_sleepers_stack(struct task_struct *task, struct wait_stack *stack,
				       uint64_t now_ns)
{
	struct unwinder *unwinder = unwinder_of(CONTEXT_SWEEP);

	*stack = (struct wait_stack){ .end = STACK_WHOLE };
	if (unwinder && config.kernel_stacks) {
#ifdef ARCH_CHAINS_HAVE_LINK_REGISTER
		long bytes = arch_take_sleepers_chain(task, &unwinder->walk, chain_buffer_bytes());
#else
		long bytes =
			bpf_get_task_stack(task, unwinder->walk.frames, chain_buffer_bytes(), 0);
#endif

		convert_chain(unwinder, bytes);
		keep_wait_kernel_path(CONTEXT_SWEEP, &unwinder->walk, stack);
	}
	if (config.user_stacks && stack->end == STACK_WHOLE && has_user_stack(task)) {
		stack->user_path = hash_step(task->pid, now_ns);
		stack->end = STACK_RAN_BEFORE_READ;
	}
}

/* Gives a thread that was there before us its first state, unless a hook gets to it first. */
SHARED_INLINE void find_first_state(struct task_struct *task, struct watched_thread *thread)
{
	uint64_t now_ns = bpf_ktime_get_ns();
	uint32_t state = present_state(task);
	struct wait_stack stack = {};

	if (state != STATE_RUNNING)
		take_sleepers_stack(task, &stack, now_ns);
	if (*(volatile uint32_t *)&thread->wait.state != STATE_NONE)
		return;
	thread->wait.stack = stack;
	thread->wait.since_ns = now_ns;
	if (state == STATE_RUNNABLE)
		join_queue(&thread->wait, task, now_ns);
	__sync_val_compare_and_swap(&thread->wait.state, STATE_NONE, state);
	__sync_val_compare_and_swap(&thread->charged_ns, 0, now_ns);
}

/* What a sweep works on. It is too much for the stack. */
struct sweep {
	struct wait wait;
	struct swept_thread record;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct sweep);
} sweeps SEC(".maps");

/* `wait` is room for a copy, which holds if no hook has changed charged_ns meanwhile. */
SHARED_INLINE void charge_so_far(struct task_struct *task, struct watched_thread *thread,
				 struct wait *wait, bool goes_on)
{
	struct charge charge = { load_acquire(&thread->charged_ns),
				 wait_control.stopped_ns ?: bpf_ktime_get_ns(), CONTEXT_SWEEP,
				 goes_on };

	*wait = thread->wait;
	if (!describe_thread(CONTEXT_SWEEP, task, thread))
		return;
	if (!charge.from_ns || charge.from_ns >= charge.until_ns ||
	    __sync_val_compare_and_swap(&thread->charged_ns, charge.from_ns, charge.until_ns) !=
		    charge.from_ns)
		wait->state = STATE_NONE;
	if (wait->state > STATE_RUNNING)
		charge_wait(&charge, wait, true);
	count_running(CONTEXT_SWEEP, thread,
		      wait->state == STATE_RUNNING ? charge.until_ns - charge.from_ns : 0);
}

SHARED_INLINE void describe_swept(struct task_struct *task, const struct wait *wait,
				  struct swept_thread *record)
{
	record->held_paths[0] = wait->stack.user_path;
	record->held_paths[1] = wait->stack.kernel_path;
	record->held_paths[2] = wait->waker;
	record->user_path = 0;
	record->was_copied = wait->stack.end == STACK_TABLE_NOT_READY;
	if (wait->state <= STATE_RUNNING ||
	    (wait->stack.end != STACK_RAN_BEFORE_READ && !record->was_copied))
		return;
	record->thread_pointer = arch_thread_pointer(task);
	record->user_path = wait->stack.user_path;
	arch_read_registers((void *)bpf_task_pt_regs(task), &record->registers);
	describe_jit_process(task, &record->process);
}

/*
 * Watches the target's threads that no hook has met, lets go of those that have left it, and
 * charges the time of unfinished waits. It may run twice for one task.
 */
SEC("?iter/task")
int sweep_threads(struct bpf_iter__task *context)
{
	struct sweep *sweep = bpf_map_lookup_elem(&sweeps, &(uint32_t){ 0 });
	struct task_struct *task = context->task;

	if (!task || !sweep)
		return 0;

	struct watched_thread *thread = watched_thread_of(task);

	if (!thread && !wait_control.stopped_ns && (thread = watch_if_wanted(task)))
		find_first_state(task, thread);
	if (!thread)
		return 0;

	bool has_left =
		filter_config.cgroup_count && !task->exit_state && !task_is_in_target_cgroup(task);

	if (wait_control.sweep_charges || has_left)
		charge_so_far(task, thread, &sweep->wait, !has_left && !wait_control.stopped_ns);
	describe_swept(task, &thread->wait, &sweep->record);
	if (has_left)
		bpf_task_storage_delete(&watched_threads, task);
	else
		bpf_seq_write(context->meta->seq, &sweep->record, sizeof(sweep->record));
	return 0;
}
