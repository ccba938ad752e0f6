/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What a memory access did and where it was served. BPF and imports classify by these rules. */
#pragma once

#include "machine.h"
#include "sizes.h"

/* Saved profiles hold the names (profile/names.h), so these may be renumbered. */
enum op {
	OP_UNKNOWN,
	OP_LOAD,
	OP_STORE,
	OP_NONE, /* IBS tagged something that is no memory access */
	OP_COUNT,
};

enum level {
	LEVEL_UNKNOWN,
	LEVEL_L1,
	LEVEL_LFB,
	LEVEL_L2,
	LEVEL_L3,
	LEVEL_L4,
	LEVEL_PEER,
	LEVEL_HITM,
	LEVEL_REMOTE_CACHE,
	LEVEL_REMOTE_HITM,
	LEVEL_DRAM,
	LEVEL_REMOTE_DRAM,
	LEVEL_CXL,
	LEVEL_PMEM,
	LEVEL_IO,
	LEVEL_UNCACHED,
	LEVEL_L1_MISS, /* missed there; the source is not known */
	LEVEL_L3_MISS,
	LEVEL_CACHE, /* some cache; estimates only */
	LEVEL_COUNT,
};

enum access_flag {
	ACCESS_TLB_MISS = 1,
	ACCESS_LOCKED = 2,
	ACCESS_DOUBTFUL = 4,  /* an estimate that may blame the wrong instruction or address */
	ACCESS_SKIDDED = 8,   /* only until it is named: below the leaf is the interrupt's frame */
	ACCESS_MODIFIED = 16, /* an L3 hit on a modified line, which any core may have written */
	/* The rest are the timer's alone. */
	ACCESS_NEXT_NODE = 0x20, /* in a pointer chase: the address is that of the next turn */
	ACCESS_POOLED = 0x40,	 /* its level is its object's, as it had no probe of its own */
	ACCESS_SMALL_PAGE = 0x80,
	ACCESS_HUGE_PAGE = 0x100,
	/* Of such samples, those with ACCESS_TLB_MISS stand for the time in page walks. */
	ACCESS_TRANSLATION_KNOWN = 0x200,
	/* In DRAM: at the moment of the sample, a line nearby was not cached either, or it was. */
	ACCESS_SCATTERED = 0x2000,
	ACCESS_IN_ORDER = 0x4000,
};

/* What another CPU wrote in the line while a timer sample watched it. */
enum rival {
	RIVAL_NONE, /* or it was not watched */
	RIVAL_OTHER_BYTES,
	RIVAL_SAME_BYTE, /* the one at the sample's address */
	RIVAL_COUNT,
};

/* How much of a data address a sample kept. */
enum grain {
	GRAIN_NONE,
	GRAIN_PAGE,
	GRAIN_LINE,
	GRAIN_BYTE,
};

SHARED_INLINE uint64_t address_at_grain(uint64_t address, enum grain grain,
					struct memory_sizes sizes)
{
	if (grain == GRAIN_PAGE)
		return address & ~(sizes.page_bytes - 1UL);
	if (grain == GRAIN_LINE)
		return address & ~(sizes.line_bytes - 1UL);
	return grain == GRAIN_BYTE ? address : 0;
}

/* Latencies under 16 cycles have a bucket each; above, each doubling has eight, up to 65,536. */
#define LATENCY_BUCKETS 112

SHARED_INLINE uint32_t latency_bucket(uint64_t cycles)
{
	uint32_t shift = 0;

	if (cycles > 0xffff)
		return LATENCY_BUCKETS - 1;
	for (; shift < 12 && cycles >> shift >= 16; shift++)
		;
	return shift * 8 + (cycles >> shift);
}

/* The least latency that falls into the bucket. */
SHARED_INLINE uint64_t latency_bucket_floor(uint32_t bucket)
{
	return bucket < 16 ? bucket : (uint64_t)(8 + bucket % 8) << (bucket / 8 - 1);
}
