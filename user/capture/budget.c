#include "capture/budget.h"

#include "base/quantity.h"
#include "messages.h"
#include "sampler.h"

#define LEAST_SHARED_BYTES (256 * KIB)
/* A ring for bursts takes a quarter of what a total has beyond the first, up to the second. */
#define LEAST_TOTAL_FOR_BURSTS (64 * MIB)
#define BURST_RING_BYTES (16 * MIB)

static uint64_t power_of_two_within(uint64_t value, uint64_t least, uint64_t most)
{
	return 1UL << (g_bit_storage(CLAMP(value, least, most)) - 1);
}

bool budget_divide(struct budget *budget, uint64_t total_bytes, uint32_t cpus,
		   uint64_t per_cpu_bytes, bool bursts, GError **error)
{
	uint64_t least = cpus * per_cpu_bytes + LEAST_SHARED_BYTES;

	if (total_bytes < least)
		return error_usage(error, "--memory is too small for %u CPUs; give at least %luK",
				   cpus, (least + KIB - 1) / KIB);

	uint64_t shared = total_bytes - cpus * per_cpu_bytes;
	/* Each CPU may be copying stacks out at once. */
	uint32_t ring = power_of_two_within(shared / 16, 16 * KIB, MAX(2, cpus / 4) * MIB);

	if (bursts && shared > LEAST_TOTAL_FOR_BURSTS)
		ring = power_of_two_within((total_bytes - LEAST_TOTAL_FOR_BURSTS) / 4, ring,
					   MAX(ring, BURST_RING_BYTES));
	*budget = (struct budget){
		.total_bytes = total_bytes,
		.ring_bytes = ring,
		.row_cache_entries = power_of_two_within(shared / KIB, 256, 32768),
		.file_entries = CLAMP(shared / (16 * KIB), 64, 16384),
		.announced_entries = CLAMP(shared / (16 * KIB), 64, 16384),
		.stack_copy_bytes = MIN(ring / 4, COPY_MAX_STACK_BYTES),
		.count_table_bytes = shared / 4,
		.unwind_table_bytes = shared / 4,
		.queue_bytes = shared / 8,
		.symbol_bytes = shared / 4,
	};
	budget->fixed_bytes =
		cpus * per_cpu_bytes + ring +
		budget->row_cache_entries * sizeof(struct row_cache_entry) +
		budget->file_entries *
			hash_entry_bytes(sizeof(struct file_identity), sizeof(struct file_entry)) +
		budget->announced_entries * hash_entry_bytes(sizeof(uint64_t), sizeof(uint64_t));
	return true;
}

struct profile_room budget_profile_room(const struct budget *budget, uint64_t count_bytes,
					uint64_t unwind_bytes, bool one_window)
{
	uint64_t tables = budget->fixed_bytes + budget->estimate_bytes + count_bytes + unwind_bytes;
	/* A drain holds a copy of one generation. Names are looked up after the last one. */
	uint64_t draining = count_bytes / GENERATIONS + budget->queue_bytes;
	uint64_t others = tables + MAX(draining, budget->symbol_bytes);
	uint64_t left = budget->total_bytes - MIN(others, budget->total_bytes);

	return (struct profile_room){ left, one_window ? budget->total_bytes : left };
}
