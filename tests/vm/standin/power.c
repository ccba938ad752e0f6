// SPDX-License-Identifier: MIT OR GPL-2.0
/* POWER's raw codes, and which of them its driver lets run together. */
#include "standin.h"

#define COUNTER_OF(config) ((config) >> 16 & 0xf)
#define WITH_PREFETCHES 0x200000
#define QUALIFIED 0x400000

#define RELOADS(name, level)                                                                       \
	{                                                                                          \
		name, 0, RELOAD_ROWS, PERF_MEM_S(LVL, level)                                       \
	}

static const struct {
	u64 code;
	struct event_kind kind;
} reloads[] = {
	{ 0x1c042, RELOADS("from-l2", L2) },	     { 0x4c042, RELOADS("from-l3", L3) },
	{ 0x2c048, RELOADS("from-lmem", LOC_RAM) },  { 0x3c04a, RELOADS("from-rmem", REM_RAM1) },
	{ 0x4c04c, RELOADS("from-dmem", REM_RAM2) },
};

const struct event_kind *power_find_reloads(u64 config)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(reloads); i++)
		if (reloads[i].code == (config & ~(WITH_PREFETCHES | QUALIFIED)))
			return &reloads[i].kind;
	return NULL;
}

/* The kernel chooses the code of a generic event, and the stand-in gives those no constraints. */
static u64 raw_code(const struct perf_event *event)
{
	return pmu_of(event)->model->family == POWER && event->attr.type == PERF_TYPE_RAW
		       ? event->attr.config
		       : 0;
}

static bool decides_prefetches(const struct perf_event *event)
{
	return raw_code(event) && (!pmu_of(event)->model->is_power8 || raw_code(event) & QUALIFIED);
}

bool power_events_conflict(const struct perf_event *one, const struct perf_event *other)
{
	u64 code = raw_code(one), other_code = raw_code(other);

	return (COUNTER_OF(code) && COUNTER_OF(code) == COUNTER_OF(other_code)) ||
	       (decides_prefetches(one) && decides_prefetches(other) &&
		(code ^ other_code) & WITH_PREFETCHES);
}

/* One bit of MMCR1, which any event may set, decides for all the counters. */
static bool counts_prefetches(void)
{
	const struct cpu_events *cpu = this_cpu_ptr(&cpu_events);
	int slot;

	for (slot = 0; slot < ARRAY_SIZE(cpu->slots); slot++)
		if (cpu->slots[slot] && decides_prefetches(cpu->slots[slot]) &&
		    raw_code(cpu->slots[slot]) & WITH_PREFETCHES)
			return true;
	return false;
}

bool power_counts_reload(const struct event_kind *kind, const struct standin_row *row)
{
	bool is_other_cores = row->data_src & PERF_MEM_S(REMOTE, REMOTE) &&
			      row->data_src & (PERF_MEM_S(LVL, L2) | PERF_MEM_S(LVL, L3));

	return row->data_src & kind->level && !is_other_cores &&
	       (row->data_src & PERF_MEM_OP_LOAD ||
		(row->data_src & PERF_MEM_OP_PFETCH && counts_prefetches()));
}
