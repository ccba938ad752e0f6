/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Finds contention without a PMU. The sampled thread stands still during its sample, so whatever
 * changes in its cache line meanwhile was written by another CPU.
 */
#pragma once

#include "core/mappings.h"
#include "core/sample.h"
#include "memory/probe.h"

/* A line that is written more seldom than this costs its users little. */
#define WATCH_NS 1000
#define WATCH_MAX_READS 32
#define LINE_WORDS (MOST_LINE_BYTES / 8)

struct line_watch {
	uint64_t first[LINE_WORDS];
	uint64_t latest[LINE_WORDS];
	uint64_t changes[LINE_WORDS]; /* the bits that have differed from `first` */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct line_watch);
} line_watches SEC(".maps");

SHARED_INLINE bool others_may_write(uint64_t address)
{
	struct mapping mapping = {};

	return find_mapping(CONTEXT_SAMPLE, address, &mapping) && mapping.flags & VM_WRITE &&
	       mapping_is_plain_memory(&mapping) &&
	       (mapping.flags & VM_SHARED || bpf_get_current_task_btf()->mm->mm_users.counter > 1);
}

/* Returns whether the watch goes on. */
VERIFIED_ONCE int read_line_again(struct line_watch *watch, uint64_t line, uint64_t end_ns)
{
	if (!config.estimates || !watch ||
	    bpf_probe_read_user(watch->latest, config.sizes.line_bytes, (void *)line) != 0)
		return false;
	for (uint32_t i = 0; i < LINE_WORDS && i < config.sizes.line_bytes / 8; i++)
		watch->changes[i] |= watch->first[i] ^ watch->latest[i];
	return bpf_ktime_get_ns() < end_ns;
}

/* Sets the key's `rival`. Its address is exact, or 0. */
VERIFIED_ONCE int watch_line(struct sample *sample)
{
	struct line_watch *watch = bpf_map_lookup_elem(&line_watches, &(uint32_t){ 0 });

	if (!config.estimates || !config.may_read_user || config.grain < GRAIN_LINE || !sample ||
	    !watch)
		return 0;

	uint64_t address = sample->key.address;
	uint64_t line = address_at_grain(address, GRAIN_LINE, config_sizes());

	if ((int64_t)address <= 0 || !others_may_write(address) ||
	    bpf_probe_read_user(watch->first, config.sizes.line_bytes, (void *)line) != 0)
		return 0;

	uint64_t end_ns = bpf_ktime_get_ns() + WATCH_NS, any = 0;

	__builtin_memset(watch->changes, 0, sizeof(watch->changes));
	for (int i = 0; i < WATCH_MAX_READS && read_line_again(watch, line, end_ns); i++)
		;
	for (uint32_t i = 0; i < LINE_WORDS && i < config.sizes.line_bytes / 8; i++)
		any |= watch->changes[i];
	if (any)
		sample->key.rival = ((uint8_t *)watch->changes)[(address - line) % MOST_LINE_BYTES]
					    ? RIVAL_SAME_BYTE
					    : RIVAL_OTHER_BYTES;
	return 0;
}
