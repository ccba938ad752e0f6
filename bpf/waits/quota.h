/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How long a CPU quota has kept a task's run queue from running. No tracepoint tells of that. */
#pragma once

#include "core/prelude.h"

/* Whether a quota has ever stopped the task's run queue. It needs no call. */
SHARED_INLINE bool has_met_quota(struct task_struct *task)
{
	if (!bpf_core_field_exists(struct cfs_rq, throttle_count))
		return false;

	struct cfs_rq *queue = task->se.cfs_rq;

	return queue->throttle_count || queue->throttled_clock_pelt;
}

SHARED_INLINE uint64_t queue_of(struct task_struct *task)
{
	return bpf_core_field_exists(struct cfs_rq, throttle_count) ? (uint64_t)task->se.cfs_rq : 0;
}

VERIFIED_ONCE int queue_is_throttled(uint64_t queue_address)
{
	return bpf_core_field_exists(struct cfs_rq, throttle_count) &&
	       BPF_CORE_READ((struct cfs_rq *)queue_address, throttle_count) > 0;
}

/* All the time for which the queue has been throttled, by its own cgroup or by one above. */
VERIFIED_ONCE uint64_t throttled_clock(uint64_t queue_address)
{
	struct cfs_rq *queue = (struct cfs_rq *)queue_address;
	struct cfs_rq___6_5 *newer = (void *)queue;

	if (!bpf_core_field_exists(struct cfs_rq, throttle_count))
		return 0;

	struct rq *cpu = BPF_CORE_READ(queue, rq);

	if (bpf_core_field_exists(newer->throttled_clock_self)) {
		uint64_t since = BPF_CORE_READ(newer, throttled_clock_self);

		return BPF_CORE_READ(newer, throttled_clock_self_time) +
		       (since ? BPF_CORE_READ(cpu, clock) - since : 0);
	}

	uint64_t total = BPF_CORE_READ(queue, throttled_clock_pelt_time);

	if (BPF_CORE_READ(queue, throttle_count))
		total += BPF_CORE_READ(cpu, clock_pelt) - BPF_CORE_READ(cpu, lost_idle_time) -
			 BPF_CORE_READ(queue, throttled_clock_pelt);
	return total;
}
