/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Each watched thread's state, and the charging of its time. The scheduler's locks keep the hooks
 * of one thread apart. A sweep runs beside them, so each first takes the time that it will
 * charge, with one atomic operation on charged_ns.
 */
#pragma once

#include "waits/quota.h"
#include "waits/wait_stacks.h"

#define TASK_INTERRUPTIBLE 0x1
#define TASK_UNINTERRUPTIBLE 0x2
#define TASK_STOPPED_OR_TRACED 0xc
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400
#define TASK_FROZEN 0x8000

struct wait_control wait_control;

/* A thread's time off its CPU: blocked until woken_ns, then throttled for a while, then runnable.
 */
struct wait {
	uint64_t since_ns;
	uint64_t woken_ns; /* 0 while it is blocked */
	uint64_t queue;	   /* the address of the run queue that it joined, and that one's clock */
	uint64_t throttled_clock;
	uint64_t waker;
	struct wait_stack stack;
	uint32_t state; /* enum thread_state: that in which it left, or running, or none yet */
	uint32_t padding;
};

struct watched_thread {
	uint64_t charged_ns; /* its time is charged up to here; 0 while a hook changes it */
	uint64_t running_ns; /* in all, and how much of that has been counted */
	uint64_t counted_running_ns;
	struct task_ids ids;
	struct wait wait;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct watched_thread);
} watched_threads SEC(".maps");

/* It never allocates, which is not safe under a run queue's lock. */
SHARED_INLINE struct watched_thread *watched_thread_of(struct task_struct *task)
{
	return bpf_task_storage_get(&watched_threads, task, NULL, 0);
}

/*
 * Starts to watch the task if it is in the target. Our own threads never are, as a message about
 * one of their waits would end it, and cause the next.
 */
SHARED_INLINE struct watched_thread *watch_if_wanted(struct task_struct *task)
{
	struct task_ids ids = {};

	if (task->exit_state || !filter_accepts(task, false, &ids) || ids.pid == config.own_pid)
		return NULL;

	struct watched_thread *thread =
		bpf_task_storage_get(&watched_threads, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (thread)
		thread->ids = ids;
	return thread;
}

/* From a task's __state, which is not TASK_RUNNING. */
VERIFIED_ONCE int blocked_state(uint32_t bits)
{
	if (bits & (TASK_STOPPED_OR_TRACED | TASK_FROZEN))
		return STATE_STOPPED;
	return (bits & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE
		       ? STATE_UNINTERRUPTIBLE
		       : STATE_SLEEPING;
}

SHARED_INLINE void join_queue(struct wait *wait, struct task_struct *task, uint64_t now_ns)
{
	wait->queue = queue_of(task);
	barrier(); /* read back from a map, the pointer is a plain number to the verifier */
	wait->throttled_clock = has_met_quota(task) ? throttled_clock(wait->queue) : 0;
	wait->woken_ns = now_ns;
}

/* Makes the context's sample that of the thread. */
SHARED_INLINE struct sample *describe_thread(uint32_t context, struct task_struct *task,
					     const struct watched_thread *thread)
{
	struct sample *sample = sample_of(context);

	if (!sample)
		return NULL;
	sample->context = context;
	sample->drains = *(volatile uint32_t *)&control.drains;
	sample->generation = sample->drains % GENERATIONS;
	sample->key.event = config.wait_event;
	sample->key.pid = thread->ids.pid;
	sample->key.tid = thread->ids.tid;
	sample->key.cgroup = task->cgroups->dfl_cgrp->kn->id;
	__builtin_memcpy(sample->key.comm, task->comm, COMM_BYTES);
	__builtin_memcpy(sample->value.process, task->group_leader->comm, COMM_BYTES);
	return sample;
}

/* The part of a thread's time that is to be charged now. */
struct charge {
	uint64_t from_ns;
	uint64_t until_ns;
	uint32_t context;
	uint32_t goes_on; /* the thread's present state does */
};

/* Gives the context's sample what the charge covers of a state, which lasted from `start` to `end`.
 */
VERIFIED_ONCE int describe_piece(struct charge *charge, struct wait *wait, uint32_t state,
				 uint64_t start, uint64_t end)
{
	struct sample *sample = charge ? sample_of(charge->context) : NULL;

	if (!sample || !wait || end <= charge->from_ns || end <= start)
		return false;

	struct cpu_totals *cpu = cpu_totals_of(sample);
	struct count_key *key = &sample->key;
	uint64_t ns = end - (start > charge->from_ns ? start : charge->from_ns);

	if (!cpu)
		return false;
	key->leaf = state >= STATE_SLEEPING ? wait->waker : 0;
	key->user_path = wait->stack.user_path;
	key->kernel_path = wait->stack.kernel_path;
	key->stack_end = wait->stack.end;
	key->degraded = wait->stack.end == STACK_NO_MEMORY ? DEGRADED_NO_STACK : DEGRADED_NOT;
	key->state = state;
	key->unfinished = charge->goes_on && end == charge->until_ns;
	key->length_class = length_class_of(end - start);
	sample->value.sums = (struct count_sums){ .samples = 1, .weight = ns };
	__sync_fetch_and_add(&cpu->of[0].taken, 1);
	if (wait->stack.is_reused)
		__sync_fetch_and_add(&cpu->reused_stack_ns, ns);
	return true;
}

SHARED_INLINE void charge_piece(struct charge *charge, struct wait *wait, uint32_t state,
				uint64_t start, uint64_t end)
{
	if (describe_piece(charge, wait, state, start, end))
		count_sample(charge->context);
}

/* Charges a wait of the thread that describe_thread was given. */
VERIFIED_ONCE int charge_wait(struct charge *charge, struct wait *wait, uint32_t may_be_throttled)
{
	if (!charge || !wait)
		return 0;

	uint64_t until = charge->until_ns, woken = wait->woken_ns, throttled = 0;

	if (!woken || woken > until)
		woken = until;
	if (may_be_throttled && wait->queue) {
		throttled = throttled_clock(wait->queue) - wait->throttled_clock;
		/* An idle CPU's clock stands still. */
		if (throttled > until - woken ||
		    (charge->goes_on && queue_is_throttled(wait->queue)))
			throttled = (int64_t)throttled < 0 ? 0 : until - woken;
	}
	charge_piece(charge, wait, wait->state, wait->since_ns, woken);
	if (throttled)
		charge_piece(charge, wait, STATE_THROTTLED, woken, woken + throttled);
	charge_piece(charge, wait, STATE_RUNNABLE, woken + throttled, until);
	return 0;
}

/* Counts the running time that has piled up, and `more_ns`. It is no sample, and has no stack. */
VERIFIED_ONCE int count_running(uint32_t context, struct watched_thread *thread, uint64_t more_ns)
{
	struct sample *sample = sample_of(context);

	if (!sample || !thread)
		return 0;

	uint64_t total = thread->running_ns, counted = thread->counted_running_ns;
	struct count_key *key = &sample->key;

	if (total > counted &&
	    __sync_val_compare_and_swap(&thread->counted_running_ns, counted, total) == counted)
		more_ns += total - counted;
	key->leaf = key->user_path = key->kernel_path = 0;
	key->stack_end = STACK_WHOLE;
	key->degraded = key->length_class = key->unfinished = 0;
	key->state = STATE_RUNNING;
	sample->value.sums = (struct count_sums){ .samples = 1, .weight = more_ns };
	return more_ns ? count_sample(context) : 0;
}
