#include "event/advice.h"

#include "event/arm_events.h"
#include "event/codes/power_events.h"
#include "event/generic.h"

#define INTEL_LAST_LEVEL_MISSES 0x412e
#define INTEL_LOAD_LATENCY 0x01cd
#define AMD_CYCLES 0x76
#define AMD_RETIRED_OPS 0xc1
#define ZEN3_DRAM_FILLS "DATA_CACHE_FILLS_FROM_SYSTEM:MEM_IO_LCL:MEM_IO_RMT"
#define ZEN4_DRAM_FILLS "DATA_CACHE_FILLS_FROM_SYSTEM:DRAM_IO_NEAR:DRAM_IO_FAR"

/* Each substitute counts what the text says. The first that this CPU has is offered. */
static const struct {
	const char *name;
	struct {
		const char *name;
		const char *counts;
	} choices[3];
} substitutes[] = {
	{ "mem-loads", { { "PAPI_LD_INS", "all loads" }, { "L1-dcache-loads", "all loads" } } },
	{ "mem-stores",
	  { { "PAPI_SR_INS", "all stores, with no address" },
	    { "L1-dcache-stores", "all stores, with no address" } } },
	{ "L1-dcache-stores", { { "PAPI_SR_INS", "all stores" } } },
	{ "L1-dcache-store-misses",
	  { { "PAPI_L1_STM", "the requests for ownership that stores send to L2" },
	    { "L1-dcache-load-misses", "all lines that enter L1, for stores too" } } },
	{ "L1-dcache-prefetch-misses",
	  { { "L1-dcache-load-misses", "all lines that enter L1, for prefetches too" } } },
	{ "L1-icache-loads", { { "L1-icache-load-misses", "only the fetches that miss" } } },
	{ "LLC-loads", { { "PAPI_L2_DCM", "the data requests that missed L2" } } },
	{ "LLC-load-misses",
	  { { "PAPI_L3_LDM", "the retired loads that missed L3" },
	    { "DEMAND_" ZEN3_DRAM_FILLS, "demand fills from DRAM" },
	    { "DEMAND_" ZEN4_DRAM_FILLS, "demand fills from DRAM" } } },
	{ "PAPI_L3_TCM",
	  { { "ANY_" ZEN3_DRAM_FILLS, "the fills of L1 from DRAM" },
	    { "ANY_" ZEN4_DRAM_FILLS, "the fills of L1 from DRAM" } } },
	{ "dTLB-store-misses", { { "PAPI_TLB_DM", "the misses of loads and stores together" } } },
	{ "stalled-cycles-frontend",
	  { { "IDQ_UOPS_NOT_DELIVERED:CYCLES_0_UOPS_DELIV_CORE",
	      "cycles in which the front end delivered nothing" } } },
	{ "stalled-cycles-backend",
	  { { "CYCLE_ACTIVITY:STALLS_TOTAL", "cycles in which nothing was executed" } } },
	{ "ref-cycles", { { "cycles", "cycles at the actual rate" } } },
	{ "cycles", { { "task-clock", "the time on a CPU" } } },
};

static bool has_raw_code(const struct event *event, uint64_t code)
{
	return event->attr.type == PERF_TYPE_RAW && event->attr.config == code;
}

static const char *power_caveat(int family, const struct event *event)
{
	uint64_t config;

	if (event_is_generic(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES) ||
	    event_is_generic(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES))
		return "on POWER it counts loads at L1, not at the last level";
	if (event_is_generic(event, PERF_TYPE_HW_CACHE, CACHE_CONFIG(LL, READ, ACCESS)))
		return family == 8 ? "on POWER8 it counts only the loads that hit L3, and "
				     "prefetches too beside a PM_DATA_ALL_FROM event"
				   : "on POWER it counts only the demand loads that hit L3";
	if (!event_native_code(event, &config))
		return NULL;
	switch (power_prefetches(family, config)) {
	case POWER_DEMAND_ONLY:
		return "demand loads only, without prefetches";
	case POWER_WITH_PREFETCHES:
		return "demand loads and prefetches together";
	case POWER_AS_OTHERS_ASK:
		return "demand loads, and prefetches too beside a PM_DATA_ALL_FROM event; add "
		       "0x400000 to the code to keep them out";
	default:
		return NULL;
	}
}

const char *advice_caveat(const struct catalog *catalog, const struct event *event)
{
	const struct arm_event *arm = catalog->model_was_named ? NULL : arm_event_of(event);

	if (arm)
		return arm->caveat;
	if (catalog_vendor(catalog) == VENDOR_POWER)
		return power_caveat(catalog_power_family(catalog), event);

	bool intel = catalog_vendor(catalog) == VENDOR_INTEL;
	bool misses = event_is_generic(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES);

	if (intel && (misses || has_raw_code(event, INTEL_LAST_LEVEL_MISSES)))
		return "on Intel it leaves out L2 prefetches, so it does not measure memory "
		       "traffic; for that, count the memory controller's events";
	if (misses && catalog_vendor(catalog) == VENDOR_AMD)
		return "on AMD it counts misses of L2, not of the last level";
	if (intel && event_is_generic(event, PERF_TYPE_HW_CACHE, CACHE_CONFIG(L1D, READ, MISS)))
		return "on Intel it counts the lines that enter L1, also for stores and prefetches";
	return NULL;
}

/* The spelling to offer, if the name works here. */
static char *try_substitute(struct catalog *catalog, const char *name)
{
	g_autoptr(GPtrArray) events = events_create();

	if (!name || !catalog_try_name(catalog, name, events))
		return NULL;

	struct event *event = events->pdata[0];

	event->attr.exclude_kernel = true; /* so that the trial needs no privilege */
	if (!event_try(event, NULL))
		return NULL;
	return g_strdup(event->meaning && !event->part_of_sum ? event->meaning : name);
}

char *advice_nearest(struct catalog *catalog, const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(substitutes); i++) {
		if (!g_str_equal(substitutes[i].name, name))
			continue;
		for (size_t j = 0; j < G_N_ELEMENTS(substitutes[i].choices); j++) {
			g_autofree char *found =
				try_substitute(catalog, substitutes[i].choices[j].name);

			if (found)
				return g_strdup_printf("; the nearest event is %s, which counts %s",
						       found, substitutes[i].choices[j].counts);
		}
	}
	return NULL;
}

void advice_extend(struct catalog *catalog, const struct event *event, GError **error)
{
	int code = errno;
	struct perf_event_attr attr;

	if (!error || !*error || !event->pmu || (code != ENOENT && code != EINVAL))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(substitutes); i++) {
		if (!generic_find(substitutes[i].name, &attr) ||
		    !event_is_generic(event, attr.type, attr.config))
			continue;

		g_autofree char *nearest = advice_nearest(catalog, substitutes[i].name);
		g_autofree char *message = (*error)->message;

		(*error)->message = g_strconcat(message, nearest, NULL);
	}
	errno = code;
}

bool advice_is_load_latency(const struct catalog *catalog, const struct event *event)
{
	return event_is_alias(event, "mem-loads") ||
	       (catalog_vendor(catalog) == VENDOR_INTEL && has_raw_code(event, INTEL_LOAD_LATENCY));
}

char *advice_against_counting(struct catalog *catalog, const struct event *event)
{
	if (event_is_ibs(event))
		return g_strdup("IBS takes samples and keeps no count; use 'hotmap mem', or count "
				"cycles or instructions");
	if (event_is_spe(event))
		return g_strdup("SPE takes samples and keeps no count; use 'hotmap mem', or count "
				"L1-dcache-loads");
	if (event_is_marked(event) && power_marks_accesses(event->attr.config))
		return g_strdup("it counts only the few accesses that the CPU marks at random; "
				"sample it with 'hotmap mem', or count L1-dcache-loads");
	if (!advice_is_load_latency(catalog, event))
		return NULL;

	g_autofree char *nearest = advice_nearest(catalog, "mem-loads");

	return g_strconcat("it is a latency-sampling event that follows only some loads, and would "
			   "count 0; sample it with 'hotmap mem'",
			   nearest, NULL);
}

const struct pmu *advice_ibs_for(const struct event *event, bool *counts_ops)
{
	*counts_ops = has_raw_code(event, AMD_RETIRED_OPS);
	if (!event->attr.precise_ip ||
	    !(*counts_ops || has_raw_code(event, AMD_CYCLES) ||
	      event_is_generic(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES)))
		return NULL;
	return machine_pmu(event->machine, "ibs_op");
}
