/* The threads and mappings of a recording, as they stand after the records so far. */
#pragma once

#include "perfdata/binaries.h"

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

struct processes;

struct processes *processes_create(struct binaries *binaries);
void processes_destroy(struct processes *processes);

/* Applies a record of a mapping, a name, a fork, an exit or a cgroup, and ignores any other. */
void processes_apply(struct processes *processes, const struct record *record);
/*
 * Each fork can copy all of a process's regions, so a small file can describe billions. Past the
 * limit no record is applied any more.
 */
#define PROCESSES_MAX_REGIONS 4000000
bool processes_overflowed(const struct processes *processes);

/* NULL if not known. */
const char *processes_comm(const struct processes *processes, uint32_t tid);
const char *processes_cgroup(const struct processes *processes, uint64_t id);
const struct region *processes_region(const struct processes *processes, uint32_t pid,
				      uint64_t address);
/* Of struct code_mapping; valid until the next record. */
const GArray *processes_code(struct processes *processes, uint32_t pid);
