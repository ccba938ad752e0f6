#include "elf/spans.h"

/* Bounds a search among ranges that were crafted to overlap. */
#define MAX_OVERLAP 65536

static int compare_spans(const void *a, const void *b)
{
	const struct span *left = a, *right = b;

	return (left->start > right->start) - (left->start < right->start);
}

void spans_sort(GArray *spans)
{
	uint64_t reach = 0;

	g_array_sort(spans, compare_spans);
	for (size_t i = 0; i < spans->len; i++) {
		struct span *span = &g_array_index(spans, struct span, i);

		span->reach = reach = MAX(reach, span->end);
	}
}

const struct span *spans_find(GArray *spans, uint64_t address)
{
	const struct span *all = (const struct span *)spans->data, *best = NULL;
	size_t low = 0, high = spans->len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (all[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	for (size_t i = low; i > 0 && all[i - 1].reach > address && low - i < MAX_OVERLAP; i--) {
		if (all[i - 1].end > address && (!best || all[i - 1].value > best->value))
			best = &all[i - 1];
	}
	return best;
}
