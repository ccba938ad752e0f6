/*
 * Arm's Statistical Profiling Extension writes a record for each sampled operation: a run of
 * packets, the last of which ends it. Zeros may lie between any two packets.
 */
#pragma once

#include "base/cursor.h"

/* The architecture's limit. */
#define SPE_MOST_RECORD_BYTES 2048UL

/* The bits of the events packet. Those from 19 on came with Armv8.9, and are zero before. */
enum spe_event {
	SPE_L1_ACCESS = 1 << 2,
	SPE_L1_REFILL = 1 << 3,
	SPE_TLB_WALK = 1 << 5,
	SPE_LAST_LEVEL_ACCESS = 1 << 8,
	SPE_LAST_LEVEL_MISS = 1 << 9,
	SPE_REMOTE = 1 << 10,
	SPE_L2_ACCESS = 1 << 19,
	SPE_L2_MISS = 1 << 20,
	SPE_MODIFIED = 1 << 21,
	SPE_SNOOPED = 1 << 23,
};

/* What a record lacks is zero. Addresses are as programs have them, less any tag. */
struct spe_record {
	uint64_t pc, address;
	uint64_t ticks;	  /* of the architecture's counter */
	uint32_t events;  /* enum spe_event */
	uint32_t context; /* the thread's id in the initial PID namespace */
	uint16_t latency; /* in cycles, from dispatch to completion */
	uint16_t source;  /* what it means is up to each CPU */
	uint8_t op;	  /* OP_LOAD, OP_STORE or OP_NONE */
	bool is_atomic : 1;
	bool in_kernel : 1;
	bool has_context : 1;
	bool has_source : 1;
};

enum spe_outcome {
	SPE_RECORD,
	SPE_PADDING,
	SPE_DAMAGED, /* bytes that are no record, up to where the next one may start */
	SPE_CUT_OFF, /* the input ends inside a record */
};

/*
 * Takes the next thing from input that is not empty: at least a byte, and never so much that more
 * than twice SPE_MOST_RECORD_BYTES of input would change the outcome.
 */
enum spe_outcome spe_read(struct cursor *input, struct spe_record *record);
