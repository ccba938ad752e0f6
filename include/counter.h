/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Counts that bpf/counter.bpf.c sums by task. */
#pragma once

#include "types.h"

/* As a perf event reads with both of its times, which differ when it was multiplexed. */
struct reading {
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

enum row_kind {
	ROW_TASKS,
	ROW_OVERFLOW, /* of the tasks for which a table had no room */
	ROW_SOCKETS,  /* of events that no task can be charged with */
};

/* What was not asked for is 0. */
struct row_key {
	uint64_t cgroup_id;
	uint32_t pid;
	uint32_t tid;
	uint32_t cpu_plus_one;
	uint32_t kind; /* enum row_kind */
};

struct sum_key {
	struct row_key row;
	uint64_t slot; /* which event */
};

struct task_names {
	char thread[16];
	char process[16];
};

struct sum {
	struct reading reading;
	struct task_names names;
};

struct counter_config {
	uint32_t slot_count;
	uint32_t possible_cpus;
	uint8_t by_process;
	uint8_t by_thread;
	uint8_t by_cgroup;
	uint8_t by_cpu;
	uint32_t reads_times; /* else each reading claims that it ran all the time */
};

_Static_assert(sizeof(struct sum_key) == 32, "a key has no padding");
