#include "estimate/scale.h"

#include <glib.h>
#include <stdlib.h>

#include "base/page.h"
#include "base/quantity.h"

/* No DRAM is this quick, so the flush did nothing, as under emulation. */
#define LEAST_DRAM_NS 30
/* L3 takes up to a third of DRAM's time, and over half behind a busy mesh. */
#define THRESHOLD_PERCENT 70
/* The calibration's pages may be on a far node, which a virtual machine cannot see. */
#define MOST_THRESHOLD_NS 70
#define MOST_WRONG_PERCENT 15
/* Far memory takes a few times as long as near memory. Beyond that, the CPU was taken away. */
#define INTERRUPTED_FACTOR 32

/* A program that spends half its time on dependent misses brings in a line this often. */
#define NS_PER_NEW_LINE 400
#define LEAST_DELAY_NS (200 * NS_PER_MS)

static int compare_times(const void *left, const void *right)
{
	int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;

	return (a > b) - (a < b);
}

/* Rounding to whole nanoseconds gives a count of ticks two times, which differ by one. */
static int32_t tick_of(const int32_t *sorted_ns)
{
	int64_t tick = 0;

	/* The longest were interrupted. */
	for (int i = 1; i < CALIBRATION_PROBES * 3 / 4; i++) {
		int64_t gap = (int64_t)sorted_ns[i] - sorted_ns[i - 1];

		if (gap > 1 && (!tick || gap < tick))
			tick = gap;
	}
	return (int32_t)(tick ?: 1);
}

struct probe_scale probe_scale_of(const struct calibration_probes *probes)
{
	struct calibration_probes sorted = *probes;
	struct probe_scale scale = { .can_tell = true };
	int wrong_flushed = 0, wrong_cached = 0;

	qsort(sorted.flushed_ns, CALIBRATION_PROBES, sizeof(int32_t), compare_times);
	/* Other traffic only adds time, so the lower quartile is steadier than the median. */
	scale.dram_ns = sorted.flushed_ns[CALIBRATION_PROBES / 4];
	scale.threshold_ns =
		(int32_t)MIN((int64_t)scale.dram_ns * THRESHOLD_PERCENT / 100, MOST_THRESHOLD_NS);
	for (int i = 0; i < CALIBRATION_PROBES; i++) {
		wrong_flushed += probe_scale_level(&scale, probes->flushed_ns[i]) != LEVEL_DRAM;
		wrong_cached += probe_scale_level(&scale, probes->cached_ns[i]) != LEVEL_CACHE;
	}
	qsort(sorted.pause_ns, CALIBRATION_PROBES, sizeof(int32_t), compare_times);
	/* The cached lines above are in L1. One in L3 takes half the threshold, and may gain a
	 * tick. */
	scale.is_coarse =
		scale.dram_ns >= LEAST_DRAM_NS && tick_of(sorted.pause_ns) > scale.threshold_ns / 2;
	scale.can_tell =
		scale.dram_ns >= LEAST_DRAM_NS && !scale.is_coarse &&
		MAX(wrong_flushed, wrong_cached) * 100 <= MOST_WRONG_PERCENT * CALIBRATION_PROBES;
	return scale;
}

static int compare_scales(const void *left, const void *right)
{
	const struct probe_scale *a = left, *b = right;

	return b->can_tell - a->can_tell ?: compare_times(&a->dram_ns, &b->dram_ns);
}

struct probe_scale probe_scale_median(struct probe_scale *scales, size_t count)
{
	qsort(scales, count, sizeof(*scales), compare_scales);
	while (count > 1 && !scales[count - 1].can_tell)
		count--;
	return scales[(count - 1) / 2];
}

enum level probe_scale_level(const struct probe_scale *scale, int32_t extra_ns)
{
	if (!scale->can_tell || extra_ns < -(int64_t)scale->threshold_ns ||
	    extra_ns > (int64_t)scale->dram_ns * INTERRUPTED_FACTOR)
		return LEVEL_UNKNOWN;
	return extra_ns >= scale->threshold_ns ? LEVEL_DRAM : LEVEL_CACHE;
}

uint64_t probe_delay_ns(uint64_t cache_bytes)
{
	return CLAMP(cache_bytes / native_sizes().line_bytes * NS_PER_NEW_LINE, LEAST_DELAY_NS,
		     NS_PER_SECOND);
}
