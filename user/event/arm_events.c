#include "event/arm_events.h"

#include "event/generic.h"

#define OF_ALL "on arm64 it counts loads and stores, also speculative ones"
#define REFILLS                                                                                    \
	"on arm64 it counts the lines that enter the cache, for stores too, and on some cores "    \
	"for prefetches"
#define SHARED_REFILLS                                                                             \
	"on arm64 it counts the lines that enter the cache, also for stores and code, and on "     \
	"many cores for prefetches"
#define LAST_LEVEL                                                                                 \
	"on arm64 the last level is the system's cache or the cluster's, as the firmware sets "    \
	"it, and prefetches may count"

static const struct arm_event events[] = {
	{ "l1d_cache", 0x04, "Accesses to the L1 data cache", OF_ALL },
	{ "l1d_cache_refill",
	  0x03,
	  "Refills of the L1 data cache",
	  REFILLS,
	  { .level = LEVEL_L1_MISS } },
	{ "l1d_cache_lmiss_rd",
	  0x39,
	  "Reads that missed the L1 data cache and had to wait",
	  NULL,
	  { OP_LOAD, LEVEL_L1_MISS } },
	{ "l2d_cache", 0x16, "Accesses to L2" },
	{ "l2d_cache_refill", 0x17, "Refills of L2", SHARED_REFILLS },
	{ "l2d_cache_lmiss_rd", 0x4009, "Reads that missed L2 and had to wait", NULL, { OP_LOAD } },
	{ "l3d_cache", 0x2b, "This core's accesses to the cluster's L3" },
	{ "l3d_cache_refill",
	  0x2a,
	  "Refills of the cluster's L3, for this core",
	  SHARED_REFILLS,
	  { .level = LEVEL_L3_MISS } },
	{ "l3d_cache_lmiss_rd",
	  0x400b,
	  "Reads that missed the cluster's L3 and had to wait",
	  NULL,
	  { OP_LOAD, LEVEL_L3_MISS } },
	{ "ll_cache_rd", 0x36, "Reads that reached the last-level cache" },
	{ "ll_cache_miss_rd",
	  0x37,
	  "Reads that missed the last-level cache",
	  LAST_LEVEL,
	  { OP_LOAD, LEVEL_L3_MISS } },
	{ "remote_access", 0x31, "Accesses that another socket served" },
	{ "mem_access", 0x13, "Accesses to data memory, at any level", OF_ALL },
	{ "l1i_cache", 0x14, "Accesses to the L1 instruction cache" },
	{ "l1i_cache_refill", 0x01, "Refills of the L1 instruction cache" },
	{ "l1d_tlb", 0x25, "Accesses to the L1 data TLB" },
	{ "l1d_tlb_refill", 0x05, "Refills of the L1 data TLB" },
	{ "l1i_tlb", 0x26, "Accesses to the L1 instruction TLB" },
	{ "l1i_tlb_refill", 0x02, "Refills of the L1 instruction TLB" },
	{ "dtlb_walk", 0x34, "Data accesses that walked the page tables" },
	{ "itlb_walk", 0x35, "Instruction fetches that walked the page tables" },
	{ "cpu_cycles", 0x11, "Core cycles" },
	{ "bus_cycles", 0x1d, "Cycles of the bus clock" },
	{ "inst_retired", 0x08, "Retired instructions" },
	{ "br_retired", 0x21, "Retired branches" },
	{ "br_mis_pred_retired", 0x22, "Retired branches that were mispredicted" },
	{ "stall_frontend", 0x23, "Cycles in which the front end had nothing to issue" },
	{ "stall_backend", 0x24, "Cycles in which the back end could take nothing" },
};

static const struct {
	const char *generic;
	const char *alias;
} natives[] = {
	{ "cycles", "cpu_cycles" },
	{ "instructions", "inst_retired" },
	{ "branches", "br_retired" },
	{ "branch-misses", "br_mis_pred_retired" },
	{ "bus-cycles", "bus_cycles" },
	{ "stalled-cycles-frontend", "stall_frontend" },
	{ "stalled-cycles-backend", "stall_backend" },
	{ "cache-references", "l1d_cache" },
	{ "cache-misses", "l1d_cache_refill" },
	{ "L1-dcache-loads", "l1d_cache" },
	{ "L1-dcache-load-misses", "l1d_cache_refill" },
	{ "L1-icache-loads", "l1i_cache" },
	{ "L1-icache-load-misses", "l1i_cache_refill" },
	{ "LLC-loads", "ll_cache_rd" },
	{ "LLC-load-misses", "ll_cache_miss_rd" },
	{ "dTLB-loads", "l1d_tlb" },
	{ "dTLB-load-misses", "l1d_tlb_refill" },
	{ "iTLB-loads", "l1i_tlb" },
	{ "iTLB-load-misses", "l1i_tlb_refill" },
};

static const struct arm_event *find(const char *alias)
{
	for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
		if (g_str_equal(events[i].alias, alias))
			return &events[i];
	return NULL;
}

static bool is_on_arm_core(const struct event *event)
{
	return event->machine->vendor == VENDOR_ARM && event->pmu && event->pmu->is_core;
}

const struct arm_event *arm_event_of(const struct event *event)
{
	if (!is_on_arm_core(event) || event->attr.type < PERF_TYPE_RAW)
		return NULL;
	for (size_t i = 0; i < G_N_ELEMENTS(events); i++)
		if (events[i].code == event->attr.config &&
		    pmu_has_event(event->pmu, events[i].alias))
			return &events[i];
	return NULL;
}

const char *arm_event_describe(const char *alias)
{
	return find(alias) ? find(alias)->description : "";
}

void arm_event_make_native(struct event *event)
{
	struct perf_event_attr generic;

	for (size_t i = 0; is_on_arm_core(event) && i < G_N_ELEMENTS(natives); i++) {
		if (!generic_find(natives[i].generic, &generic) ||
		    !event_is_generic(event, generic.type, generic.config) ||
		    !pmu_has_event(event->pmu, natives[i].alias))
			continue;
		event->attr.type = event->pmu->type;
		event->attr.config = find(natives[i].alias)->code;
	}
}
