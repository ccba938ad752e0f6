/* The threads and mappings of a recording, as they stand after the records so far. */
#pragma once

#include "input/perfdata/regions.h"
#include "input/perfdata/sample.h"
#include "sys/maps.h"

struct processes;

struct processes *processes_create(struct binaries *binaries);
void processes_destroy(struct processes *processes);

/* Applies a record of a mapping, a name, a fork, an exit or a cgroup, and ignores any other. */
void processes_apply(struct processes *processes, const struct record *record);
/* The same, and it notes which thread runs on which CPU, for a trace that does not say. */
void processes_follow(struct processes *processes, const struct record *record,
		      struct record_origin origin);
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
/* 0 if none is known. */
uint64_t processes_end_of_mappings(const struct processes *processes, uint32_t pid);

/* What processes_follow has seen. Each gives false, and sets nothing, if it is not known. */
bool processes_running(const struct processes *processes, uint32_t cpu,
		       struct record_origin *thread);
bool processes_pid_of(const struct processes *processes, uint32_t tid, uint32_t *pid);

/* For a live run, which takes from /proc what no record has told. */
void processes_add_mapping(struct processes *processes, uint32_t pid,
			   const struct maps_entry *entry);
void processes_add_thread(struct processes *processes, uint32_t pid, uint32_t tid,
			  const char *comm);
void processes_add_cgroup(struct processes *processes, uint64_t id, const char *path);
/* About how much memory it takes. */
size_t processes_bytes(const struct processes *processes);
/* Forgets all but which threads are running. */
void processes_forget(struct processes *processes);
