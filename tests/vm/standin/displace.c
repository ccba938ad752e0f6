// SPDX-License-Identifier: MIT OR GPL-2.0
/* The arm64 and POWER guests have a PMU of QEMU's, which makes way while the stand-in is loaded. */
#include "standin.h"

static struct pmu *displaced;

/* It must have no events. */
void displace_real_pmu(void)
{
	struct perf_event_attr cycles = { .size = sizeof(cycles), .disabled = true };
	struct perf_event *event = perf_event_create_kernel_counter(&cycles, 0, NULL, NULL, NULL);

	if (IS_ERR(event))
		return;
	displaced = event->pmu;
	perf_event_release_kernel(event);
	rcu_barrier();
	perf_pmu_unregister(displaced);
	/* 6.12 leaves this dangling, and would take it for a device that is still there. */
	displaced->dev = NULL;
}

void restore_real_pmu(void)
{
	if (displaced)
		WARN_ON(perf_pmu_register(displaced, displaced->name,
					  displaced->type == PERF_TYPE_RAW ? PERF_TYPE_RAW : -1));
}
