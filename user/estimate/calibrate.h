/* Measures what a probe sees for lines that are known to be in DRAM, and in a cache. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CALIBRATION_PROBES 128

/* By the clock that BPF uses. */
struct calibration_probes {
	/* Each is a first read's time less a second's. */
	int32_t flushed_ns[CALIBRATION_PROBES];
	int32_t cached_ns[CALIBRATION_PROBES];
	int32_t pause_ns[CALIBRATION_PROBES]; /* of many lengths, to show the clock's ticks */
};

/* It takes under a millisecond with a usual clock. */
void calibration_run(struct calibration_probes *probes);
