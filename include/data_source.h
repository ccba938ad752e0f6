/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * Decodes perf's data source word (union perf_mem_data_src). The word has an old mask and a newer
 * number for the level, drivers fill either or both, and neither is enough alone.
 */
#pragma once

#include "level.h"

#define SRC_OP_LOAD (1UL << 1)
#define SRC_OP_STORE (1UL << 2)
#define SRC_HIT (1UL << 6)
#define SRC_MISS (1UL << 7)
#define SRC_L1 (1UL << 8)
#define SRC_LFB (1UL << 9)
#define SRC_L2 (1UL << 10)
#define SRC_L3 (1UL << 11)
#define SRC_LOCAL_RAM (1UL << 12)
#define SRC_REMOTE_RAM (3UL << 13)
#define SRC_CACHE_1_HOP (1UL << 15)
#define SRC_CACHE_2_HOPS (1UL << 16)
#define SRC_IO (1UL << 17)
#define SRC_UNCACHED (1UL << 18)
#define SRC_SNOOP_HITM (1UL << 23)
#define SRC_LOCKED (1UL << 25)
#define SRC_TLB_MISS (1UL << 28)
#define SRC_REMOTE (1UL << 37)
#define SRC_SNOOP_FORWARD (1UL << 38)
#define SRC_SNOOP_PEER (1UL << 39)

#define SRC_NUMBER(word) ((word) >> 33 & 0xf)
#define SRC_HOPS(word) ((word) >> 43 & 0x7)
#define SRC_REGION(word) ((word) >> 46 & 0x1f)

/* POWER gives this address to a sample that has none. */
#define SRC_NO_ADDRESS (~0UL)

#define SRC_HOPS_SAME_NODE 1
#define SRC_REGION_MMIO 7

enum source_number {
	SRC_NUMBER_L1 = 1,
	SRC_NUMBER_L2,
	SRC_NUMBER_L3,
	SRC_NUMBER_L4,
	SRC_NUMBER_L2_MISS_BUFFER,
	SRC_NUMBER_MEMORY_SIDE_CACHE,
	SRC_NUMBER_L0,
	SRC_NUMBER_UNCACHED,
	SRC_NUMBER_CXL,
	SRC_NUMBER_IO,
	SRC_NUMBER_ANY_CACHE,
	SRC_NUMBER_LFB,
	SRC_NUMBER_RAM,
	SRC_NUMBER_PMEM,
};

SHARED_INLINE enum op data_source_op(uint64_t word)
{
	if (word & SRC_OP_LOAD)
		return OP_LOAD;
	return word & SRC_OP_STORE ? OP_STORE : OP_NONE;
}

/* For an access that the core's own caches or its L3 served. */
SHARED_INLINE enum level data_source_near_level(uint64_t word)
{
	uint32_t number = SRC_NUMBER(word);

	if (number == SRC_NUMBER_L1 || number == SRC_NUMBER_L0 || word & SRC_L1)
		return LEVEL_L1;
	if (number == SRC_NUMBER_LFB || word & SRC_LFB)
		return LEVEL_LFB;
	if (number == SRC_NUMBER_L2 || number == SRC_NUMBER_L2_MISS_BUFFER || word & SRC_L2)
		return LEVEL_L2;
	if (number == SRC_NUMBER_L3 || number == SRC_NUMBER_ANY_CACHE || word & SRC_L3)
		return LEVEL_L3;
	if (number == SRC_NUMBER_L4 || number == SRC_NUMBER_MEMORY_SIDE_CACHE)
		return LEVEL_L4;
	return LEVEL_UNKNOWN;
}

/* One level for each word. The order of the tests matters, as the fields overlap. */
SHARED_INLINE enum level data_source_level(uint64_t word)
{
	uint32_t number = SRC_NUMBER(word);
	bool hitm = word & SRC_SNOOP_HITM;
	bool remote = word & SRC_REMOTE;

	if (data_source_op(word) == OP_NONE)
		return LEVEL_UNKNOWN;
	if (word & SRC_IO || number == SRC_NUMBER_IO || SRC_REGION(word) == SRC_REGION_MMIO)
		return LEVEL_IO;
	if (word & SRC_UNCACHED || number == SRC_NUMBER_UNCACHED)
		return LEVEL_UNCACHED;
	if ((word & (SRC_HIT | SRC_MISS)) == SRC_MISS) {
		if (hitm)
			return LEVEL_HITM;
		return word & SRC_L1 ? LEVEL_L1_MISS : LEVEL_L3_MISS;
	}
	if (number == SRC_NUMBER_CXL)
		return LEVEL_CXL;
	if (number == SRC_NUMBER_PMEM)
		return LEVEL_PMEM;
	if (word & SRC_REMOTE_RAM ||
	    (number == SRC_NUMBER_RAM && remote && !hitm && !(word & SRC_SNOOP_FORWARD)))
		return LEVEL_REMOTE_DRAM;
	if (word & SRC_CACHE_2_HOPS || (remote && SRC_HOPS(word) != SRC_HOPS_SAME_NODE))
		return hitm ? LEVEL_REMOTE_HITM : LEVEL_REMOTE_CACHE;
	if (word & SRC_LOCAL_RAM || number == SRC_NUMBER_RAM)
		return LEVEL_DRAM;
	if (hitm)
		return LEVEL_HITM;
	/* POWER calls another core of the same chip remote, and names the level of its cache. */
	if (remote || word & (SRC_SNOOP_FORWARD | SRC_SNOOP_PEER) ||
	    (word & (SRC_CACHE_1_HOP | SRC_L3)) == SRC_CACHE_1_HOP)
		return LEVEL_PEER;
	return data_source_near_level(word);
}

/* A mask of enum access_flag. */
SHARED_INLINE uint8_t data_source_flags(uint64_t word)
{
	if (data_source_op(word) == OP_NONE)
		return 0;
	return (word & SRC_TLB_MISS ? ACCESS_TLB_MISS : 0) |
	       (word & SRC_LOCKED ? ACCESS_LOCKED : 0);
}

/* What an event says about all of its samples. */
struct access_rule {
	uint8_t op;    /* enum op; OP_UNKNOWN and LEVEL_UNKNOWN leave it to each sample's word */
	uint8_t level; /* enum level */
	bool ibs;
};

struct access_class {
	uint8_t op, level, flags;
};

/*
 * On Intel the event overrules the word. Kernels before 6.1.191 and 6.12.112 mark the stores of
 * E-cores as loads, and the events that count one level give no level in the word.
 *
 * IBS gives HITM for any modified line from the core's own complex. That includes what the same
 * thread wrote and has since pushed out to L3, so it is an L3 hit until another writer is found.
 */
SHARED_INLINE struct access_class data_source_classify(uint64_t word, struct access_rule rule)
{
	struct access_class access = { data_source_op(word), data_source_level(word),
				       data_source_flags(word) };

	if (!rule.ibs) {
		access.op = rule.op ? rule.op : access.op;
		access.level = rule.level ? rule.level : access.level;
	} else if (access.level == LEVEL_HITM && (word & (SRC_L3 | SRC_REMOTE)) == SRC_L3) {
		access.level = LEVEL_L3;
		access.flags |= ACCESS_MODIFIED;
	}
	return access;
}
