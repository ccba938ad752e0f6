/* Address ranges that may overlap, in a GArray of struct span. For user/elf only. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct span {
	uint64_t start;
	uint64_t end;
	uint32_t value;
	uint64_t reach; /* the highest end up to here */
};

/* Call it after adding, before searching. */
void spans_sort(GArray *spans);
/* Of those that hold the address, the one with the highest value; or NULL. */
const struct span *spans_find(GArray *spans, uint64_t address);
