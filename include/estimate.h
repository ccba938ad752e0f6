/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What BPF and user space share to estimate memory accesses from timer samples. */
#pragma once

#include "objects.h"
#include "recipe.h"
#include "stack.h"

/* Beside enum access_flag, from BPF until a sample has its level. */
enum estimate_flag {
	ESTIMATE_NO_ADDRESS = 0x400,
	ESTIMATE_DEVICE = 0x800, /* the address may be a device's, and is never read */
	ESTIMATE_32_BIT = 0x1000,
	ESTIMATE_FLAGS = ESTIMATE_NO_ADDRESS | ESTIMATE_DEVICE | ESTIMATE_32_BIT,
};

#define IS_KERNEL_ADDRESS(address) ((int64_t)(address) < 0)

/* A wrong guess about user code must not make us read the kernel's memory. */
SHARED_INLINE bool could_access(uint64_t frame, uint64_t address)
{
	return !IS_KERNEL_ADDRESS(address) || FRAME_IS_KERNEL(frame);
}

/* The code around a sampled instruction, which lies in the middle block. */
#define CODE_BLOCK_BYTES 256UL
#define CODE_BLOCKS 5

/*
 * A sample at an instruction with no recipe yet. It is counted as any other, with this token as its
 * object. User space writes the recipe, and follows it for this sample itself.
 */
struct undecoded_message {
	uint64_t kind;
	uint64_t token; /* counts from 1 */
	uint64_t recipe_key;
	uint64_t frame;
	uint64_t address_space;
	uint64_t conditions_met; /* by the flags, a bit for each */
	uint32_t tid;
	uint32_t blocks_read; /* a bit for each */
	uint64_t slots[RECIPE_SAMPLED_SLOTS];
	uint8_t code[CODE_BLOCKS][CODE_BLOCK_BYTES];
};

/* BPF sends no more while user space is this far behind. */
#define MOST_UNDECODED 4096

/* An address that user space found. BPF looks it up and probes it at its thread's next sample. */
struct late_access {
	uint64_t token;
	uint64_t address_space;
	uint64_t address; /* BPF makes it 0 if it is not mapped */
	uint32_t tid;
	uint32_t instruction;
	/* The answer. */
	struct object_ref object;
	uint32_t flags;
	uint32_t is_answered; /* not if another thread's sample came to it */
};

#define LATE_QUEUE_SLOTS 256

/* Threads share these by their TID. */
struct late_queue {
	uint32_t written;
	uint32_t answered;
	struct late_access slots[LATE_QUEUE_SLOTS];
};

/* How many sampled addresses wait on each CPU for their probe. A power of two. */
#define PROBE_QUEUE_SLOTS 256

/* A CPU takes this many places in the log at a time, so that samples share no counter. */
#define PROBE_LOG_BLOCK 32

/* What the program was doing when a probe ran. */
enum probe_phase {
	PHASE_OTHER,
	PHASE_SAME_CODE, /* it was at the same instruction */
	PHASE_SAME_DATA, /* and at an address this near: */
};

#define PHASE_NEAR_BYTES (2UL << 20)

#define PROBE_NOT_TIMED (-0x8000)

/* Timed reads of an address that was sampled a while before. */
struct probe {
	uint64_t address; /* 0 for a place in the log that is not filled yet */
	uint32_t pid;
	uint32_t instruction; /* the low half of the leaf's frame */
	int16_t extra_ns;     /* the first read's time, less the second's */
	/* These two may be PROBE_NOT_TIMED. */
	int16_t walk_ns;      /* the page's first read's time, less that of a line like it */
	int16_t neighbour_ns; /* at the sample itself: extra_ns of a line nearby */
	uint8_t phase;	      /* enum probe_phase */
	bool on_huge_page;
};

struct waiting_probe {
	uint64_t address_space;
	uint64_t sampled_ns;
	struct probe probe;
};

/* What user space knows that helps BPF to find its way through page tables. */
struct page_table_hints {
	uint64_t physical_bytes; /* no RAM lies above */
	uint64_t page_shift;
};

struct page_tables {
	uint64_t direct_map; /* where the kernel maps physical address 0; or 0 if that is unknown */
	/* For an architecture whose kernels differ in these. */
	uint64_t direct_map_end;
	uint64_t kernel_top; /* the kernel's own table, or 0 */
	uint8_t page_shift, top_shift, kernel_top_bits;
	uint8_t padding[5];
};

struct page_entry {
	uint64_t physical; /* of the address itself */
	bool is_huge;
	bool is_plain_memory;
};

struct estimate_control {
	uint64_t delay_ns; /* of a probe; 0 for none */
	struct page_tables page_tables;
	uint64_t last_token_read;
	uint32_t log_entries; /* past these, the log keeps a random sample of the probes */
	uint32_t emptyings;   /* of the log; each ends the blocks that CPUs have taken */
	uint32_t late_queue_count;
	uint32_t padding[1];
	uint64_t probe_count; /* of places taken since user space last emptied the log */
	uint64_t last_token;
} __attribute__((aligned(MOST_LINE_BYTES)));
