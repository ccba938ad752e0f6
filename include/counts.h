/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The tables that samples are summed in. There are two generations of each: BPF fills one while
 * user space empties the other.
 */
#pragma once

#include "level.h"
#include "objects.h"
#include "thread_state.h"

#define MAX_EVENTS 32
#define COMM_BYTES 16
#define GENERATIONS 2

/* What a sample lost for want of room. Each step includes those before it. */
enum degradation {
	DEGRADED_NOT,
	DEGRADED_TO_PAGE,
	DEGRADED_NO_ADDRESS,
	DEGRADED_NO_STACK,
	DEGRADED_NO_PROCESS,
	DEGRADED_COUNT,
};

struct count_key {
	uint64_t leaf;	      /* a frame, or 0 */
	uint64_t user_path;   /* the callers, as keys of the path table; 0 for none */
	uint64_t kernel_path; /* these come between the user path and the leaf */
	uint64_t cgroup;
	uint32_t pid;
	uint32_t tid;
	char comm[COMM_BYTES];
	uint16_t cpu_plus_one;
	uint8_t event;
	uint8_t stack_end; /* enum stack_end */
	uint8_t degraded;  /* enum degradation */
	uint8_t skidded;   /* the paths end at the interrupt, which came after the leaf */
	uint8_t state : 7; /* enum thread_state; a wait's `leaf` is its waker's key */
	uint8_t unfinished : 1;
	uint8_t length_class;
	/* Only memory samples have the rest, and keys are this long only in a run with them. */
	uint8_t op;
	uint8_t level;
	uint8_t grain;
	uint8_t rival;
	uint16_t flags;
	uint16_t memory_padding;
	uint64_t address;
	struct object_ref object;
};

#define STACK_KEY_BYTES offsetof(struct count_key, op)
_Static_assert(STACK_KEY_BYTES == 64, "a stack sample's key has no hidden padding");

struct count_sums {
	uint64_t samples;
	uint64_t weight;
	uint64_t latency_cycles;
	uint64_t latency_samples;
};

struct count_value {
	struct count_sums sums;
	char process[COMM_BYTES];
};

/*
 * A call path is a chain of links, cut from the root's end so that paths share their outer links.
 * A link's key is a hash of all frames from the root to its last.
 */
#define LINK_FRAMES 15

struct path_link {
	uint64_t caller;
	uint64_t frames[LINK_FRAMES]; /* outermost first; 0 ends them */
};

struct sample_totals {
	uint64_t taken;
	uint64_t filtered;
	uint64_t copied;	    /* sent to user space to be unwound */
	uint64_t in_guest;	    /* of a KVM guest */
	uint64_t short_of_branches; /* some of their branch records found no room */
};

/* One for each CPU and generation, so that no two CPUs write to one cache line. */
struct cpu_totals {
	struct sample_totals of[2]; /* stack samples, then memory samples */
	uint64_t reused_stack_ns;
} __attribute__((aligned(MOST_LINE_BYTES)));

/* Sums over the ticks in which the kernel stopped an event, at a sample of the target. */
struct throttling {
	uint64_t times;
	uint64_t samples; /* after the tick's first, from which running_ns counts */
	uint64_t running_ns;
	uint64_t stopped_ns;
};

/* Every sample that reached the program, in or out of the target. Never reset. */
struct event_seen {
	uint64_t weight;
	uint64_t samples;
	uint64_t taken;
	uint64_t target_weight; /* of the timer source: in the target, in either mode */
	struct throttling throttled;
	/* At the first sample of this tick: the time, or 0, and the value of `samples`. */
	uint64_t tick_began_ns;
	uint64_t tick_began_samples;
};

struct cpu_seen {
	struct event_seen events[MAX_EVENTS];
};

/* Loads and stores have a histogram for each level, CPU and generation. */
#define HISTOGRAMS (2 * LEVEL_COUNT)
#define HISTOGRAM_INDEX(cpu, generation, op, level)                                                \
	(((cpu)*GENERATIONS + (generation)) * HISTOGRAMS + ((op)-OP_LOAD) * LEVEL_COUNT + (level))

struct histogram {
	uint32_t counts[LATENCY_BUCKETS];
};

/* Samples for which no key had room are summed in an array, which cannot fill. */
/* A thread's state takes the place of the level there. */
#define OVERFLOW_SLOTS (OP_COUNT * LEVEL_COUNT * 2)
#define OVERFLOW_INDEX(event, generation, op, level, tlb_miss)                                     \
	(((event)*GENERATIONS + (generation)) * OVERFLOW_SLOTS +                                   \
	 ((op)*LEVEL_COUNT + (level)) * 2 + (tlb_miss))
