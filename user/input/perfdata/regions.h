/*
 * The mappings of one process. A copy shares its nodes with the original, so that a fork costs
 * nothing, and a change after it a logarithm.
 */
#pragma once

#include "input/perfdata/binaries.h"

enum region_kind {
	REGION_FILE,
	REGION_SHARED,
	REGION_ANONYMOUS,
	REGION_HEAP,
	REGION_STACK,
};

struct region {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	struct recorded_file *file; /* for the first two kinds */
	enum region_kind kind;
	bool executable;
};

struct regions;

/* *node_count follows the nodes that these regions and all their copies hold. */
struct regions *regions_create(size_t *node_count);
struct regions *regions_copy(const struct regions *regions);
void regions_destroy(struct regions *regions);

/* There are no records of unmapping: a new region cuts away what it covers. */
void regions_add(struct regions *regions, const struct region *region);
/* NULL if there is none. Valid until the next change. */
const struct region *regions_find(const struct regions *regions, uint64_t address);
/* The end of the highest; 0 if there is none. */
uint64_t regions_end(const struct regions *regions);
