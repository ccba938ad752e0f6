/* Divides --memory. docs/performance.md has the shares. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "sys/bpf_loader.h"

struct budget {
	uint64_t total_bytes;
	/* BPF maps that are made once, and the bytes of them all. */
	uint32_t ring_bytes;
	uint32_t row_cache_entries;
	uint32_t file_entries;
	uint32_t announced_entries;
	uint32_t stack_copy_bytes; /* the most of one stack that is copied out */
	uint64_t fixed_bytes;
	/* Ceilings for what grows as it is needed. The profile gets whatever they leave. */
	uint64_t count_table_bytes;
	uint64_t unwind_table_bytes;
	uint64_t queue_bytes;
	uint64_t symbol_bytes;
	uint64_t estimate_bytes; /* 0 unless the timer estimates accesses */
};

/*
 * per_cpu_bytes is what the BPF side takes for each possible CPU. With `bursts`, a new program can
 * give thousands of samples before its tables are there. Refuses a total too small.
 */
bool budget_divide(struct budget *budget, uint64_t total_bytes, uint32_t cpus,
		   uint64_t per_cpu_bytes, bool bursts, GError **error);

struct profile_room {
	uint64_t bytes;
	uint64_t writing_bytes;
};

/*
 * The most that a profile may take, given what the count tables and the unwind tables take now.
 * With one_window, it is written out only after they and the names have been freed.
 */
struct profile_room budget_profile_room(const struct budget *budget, uint64_t count_bytes,
					uint64_t unwind_bytes, bool one_window);
