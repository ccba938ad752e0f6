/*
 * The names that a JIT compiler writes to /tmp/perf-PID.map, inside its own container. It also
 * holds the process's jitdump file, if there is one.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/cleanup.h"

struct jit_dump;
struct perf_map;

/*
 * Reads nothing yet: the file may appear, grow, or be written only as its process exits. root_fd is
 * the process's root directory, and stays the caller's. A file is used only if owner or root owns
 * it.
 */
struct perf_map *perf_map_create(int root_fd, uint32_t innermost_pid, uid_t owner);
void perf_map_destroy(struct perf_map *map);
DEFINE_AUTOPTR(perf_map, perf_map_destroy)

/* Ignores a file last written before this wall-clock time: an earlier owner of the PID left it. */
void perf_map_ignore_older(struct perf_map *map, int64_t start_ns);

/* Takes over the dump. The map must have none yet. */
void perf_map_set_jit_dump(struct perf_map *map, struct jit_dump *dump);
/* NULL if it has none. */
struct jit_dump *perf_map_jit_dump(const struct perf_map *map);

enum perf_map_state {
	PERF_MAP_READ,
	PERF_MAP_ABSENT,
	PERF_MAP_REFUSED, /* not an ordinary file, too large, or another user's */
};

/*
 * Reads what the file has gained, then names the addresses, which are distinct.
 * Each of `names` gets a new string or NULL. Where entries overlap, the later one wins.
 */
enum perf_map_state perf_map_name(struct perf_map *map, const uint64_t *addresses, size_t count,
				  char **names);
size_t perf_map_bytes(const struct perf_map *map);
/* Frees what can be read again. */
void perf_map_trim(struct perf_map *map);
/* As binary_attach. */
void perf_map_attach(struct perf_map *map, void *cache, GDestroyNotify destroy);
