/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What BPF and user space share to estimate memory accesses from timer samples. */
#pragma once

#include "recipe.h"

/*
 * Recipes are written for a whole page of code when a sample first lands in it, which BPF says
 * with an id_message of the page's first frame. Equal recipes share one id.
 */
enum recipe_id {
	RECIPE_ID_UNKNOWN, /* no instruction is known to start here */
	RECIPE_ID_NO_ACCESS,
	RECIPE_ID_FIRST,
	RECIPE_ID_LAST = 0xffff,
};

struct recipe_page {
	uint16_t ids[PAGE_BYTES];
};

/* Beside enum access_flag, from BPF until a sample has its level. */
enum estimate_flag {
	ESTIMATE_NO_ADDRESS = 0x20,
	ESTIMATE_NEXT_NODE = 0x40,
	ESTIMATE_DEVICE = 0x80, /* the address may be a device's, and is never read */
	ESTIMATE_FLAGS = 0xe0,
};

/* How many sampled addresses wait on each CPU for their probe. A power of two. */
#define PROBE_QUEUE_SLOTS 256

/* A CPU takes this many places in the log at a time, so that samples share no counter. */
#define PROBE_LOG_BLOCK 32

/* One timed read of an address that was sampled a while before. */
struct probe {
	uint64_t address; /* 0 for a place in the log that is not filled yet */
	uint32_t pid;
	uint32_t instruction; /* the file offset of the access */
	int32_t extra_ns;     /* the first read's time, less the second's */
	uint32_t in_phase;    /* taken in a sample of that same instruction */
};

struct waiting_probe {
	uint64_t address_space;
	uint64_t sampled_ns;
	struct probe probe;
};

struct estimate_control {
	uint64_t delay_ns;    /* of a probe; 0 for none */
	uint32_t log_entries; /* past these, the log keeps a random sample of the probes */
	uint32_t recipes_full;
	uint32_t emptyings; /* of the log; each ends the blocks that CPUs have taken */
	uint32_t padding[11];
	uint64_t probe_count; /* of places taken since user space last emptied the log */
} __attribute__((aligned(CACHE_LINE_BYTES)));
