/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The kernel stops an event that interrupts too often in one tick, until the next. Its counter
 * stops too, so only the last sample before the pause shows what happened.
 */
#pragma once

#include "core/config.h"

/* What the kernel's count of the tick's interrupts is set to: MAX_INTERRUPTS. */
#define THROTTLED (~0UL)

/* Call it at each sample of the event, after that is added to seen->samples. */
VERIFIED_ONCE int count_throttling(struct bpf_perf_event_data *context, struct event_seen *seen,
				   int in_target)
{
	struct bpf_perf_event_data_kern *kernel = (void *)context;
	uint64_t interrupts = BPF_CORE_READ(kernel, event, hw.interrupts);

	if (!seen)
		return 0;
	if (interrupts == 1) {
		seen->tick_began_ns = bpf_ktime_get_ns();
		seen->tick_began_samples = seen->samples;
	}
	if (interrupts != THROTTLED)
		return 0;
	if (in_target)
		seen->throttled.times++;
	if (in_target && seen->tick_began_ns) {
		uint64_t running_ns = bpf_ktime_get_ns() - seen->tick_began_ns;

		seen->throttled.samples += seen->samples - seen->tick_began_samples;
		seen->throttled.running_ns += running_ns;
		/* A CPU that is idle, or has nohz_full, can have skipped ticks before this one. */
		seen->throttled.stopped_ns += config.tick_ns - running_ns % config.tick_ns;
	}
	seen->tick_began_ns = 0;
	return 0;
}
