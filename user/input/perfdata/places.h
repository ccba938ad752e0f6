/* Where a recorded sample was: its task, its stack, its branches and its data object. */
#pragma once

#include "input/perfdata/processes.h"
#include "input/perfdata/sample.h"

#define RECENT_PLACE_BITS 12

/* What an address of a call chain led to, while the processes had that version. */
struct recent_place {
	uint64_t address;
	uint64_t version;
	uint32_t pid;
	uint16_t mode;
	bool is_return;
	const struct location *location;
};

struct places {
	struct profile *profile;
	struct binaries *binaries;
	struct processes *processes;
	const struct detail *detail;
	struct recent_place recent[1 << RECENT_PLACE_BITS];
};

#define CUT_AT_UNKNOWN_MARKER "unknown-context-marker"
#define CUT_WITHOUT_USER_CHAIN "deferred-chain-missing"
#define CUT_BY_LBR "lbr-calls-missing"

const struct task *places_task(const struct places *places, uint32_t pid, uint32_t tid,
			       uint64_t cgroup);
/* Sets the key's CPU and node, if they will be shown. */
void places_set_cpu(const struct places *places, const struct recording *recording, uint32_t cpu,
		    struct sample_key *key);

/*
 * Sets the key's stack, and whether it is cut. A copied stack is unwound as a live one would be.
 * Returns one of the reasons above, or NULL.
 */
const char *places_find_stack(struct places *places, const struct recorded_sample *sample,
			      struct sample_key *key);
/* Adds its branch records to the profile, unless they are a call stack or will not be shown. */
void places_add_branches(struct places *places, const struct recorded_sample *sample,
			 const struct task *task, uint32_t event);
/* Sets the key's address, its object, nameless as mem/naming.h describes, and the offset in it. */
void places_set_address(const struct places *places, const struct recorded_sample *sample,
			struct sample_key *key);
/* Puts the sample's latency in the values, and in the histogram of the key's op and level. */
void places_count_latency(const struct places *places, const struct recorded_sample *sample,
			  const struct sample_key *key, struct sample_values *values);
