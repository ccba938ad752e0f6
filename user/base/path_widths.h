/*
 * Bounds the amounts of any number of call paths from above, in fixed memory. Paths are known by a
 * hash, and those that meet in a counter share it. The empty path is 0.
 */
#pragma once

#include <stdint.h>

struct path_widths;

struct path_widths *path_widths_create(uint32_t counters);
void path_widths_destroy(struct path_widths *widths);

uint32_t path_extend(uint32_t path, uint32_t frame);
void path_widths_add(struct path_widths *widths, uint32_t path, uint64_t amount);
uint64_t path_widths_bound(const struct path_widths *widths, uint32_t path);
/* The least power of two that only a sixteenth of the counters reach. */
uint64_t path_widths_rare_amount(const struct path_widths *widths);
