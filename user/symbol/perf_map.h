/* The names that a JIT compiler writes to /tmp/perf-PID.map, inside its own container. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/cleanup.h"

struct perf_map;

/*
 * Reads nothing yet: the file may appear, grow, or be written only as its process exits. root_fd,
 * the process's root directory, is duplicated. A file is used only if owner or root owns it.
 */
struct perf_map *perf_map_create(int root_fd, uint32_t innermost_pid, uid_t owner);
void perf_map_destroy(struct perf_map *map);
DEFINE_AUTOPTR(perf_map, perf_map_destroy)
