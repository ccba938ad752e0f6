/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Times a read of a sampled address to see where its line rests. A line that was just used is
 * always cached, so the address first waits until the cache has had time to turn over.
 */
#pragma once

#include "core/count.h"
#include "memory/safe_reads.h"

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

/* The lines that a probe reads, in order. The first two only warm its code. */
enum probe_turn {
	TURN_PAGE = 2, /* another line of the page, which pays for the page walk */
	TURN_FIRST,
	TURN_AGAIN,
	TURN_LIKE_PAGE, /* a third line, which is as likely to be cached as that other */
	TURNS,
};

/* Too far away for a prefetcher to bring it along with one miss, but a scan has it cached. */
#define NEIGHBOUR_BYTES (4UL * config.sizes.line_bytes)

struct timed_reads {
	uint64_t addresses[TURNS];
	int64_t ns[TURNS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, uint32_t);
	__type(value, struct timed_reads);
} timed_reads SEC(".maps");

/*
 * This code may itself rest in DRAM, so all reads must run one copy of it.
 *
 * Only the string helpers make a plain load. The others run `rep movsb`, which on Intel also waits
 * for the next line, however few bytes it copies.
 */
VERIFIED_ONCE int time_reads(struct timed_reads *reads, uint32_t count)
{
	long negative_if_failed = 0;
	uint8_t byte;

	if (!config.estimates || !config.may_read_user || !reads)
		return false;
#pragma nounroll
	for (uint32_t turn = 0; turn < TURNS && turn < count; turn++) {
		void *address = (void *)reads->addresses[turn];
		uint64_t start = bpf_ktime_get_ns();

		negative_if_failed |= IS_KERNEL_ADDRESS(address)
					      ? bpf_probe_read_kernel_str(&byte, 1, address)
					      : bpf_probe_read_user_str(&byte, 1, address);
		reads->ns[turn] = bpf_ktime_get_ns() - start;
	}
	return negative_if_failed >= 0;
}

SHARED_INLINE int16_t time_between(const struct timed_reads *reads, int longer, int shorter)
{
	int64_t ns = reads->ns[longer] - reads->ns[shorter];

	return ns == (int16_t)ns ? ns : PROBE_NOT_TIMED;
}

/* Whether the program has just used the page's other lines tells if it paid for a page walk. */
VERIFIED_ONCE int time_neighbour(uint64_t address)
{
	struct timed_reads *reads = bpf_map_lookup_elem(&timed_reads, &(uint32_t){ 0 });

	if (!reads)
		return PROBE_NOT_TIMED;
	reads->addresses[0] = reads->addresses[1] = address;
	reads->addresses[2] = reads->addresses[3] = address ^ NEIGHBOUR_BYTES;
	return time_reads(reads, 4) ? time_between(reads, 2, 3) : PROBE_NOT_TIMED;
}

/* `warm` is a readable address that the program has just used. */
SHARED_INLINE bool time_at_rest(struct probe *probe, uint64_t warm)
{
	struct timed_reads *reads = bpf_map_lookup_elem(&timed_reads, &(uint32_t){ 0 });
	uint64_t address = probe->address;

	if (!reads)
		return false;
	/* The kernel's own reads take another helper, and may_read has walked to their page. */
	if (IS_KERNEL_ADDRESS(address) || IS_KERNEL_ADDRESS(warm))
		warm = address ^ LEAST_PAGE_BYTES / 2;
	reads->addresses[0] = reads->addresses[1] = warm;
	reads->addresses[TURN_PAGE] = address ^ LEAST_PAGE_BYTES / 2;
	reads->addresses[TURN_FIRST] = reads->addresses[TURN_AGAIN] = address;
	reads->addresses[TURN_LIKE_PAGE] = address ^ LEAST_PAGE_BYTES / 4 * 3;
	if (!time_reads(reads, TURNS))
		return false;
	probe->extra_ns = time_between(reads, TURN_FIRST, TURN_AGAIN);
	probe->walk_ns = (warm ^ address) < LEAST_PAGE_BYTES
				 ? PROBE_NOT_TIMED
				 : time_between(reads, TURN_PAGE, TURN_LIKE_PAGE);
	return true;
}

SHARED_INLINE void run_probe(struct probe *probe, uint64_t warm)
{
	struct log_block *block = bpf_map_lookup_elem(&log_blocks, &(uint32_t){ 0 });

	if (!block || !may_read(probe->address, 1) || !time_at_rest(probe, warm))
		return;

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
}

/* What a sample could do with a slot of the queue. Later ones are better. */
enum slot_use {
	SLOT_TAKEN,
	SLOT_ABANDONED, /* empty, or another process's and long overdue */
	SLOT_DUE,	/* these three are in the order of enum probe_phase */
	SLOT_SAME_CODE,
	SLOT_SAME_DATA,
};

/* `next` is the probe that would take the slot. */
VERIFIED_ONCE int slot_use_of(uint32_t index, uint64_t now, struct probe *next)
{
	struct waiting_probe *slot = bpf_map_lookup_elem(&probe_queue, &index);
	uint64_t delay_ns = estimate_control.delay_ns;

	if (!config.estimates || !slot || !next)
		return SLOT_TAKEN;

	uint64_t delays = (now - slot->sampled_ns) / delay_ns;
	bool is_near =
		slot->probe.address - next->address + PHASE_NEAR_BYTES < 2 * PHASE_NEAR_BYTES;

	if (slot->address_space != current_address_space())
		return delays >= DELAYS_FOR_OWN_PROCESS ? SLOT_ABANDONED : SLOT_TAKEN;
	if (!delays)
		return SLOT_TAKEN;
	if (slot->probe.instruction == next->instruction)
		return is_near ? SLOT_SAME_DATA : SLOT_SAME_CODE;
	/* An instruction that was seen for the first time may never be seen again. */
	return delays >= DELAYS_FOR_OWN_INSTRUCTION || slot->probe.neighbour_ns == PROBE_NOT_TIMED
		       ? SLOT_DUE
		       : SLOT_TAKEN;
}

/*
 * Queues the probe, if it can in the place of one that is due. If `is_fresh`, its address was used
 * just now.
 */
VERIFIED_ONCE int queue_probe(struct probe *next, uint32_t is_fresh)
{
	uint32_t *used = bpf_map_lookup_elem(&probe_slots_used, &(uint32_t){ 0 });

	if (!config.estimates || !next || !used || !estimate_control.delay_ns)
		return 0;

	uint64_t now = bpf_ktime_get_ns();
	/* The queue grows with use. A few addresses spread over all of it would not be met again.
	 */
	uint32_t span = *used < PROBE_QUEUE_SLOTS / 2 ? 2 * *used + 1 : PROBE_QUEUE_SLOTS;
	uint32_t first = bpf_get_prandom_u32() % span, best = 0;

	for (uint32_t look = 0; look < PROBE_QUEUE_LOOKS; look++) {
		uint32_t index = (first + look) % PROBE_QUEUE_SLOTS;
		uint32_t score = slot_use_of(index, now, next) * PROBE_QUEUE_LOOKS + look;

		best = score > best ? score : best;
	}

	uint32_t use = best / PROBE_QUEUE_LOOKS;
	uint32_t index = (first + best % PROBE_QUEUE_LOOKS) % PROBE_QUEUE_SLOTS;
	struct waiting_probe *slot = bpf_map_lookup_elem(&probe_queue, &index);

	if (!slot || use == SLOT_TAKEN)
		return 0;
	next->neighbour_ns = is_fresh ? time_neighbour(next->address) : PROBE_NOT_TIMED;
	*used += !slot->sampled_ns;
	if (use >= SLOT_DUE) {
		slot->probe.phase = use - SLOT_DUE;
		run_probe(&slot->probe, next->address);
	}
	slot->address_space = current_address_space();
	slot->sampled_ns = now;
	slot->probe = *next;
	return 0;
}

/*
 * Sets the key's address and page size, if it is mapped, and has it probed if that is safe.
 * `instruction` is the low half of the frame that made the access.
 */
VERIFIED_ONCE int take_address(struct count_key *key, uint64_t address, uint32_t instruction,
			       uint32_t is_fresh)
{
	struct mapping mapping = {};
	uint32_t flags = page_flags_at(address);

	if (!config.estimates || !key)
		return 0;
	if (IS_KERNEL_ADDRESS(address) ? !flags : !find_mapping(CONTEXT_SAMPLE, address, &mapping))
		return 0;
	if (!mapping_is_plain_memory(&mapping))
		flags |= ESTIMATE_DEVICE;
	key->address = address;
	key->flags |= flags;
	if (!(flags & ESTIMATE_DEVICE))
		queue_probe(&(struct probe){ address, key->pid, instruction,
					     .on_huge_page = flags & ACCESS_HUGE_PAGE },
			    is_fresh);
	return 0;
}
