/* The threads and mappings of a recording, as they stand after the records so far. */
#pragma once

#include "input/perfdata/regions.h"

struct processes;

struct processes *processes_create(struct binaries *binaries);
void processes_destroy(struct processes *processes);

/* Applies a record of a mapping, a name, a fork, an exit or a cgroup, and ignores any other. */
void processes_apply(struct processes *processes, const struct record *record);
/* While it stays the same, so do all names and mappings. */
uint64_t processes_version(const struct processes *processes);
/* Those that a fork left shared count once. Past the limit no record is applied any more. */
#define PROCESSES_MAX_REGIONS 4000000
bool processes_overflowed(const struct processes *processes);

/* NULL if not known. */
const char *processes_comm(const struct processes *processes, uint32_t tid);
const char *processes_cgroup(const struct processes *processes, uint64_t id);
const struct region *processes_region(const struct processes *processes, uint32_t pid,
				      uint64_t address);
