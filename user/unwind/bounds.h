/* Where a function starts and ends in a file that may have no symbols. */
#pragma once

#include "elf/binary.h"

/*
 * By the file's index of .eh_frame, in about ten small reads. Addresses are link-time ones. A
 * function's cold part has bounds of its own. False if the index is absent or does not cover it.
 */
bool unwind_function_bounds(struct binary *binary, uint64_t address, uint64_t *start,
			    uint64_t *end);

#define BOUNDS_WINDOW_ENTRIES 128

/* Both are relative to the index. */
struct bounds_entry {
	int32_t start, fde;
};

/* The part of one binary's index that was read last. It starts zeroed. */
struct bounds_window {
	uint32_t count;
	struct bounds_entry entries[BOUNDS_WINDOW_ENTRIES];
};

/* The same, with fewer reads if the last address was near this one. */
bool unwind_function_bounds_near(struct binary *binary, struct bounds_window *window,
				 uint64_t address, uint64_t *start, uint64_t *end);
