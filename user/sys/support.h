/* Why a machine lacks something, and the cure. Refusals, notes and `doctor` say the same. */
#pragma once

#include "sys/machine.h"

/* Constant phrases, with no capital and no full stop. The cause is NULL if nothing is lacking. */
struct obstacle {
	const char *cause;
	const char *cure;
};

struct obstacle obstacle_to_counters(const struct machine *machine);
/* For a PMU that counts and never interrupts, as POWER's does in older QEMUs. It makes a trial. */
struct obstacle obstacle_to_interrupts(const struct machine *machine);
/* PEBS, IBS, SPE or POWER's marked events, as far as memory sampling needs them. */
struct obstacle obstacle_to_memory_sampling(const struct machine *machine);
/* Intel's LBR, and AMD's LBRv2 or BRS. */
struct obstacle obstacle_to_branches(const struct machine *machine);
/* The only event that has branch records on Zen 3. */
#define BRS_EVENT "branch-brs"
/* What records a trace that `report` can decode. */
#define PT_COMMAND "perf record -e intel_pt//u -- COMMAND"
/* For events that follow a task of ours or, if whole_cpu, everything on a CPU. */
struct obstacle obstacle_to_events(const struct machine *machine, bool whole_cpu, bool kernel_mode);

/* Whether the absence of HITM from IBS samples proves anything. */
bool ibs_reports_hitm(const struct machine *machine, const struct pmu *ibs);

/* The timer source must decode the sampled instruction. */
static inline bool has_timer_source(const struct machine *machine)
{
	return machine->vendor != VENDOR_POWER;
}
