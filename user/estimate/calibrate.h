/* Measures what a probe sees for lines that are known to be in DRAM, and in a cache. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CALIBRATION_PROBES 128

/* Each is a first read's time less a second's, by the clock that BPF uses. */
struct calibration_probes {
	int32_t flushed_ns[CALIBRATION_PROBES];
	int32_t cached_ns[CALIBRATION_PROBES];
};

/* It takes under a millisecond with a usual clock. */
void calibration_run(struct calibration_probes *probes);
