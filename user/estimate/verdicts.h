/* What the probes found, by process, instruction and page. */
#pragma once

#include "base/cleanup.h"
#include "estimate/walk_times.h"

struct verdicts;

struct verdict {
	uint32_t cache;
	uint32_t dram;
};

struct verdicts *verdicts_create(const struct probe *probes, size_t count,
				 const struct probe_scale *scale);
void verdicts_destroy(struct verdicts *verdicts);
DEFINE_AUTOPTR(verdicts, verdicts_destroy)

/*
 * The probes that best stand for an access: those of its instruction on its page; else those of
 * any instruction on that page; else its instruction's on the page that is likeliest to be in the
 * same data, or another's if all of those are in other data. An address of 0 gets all of the
 * instruction's. Both counts are 0 if neither the page nor the instruction has any.
 */
struct verdict verdicts_find(const struct verdicts *verdicts, uint32_t pid, uint32_t instruction,
			     uint64_t address);
const struct walk_times *verdicts_walk_times(const struct verdicts *verdicts);
