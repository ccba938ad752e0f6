/* Turns a probe's time into cache or DRAM. */
#pragma once

#include <stddef.h>

#include "estimate/calibrate.h"
#include "level.h"

struct probe_scale {
	int32_t dram_ns; /* what a read from DRAM typically adds */
	int32_t threshold_ns;
	bool is_coarse; /* DRAM shows, but a tick may put a slow cache over the threshold */
	bool can_tell;	/* false if the clock is too slow, coarse or noisy */
};

struct probe_scale probe_scale_of(const struct calibration_probes *probes);
/* The median of those that can tell, if any can. Reorders them. */
struct probe_scale probe_scale_median(struct probe_scale *scales, size_t count);
/* LEVEL_CACHE, LEVEL_DRAM, or LEVEL_UNKNOWN for a probe that something interrupted. */
enum level probe_scale_level(const struct probe_scale *scale, int32_t extra_ns);

/* How long a sampled address waits for its probe, given the size of the last-level cache. */
uint64_t probe_delay_ns(uint64_t cache_bytes);
