/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The sampler's settings, and the variables that it shares with user space. */
#pragma once

#include "counts.h"
#include "files.h"

/*
 * Where a program runs. One context can interrupt another on the same CPU, so each has its own
 * state. Two samples never interrupt each other.
 */
enum context {
	CONTEXT_SAMPLE,
	CONTEXT_TASK,	   /* after a system call, or at a uprobe; another task may preempt it */
	CONTEXT_SCHEDULER, /* with interrupts off */
	CONTEXT_SWEEP,
	CONTEXT_TRACEPOINT, /* anywhere, even inside itself */
	CONTEXTS,
};

struct event_config {
	uint64_t hit_period; /* of a tracepoint */
	uint32_t least_latency;
	bool user_only;
	bool kernel_only;
	bool patched_ip;
	bool has_data_source;
	bool estimates;
	bool ibs;
	bool may_throttle;
	uint8_t op; /* these two: what the event says of all its samples */
	uint8_t level;
	bool memory;
	uint8_t second_event; /* an event that is given this one's samples too, or 0 */
	uint8_t state;	      /* STATE_RUNNING for the timer of `wall` */
};

/* Fixed before the load, so that the verifier drops what a run does not use. */
struct sampler_config {
	bool memory; /* these two: of any event */
	bool shares_samples;
	bool callers;
	bool user_stacks;
	bool kernel_stacks;
	bool cpus;
	bool objects;
	bool estimates;
	bool waits;
	uint8_t wait_event;
	bool may_read_user; /* false on kernels that it can lock up */
	uint8_t grain;
	uint8_t op; /* --op, or OP_UNKNOWN */
	uint32_t levels;
	uint32_t event_count;
	struct memory_sizes sizes;
	uint32_t tick_ns;
	uint32_t own_pid;
	uint32_t kernel_depth_limit;
	uint32_t row_cache_mask;
	uint32_t stack_copy_limit;
	struct event_config events[MAX_EVENTS];
};

/* Read at every sample, and written seldom, by user space. */
struct sampler_control {
	uint32_t drains;	/* modulo GENERATIONS, the one being filled */
	uint32_t files_version; /* changes with any file's state */
	uint32_t count_capacity[GENERATIONS];
	uint32_t path_capacity[GENERATIONS];
	struct file_status vdso[2]; /* of 64-bit processes, and of 32-bit ones */
} __attribute__((aligned(MOST_LINE_BYTES)));

/* Written only when something is new. */
struct sampler_fill {
	uint32_t counts[GENERATIONS];
	uint32_t paths[GENERATIONS];
	uint32_t drain_requested[GENERATIONS];
	uint64_t files_seen;
} __attribute__((aligned(MOST_LINE_BYTES)));

struct row_cache_entry {
	uint64_t frame_xor_row; /* so that a torn entry matches no frame */
	uint64_t row;
};
