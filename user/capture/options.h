/* What a run asks of the BPF sampler. */
#pragma once

#include "event/plan.h"
#include "profile/detail.h"
#include "target/scope.h"

struct capture_options {
	struct scope *scope;
	const struct sampling_plan *plans[PROFILE_KINDS]; /* NULL for a kind that is not wanted */
	struct detail detail;
	bool user_stacks;
	bool kernel_stacks;
	bool native; /* no frames of runtimes */
	bool track_heap;
	bool wakers;
	enum op op;	 /* OP_UNKNOWN for all */
	uint32_t levels; /* a mask of 1 << enum level; 0 for all */
	uint64_t memory_bytes;
	bool one_window; /* its only profile is written after capture_destroy */
};
