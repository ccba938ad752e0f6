#include "estimate/calibrate.h"

#include <glib.h>

#include "arch/arch.h"
#include "base/clock.h"
#include "level.h"

#define PAGES 32

/* An Arm core reads its clock before a load has finished, unless a branch depends on the load. */
static inline __attribute__((always_inline)) void read_zero(const volatile uint8_t *byte)
{
	while (*byte)
		;
}

static int32_t time_pause(size_t length)
{
	int64_t start = monotonic_ns();

	for (volatile size_t left = length; left > 0; left--)
		;
	return (int32_t)(monotonic_ns() - start);
}

/* The same steps as bpf/memory/probe.h takes. */
static int32_t time_read(const volatile uint8_t *pages, size_t offset)
{
	int64_t start, between;

	read_zero(pages + (offset ^ LEAST_PAGE_BYTES / 2));
	start = monotonic_ns();
	read_zero(pages + offset);
	between = monotonic_ns();
	read_zero(pages + offset);
	return (int32_t)((between - start) - (monotonic_ns() - between));
}

/* Both kinds run this one copy of the code, so only the line that is flushed can tell them apart.
 */
static __attribute__((noinline)) int32_t time_after_flush(uint8_t *pages, size_t offset,
							  size_t flushed)
{
	const struct arch_host *host = arch_native()->host;

	(void)*(volatile uint8_t *)(pages + offset);
	host->flush_line(pages + flushed);
	return time_read(pages, offset);
}

void calibration_run(struct calibration_probes *probes)
{
	uint8_t *pages = g_aligned_alloc0(PAGES, LEAST_PAGE_BYTES, LEAST_PAGE_BYTES);

	for (size_t i = 0; i < CALIBRATION_PROBES; i++) {
		/* Irregular, so that no prefetcher learns it. */
		size_t offset = i * i * 0x9e3779b1 % (PAGES * LEAST_PAGE_BYTES);

		/* They take turns to go first. */
		for (size_t turn = i; turn < i + 2; turn++)
			(turn % 2 ? probes->flushed_ns : probes->cached_ns)[i] = time_after_flush(
				pages, offset, turn % 2 ? offset : offset ^ LEAST_PAGE_BYTES / 4);
	}
	for (size_t i = 0; i < CALIBRATION_PROBES; i++)
		probes->pause_ns[i] = time_pause(2 * i);
	g_aligned_free(pages);
}
