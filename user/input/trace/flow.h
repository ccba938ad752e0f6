/* Follows each thread's calls and returns, and counts its instructions and calls by whole stack. */
#pragma once

#include "profile/profile.h"

/* Past this size of the profile, stacks that are new to it lose their callers. */
#define FLOW_MOST_PROFILE_BYTES (1024UL << 20)

/* What is known of an address that holds code. */
struct traced_code {
	const struct location *location;
	uint64_t function; /* the address at which that starts; 0 if it is not known */
	bool starts_process;
};

enum step_kind {
	STEP_PLAIN,
	STEP_CALL,
	STEP_RETURN,
	STEP_JUMP, /* direct, whether or not it is conditional */
	STEP_INDIRECT_JUMP,
	STEP_SYSTEM_CALL,
};

/* An instruction that ran. */
struct step {
	uint64_t address;
	uint8_t length;
	enum step_kind kind;
	struct traced_code code;
};

struct flow;

/* It adds the events "instructions" and "calls" to the profile, unless that has too many. */
struct flow *flow_create(struct profile *profile);
/* Adds the counts that it still holds. */
void flow_finish(struct flow *flow);

/* Says whose the next steps are. `key` has the task, and perhaps the CPU. */
void flow_enter(struct flow *flow, uint32_t tid, const struct sample_key *key);
void flow_step(struct flow *flow, const struct step *step);
/* The kernel took over before the instruction at the address. */
void flow_interrupt(struct flow *flow, uint64_t address);
/* Some of the thread's steps are missing, so its callers are no longer known. */
void flow_lose_track(struct flow *flow);

/* After either of these, flow_enter must come before the next step. */
void flow_fork(struct flow *flow, uint32_t tid, uint32_t parent_tid, bool is_thread);
void flow_exit(struct flow *flow, uint32_t tid);
