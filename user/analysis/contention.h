/* Finds the cache lines that threads fight over, and says whether they share the data in them. */
#pragma once

#include "profile/profile.h"

enum sharing {
	SHARING_UNKNOWN,
	SHARING_FALSE, /* the threads use different offsets */
	SHARING_TRUE,
	SHARING_BOTH,
	SHARING_COUNT,
};

/* "cannot tell", "false sharing" and so on. */
extern const char *const sharing_names[SHARING_COUNT];

/* In samples. */
struct access_counts {
	uint64_t samples;
	uint64_t hitm;	    /* from the timer: those during which another CPU wrote the line */
	uint64_t same_byte; /* of the latter, those in which it wrote the sampled byte */
	uint64_t reads;
	uint64_t writes; /* stores, and locked loads */
	uint64_t weight;
	uint64_t latency_cycles;
};

/* What one thread did at one offset, from one instruction. */
struct line_access {
	uint32_t offset; /* in the line; 0 if the profile kept only lines */
	const struct task *task;
	const struct location *location; /* or NULL, like the next two */
	const struct data_object *object;
	const char *field;
	struct access_counts counts;
};

struct contended_line {
	uint64_t address;
	struct access_counts counts;
	uint32_t thread_count;
	bool is_estimate; /* the timer saw other CPUs write it, and hardware reported nothing */
	bool by_peers; /* its HITM are loads that another core served, and another thread wrote it
			*/
	enum sharing sharing;
	const char *reason; /* a phrase that explains the verdict */
	GArray *accesses;   /* struct line_access, by offset, thread and code */
};

/*
 * The lines with HITM, most first. If the source reports no HITM, it is the lines that one thread
 * wrote and another used, most samples first, and each is SHARING_UNKNOWN. The array owns its
 * struct contended_line, which point into the profile.
 */
GPtrArray *contention_find(const struct profile *profile);
/* Its name in sharing_names, after "likely" if it is an estimate. */
const char *contended_line_verdict(const struct contended_line *line);
