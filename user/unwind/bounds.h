/* Where a function starts and ends in a file that may have no symbols. */
#pragma once

#include "elf/binary.h"

/*
 * By the file's index of .eh_frame, in about twenty small reads. Addresses are link-time ones. A
 * function's cold part has bounds of its own. False if the index is absent or does not cover it.
 */
bool unwind_function_bounds(struct binary *binary, uint64_t address, uint64_t *start,
			    uint64_t *end);
