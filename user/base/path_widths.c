#include "base/path_widths.h"

#include "base/word_hash.h"

struct path_widths {
	uint32_t count;
	uint64_t counters[];
};

struct path_widths *path_widths_create(uint32_t counters)
{
	struct path_widths *widths = g_malloc0(sizeof(*widths) + counters * sizeof(uint64_t));

	widths->count = counters;
	return widths;
}

void path_widths_destroy(struct path_widths *widths)
{
	g_free(widths);
}

uint32_t path_extend(uint32_t path, uint32_t frame)
{
	return word_hash(GSIZE_TO_POINTER((uint64_t)path << 32 | frame));
}

static uint32_t counter_of(const struct path_widths *widths, uint32_t path)
{
	return (uint64_t)path * widths->count >> 32;
}

void path_widths_add(struct path_widths *widths, uint32_t path, uint64_t amount)
{
	uint64_t *counter = &widths->counters[counter_of(widths, path)];

	if (__builtin_add_overflow(*counter, amount, counter))
		*counter = UINT64_MAX;
}

uint64_t path_widths_bound(const struct path_widths *widths, uint32_t path)
{
	return widths->counters[counter_of(widths, path)];
}

uint64_t path_widths_rare_amount(const struct path_widths *widths)
{
	uint32_t by_bits[65] = { 0 };
	uint32_t reaching = 0;
	int bits = 64;

	for (uint32_t i = 0; i < widths->count; i++)
		by_bits[g_bit_storage(widths->counters[i])]++;
	for (; bits > 0 && reaching + by_bits[bits] <= widths->count / 16; bits--)
		reaching += by_bits[bits];
	return 1UL << MIN(bits, 63);
}
