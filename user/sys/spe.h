/* The events of Arm's SPE. They write to a buffer of their own, and no BPF sees their samples. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The name of the event, and how those of its PMUs start. */
#define SPE_EVENT "arm_spe"
#define SPE_PERIOD_STEP 256UL
/* The bits of attr.config that choose branches, loads and stores. With none, all is sampled. */
#define SPE_TYPE_FILTERS (7UL << 32)

/* The period that the driver uses in place of this one. `least` is its PMU's, or 0. */
static inline uint64_t spe_period(uint64_t asked, uint64_t least)
{
	uint64_t period = MIN(MAX(asked, least), UINT32_MAX);

	return MAX(period - period % SPE_PERIOD_STEP, SPE_PERIOD_STEP);
}
