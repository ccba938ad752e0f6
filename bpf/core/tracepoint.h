/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Samples the hits of tracepoints. The program runs for every task, and counts out the period. */
#pragma once

#include "core/stacks.h"

/* On newer kernels a system call's tracepoint can be preempted, or interrupted by another. */
struct hit_lock {
	uint32_t in_use;
};

PER_CONTEXT(hit_lock)

SHARED_INLINE bool hit_is_due(uint32_t event)
{
	uint32_t cpu = bpf_get_smp_processor_id();
	struct cpu_seen *cpu_seen = bpf_map_lookup_elem(&seen, &cpu);

	return cpu_seen && ++cpu_seen->events[event].samples % config.events[event].hit_period == 0;
}

SHARED_INLINE bool count_hit_as_taken(uint32_t generation)
{
	uint32_t index = bpf_get_smp_processor_id() * GENERATIONS + generation;
	struct cpu_totals *cpu = bpf_map_lookup_elem(&totals, &index);

	if (cpu)
		__sync_fetch_and_add(&cpu->of[0].taken, 1);
	return cpu;
}

SHARED_INLINE void count_bare_hit(uint32_t event, uint32_t generation)
{
	uint32_t index = OVERFLOW_INDEX(event, generation, OP_UNKNOWN, LEVEL_UNKNOWN, 0);
	struct count_sums *sums = bpf_map_lookup_elem(&overflow, &index);

	if (sums)
		add_sums(sums, &(struct count_sums){ 1, config.events[event].hit_period });
}

VERIFIED_ONCE int place_hit(struct unwinder *unwinder, struct sample *sample)
{
	if (!unwinder || !sample)
		return 0;
	unwinder->has_walked = false;
	sample->user_mode = unwinder_enter(unwinder, CONTEXT_TRACEPOINT);
	take_leaf(unwinder, sample);
	return 0;
}

SHARED_INLINE void count_hit(void *context, uint32_t event, uint32_t drains,
			     const struct task_ids *ids)
{
	struct sample *sample = sample_of(CONTEXT_TRACEPOINT);
	struct unwinder *unwinder = unwinder_of(CONTEXT_TRACEPOINT);

	if (!sample || !unwinder)
		return;
	*sample = (struct sample){
		.key.event = event,
		.value.sums = { .samples = 1, .weight = config.events[event].hit_period },
		.context = CONTEXT_TRACEPOINT,
		.drains = drains,
		.generation = drains % GENERATIONS,
	};
	/* The tracepoints of system calls may have no kernel stack. */
	sample->in_kernel = bpf_get_stack(context, &sample->ip, sizeof(sample->ip), 0) > 0;
	read_task(sample, ids);
	place_hit(unwinder, sample);
	if (!config.callers || take_callers(context, &hit_walker, unwinder, sample))
		count_sample(CONTEXT_TRACEPOINT);
}

SHARED_INLINE void take_hit(void *context, uint32_t event)
{
	struct task_ids ids = {};

	if (!filter_accepts_cpu() || !filter_accepts_task(&ids) || !hit_is_due(event))
		return;

	struct hit_lock *lock = hit_lock_of(CONTEXT_TRACEPOINT);
	uint32_t drains = *(volatile uint32_t *)&control.drains;

	if (!lock || !count_hit_as_taken(drains % GENERATIONS))
		return;
	if (__sync_lock_test_and_set(&lock->in_use, 1)) {
		count_bare_hit(event, drains % GENERATIONS);
		return;
	}
	count_hit(context, event, drains, &ids);
	__sync_lock_test_and_set(&lock->in_use, 0);
}
