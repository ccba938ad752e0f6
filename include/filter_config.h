/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Which tasks a BPF program looks at. */
#pragma once

#include "types.h"

#define FILTER_MAX_CGROUPS 64
#define FILTER_CPU_WORDS 128

struct filter_config {
	uint32_t pid_namespace; /* its inode number; 0 for the initial one */
	uint32_t cgroup_count;
	bool by_pid;
	bool by_tid;
	bool by_cpu;
	bool by_command;
	bool with_children; /* by_pid also takes the followed processes */
	bool idle;
	uint64_t cgroup_ids[FILTER_MAX_CGROUPS];
	uint64_t cpus[FILTER_CPU_WORDS];
};

/* The state of a task that is, or descends from, the command or a process with --children. */
enum follow_state {
	FOLLOW_FROM_EXEC = 1, /* our own child, which still runs our code */
	FOLLOW_NOW,
};
