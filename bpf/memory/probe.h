/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Times a read of a sampled address to see where its line rests. A line that was just used is
 * always cached, so the address first waits until the cache has had time to turn over.
 */
#pragma once

#include "core/count.h"
#include "core/mappings.h"
#include <estimate.h>

/* A sample looks at this many slots of the queue, from a random one on. */
#define PROBE_QUEUE_LOOKS 8
/* After this many delays, another instruction may run the probe; or another process drop it. */
#define DELAYS_FOR_OWN_INSTRUCTION 3
#define DELAYS_FOR_OWN_PROCESS 8

/* For each CPU, so that a line in its private caches is looked for there. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct waiting_probe);
} probe_queue SEC(".maps");

/* How many slots of each CPU's queue have ever been filled. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, uint32_t);
} probe_slots_used SEC(".maps");

SHARED_ARRAY(probe_log, struct probe);

/* The block of the log that a CPU is filling. */
struct log_block {
	uint32_t next;
	uint32_t emptyings; /* of the log, when the block was taken */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct log_block);
} log_blocks SEC(".maps");

struct estimate_control estimate_control;

/* Reading a device's memory can change its state. Drivers mark what they map with these flags. */
SHARED_INLINE bool mapping_is_plain_memory(const struct mapping *mapping)
{
	return !(mapping->flags & (VM_IO | VM_PFNMAP | VM_MIXEDMAP)) &&
	       (mapping->flags & (VM_DONTEXPAND | VM_HUGETLB)) != VM_DONTEXPAND;
}

/* BPF's reads themselves never fault a page in. */
VERIFIED_ONCE int may_read(uint64_t address, uint64_t bytes)
{
	struct mapping mapping = {};

	return config.may_read_user && find_mapping(CONTEXT_SAMPLE, address, &mapping) &&
	       address + bytes <= mapping.end && mapping_is_plain_memory(&mapping);
}

/*
 * Times three reads: the far half of the page, then the address twice. The first warms the TLB. It
 * also warms this code, which may itself rest in DRAM, so all three must run one copy of it.
 *
 * Only the string helper makes a plain load. The other runs `rep movsb`, which on Intel also waits
 * for the next line, however few bytes it copies.
 */
SHARED_INLINE bool time_read(struct probe *probe)
{
	uint64_t address = probe->address ^ PAGE_BYTES / 2;
	int32_t earlier_ns = 0, latest_ns = 0;
	long negative_if_failed = 0;
	uint8_t byte;

#pragma nounroll
	for (int turn = 0; turn < 3; turn++) {
		uint64_t start = bpf_ktime_get_ns();

		negative_if_failed |= bpf_probe_read_user_str(&byte, 1, (void *)address);
		earlier_ns = latest_ns;
		latest_ns = (int32_t)(bpf_ktime_get_ns() - start);
		address = probe->address;
	}
	probe->extra_ns = earlier_ns - latest_ns;
	return negative_if_failed >= 0;
}

VERIFIED_ONCE int run_probe(struct probe *probe)
{
	struct log_block *block = bpf_map_lookup_elem(&log_blocks, &(uint32_t){ 0 });

	if (!config.estimates || !block || !probe || !may_read(probe->address, 1) ||
	    !time_read(probe))
		return 0;

	uint32_t emptyings = *(volatile uint32_t *)&estimate_control.emptyings;

	if (block->next % PROBE_LOG_BLOCK == 0 || block->emptyings != emptyings)
		block->next = __sync_fetch_and_add(&estimate_control.probe_count, PROBE_LOG_BLOCK);
	block->emptyings = emptyings;

	uint32_t index = block->next++;

	if (index >= estimate_control.log_entries)
		index = bpf_get_prandom_u32() % index;

	struct probe *entry = bpf_map_lookup_elem(&probe_log, &index);

	if (entry)
		*entry = *probe;
	return 0;
}

/* What a sample could do with a slot of the queue. Later ones are better. */
enum slot_use {
	SLOT_TAKEN,
	SLOT_ABANDONED, /* empty, or another process's and long overdue */
	SLOT_DUE,
	SLOT_IN_PHASE,
};

VERIFIED_ONCE int slot_use_of(uint32_t index, uint64_t now, uint32_t instruction)
{
	struct waiting_probe *slot = bpf_map_lookup_elem(&probe_queue, &index);
	uint64_t delay_ns = estimate_control.delay_ns;

	if (!config.estimates || !slot)
		return SLOT_TAKEN;

	uint64_t delays = (now - slot->sampled_ns) / delay_ns;

	if (slot->address_space != arch_address_space(bpf_get_current_task_btf()->mm))
		return delays >= DELAYS_FOR_OWN_PROCESS ? SLOT_ABANDONED : SLOT_TAKEN;
	if (slot->probe.instruction == instruction)
		return delays ? SLOT_IN_PHASE : SLOT_TAKEN;
	return delays >= DELAYS_FOR_OWN_INSTRUCTION ? SLOT_DUE : SLOT_TAKEN;
}

/* Queues the sample's address, if it can in the place of one whose probe is due. */
VERIFIED_ONCE int queue_probe(struct sample *sample, uint32_t instruction)
{
	uint32_t *used = bpf_map_lookup_elem(&probe_slots_used, &(uint32_t){ 0 });

	if (!config.estimates || !sample || !used || !estimate_control.delay_ns)
		return 0;

	uint64_t now = bpf_ktime_get_ns();
	/* The queue grows with use. A few addresses spread over all of it would not be met again.
	 */
	uint32_t span = *used < PROBE_QUEUE_SLOTS / 2 ? 2 * *used + 1 : PROBE_QUEUE_SLOTS;
	uint32_t first = bpf_get_prandom_u32() % span, best = 0;

	for (uint32_t look = 0; look < PROBE_QUEUE_LOOKS; look++) {
		uint32_t index = (first + look) % PROBE_QUEUE_SLOTS;
		uint32_t score = slot_use_of(index, now, instruction) * PROBE_QUEUE_LOOKS + look;

		best = score > best ? score : best;
	}

	uint32_t use = best / PROBE_QUEUE_LOOKS;
	uint32_t index = (first + best % PROBE_QUEUE_LOOKS) % PROBE_QUEUE_SLOTS;
	struct waiting_probe *slot = bpf_map_lookup_elem(&probe_queue, &index);

	if (!slot || use == SLOT_TAKEN)
		return 0;
	*used += !slot->sampled_ns;
	slot->probe.in_phase = use == SLOT_IN_PHASE;
	if (use >= SLOT_DUE)
		run_probe(&slot->probe);
	*slot = (struct waiting_probe){
		.address_space = arch_address_space(bpf_get_current_task_btf()->mm),
		.sampled_ns = now,
		.probe = { sample->key.address, sample->key.pid, instruction },
	};
	return 0;
}
