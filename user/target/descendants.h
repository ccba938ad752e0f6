/* The processes below others, as /proc shows them. PIDs are in GArrays of int. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Fails if this kernel does not list a process's children. */
bool descendants_check(GError **error);
/*
 * A new array of the processes and all below them, each once. `visit`, which may be NULL, sees a
 * process before its children are listed.
 */
GArray *descendants_list(const GArray *pids, void (*visit)(int pid, void *context), void *context);

/* CPU time so far, in clock ticks. */
struct family_time {
	uint64_t own;
	uint64_t of_descendants; /* those that run, and those that were waited for */
};

struct family_time descendants_time(const GArray *pids);
