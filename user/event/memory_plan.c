/* The sources of `mem`: which events each one takes, and which is the best here. */
#include "event/arm_events.h"
#include "event/codes/intel_access.h"
#include "event/codes/power_events.h"
#include "event/generic.h"
#include "event/planner.h"
#include "profile/names.h"
#include "sys/spe.h"
#include "sys/support.h"

/* Demand fills of the L1 data cache from local or remote DRAM. Zen has no LLC-load-misses. */
#define AMD_DRAM_FILLS 0x4843

static const char *const titles[SOURCE_COUNT] = {
	[SOURCE_PEBS] = "PEBS",
	[SOURCE_IBS] = "IBS",
	[SOURCE_SPE] = "SPE",
	[SOURCE_MARKED] = "marked events",
};

/* The kernel names each Atom core and E-core something-mont, unless the CPU is hybrid. */
static bool is_on_small_core(const struct event *event)
{
	g_autofree char *core = event->pmu ? pmu_lookup(event->pmu, "caps", "pmu_name", "") : NULL;

	return event->attr.type != PERF_TYPE_RAW || (core && strstr(core, "mont"));
}

static void classify_x86_event(struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const struct machine *machine = event->machine;
	bool loads = event_is_alias(event, "mem-loads");
	bool stores = event_is_alias(event, "mem-stores");
	bool raw = attr->type >= PERF_TYPE_RAW;
	struct access_rule rule = {};

	if (raw && machine->vendor == VENDOR_INTEL)
		rule = intel_access_rule(event->name, attr->config, is_on_small_core(event));
	event->source = attr->precise_ip || loads || stores ? SOURCE_PEBS : SOURCE_COUNTERS;
	if (event_is_generic(event, PERF_TYPE_HW_CACHE, CACHE_CONFIG(L1D, READ, MISS)))
		event->level = LEVEL_L1_MISS;
	else if (event_is_generic(event, PERF_TYPE_HW_CACHE, CACHE_CONFIG(LL, READ, MISS)) ||
		 (raw && machine->vendor == VENDOR_AMD && attr->config == AMD_DRAM_FILLS &&
		  machine->family >= AMD_FIRST_ZEN_FAMILY))
		event->level = LEVEL_L3_MISS;
	else
		event->level = rule.level;
	event->op = stores ? OP_STORE : loads || event->level ? OP_LOAD : rule.op;
}

static void classify_core_event(struct event *event)
{
	const struct machine *machine = event->machine;
	const struct arm_event *arm = arm_event_of(event);
	struct access_rule rule = arm ? arm->rule : (struct access_rule){};
	uint64_t config;

	if (vendor_is_x86(machine->vendor)) {
		classify_x86_event(event);
		return;
	}
	if (machine->vendor == VENDOR_POWER && event_native_code(event, &config))
		rule = power_access_rule(machine->family, config);
	event->source = event_is_marked(event) ? SOURCE_MARKED : SOURCE_COUNTERS;
	event->op = rule.op;
	event->level = rule.level;
}

bool memory_plan_classify(struct event *event)
{
	if (event->pmu && g_str_equal(event->pmu->name, "ibs_op")) {
		event->source = SOURCE_IBS;
		/* Linux 6.1 gives no data source at all for an op that is no memory access. */
		event->op = OP_NONE;
		return true;
	}
	if (event_is_core(event))
		classify_core_event(event);
	else if (event_is_spe(event))
		event->source = SOURCE_SPE;
	else if (event_is_clock(event))
		event->source = SOURCE_TIMER;
	else if (event_is_fault(event))
		event->source = SOURCE_FAULTS;
	return event->source != SOURCE_NONE;
}

/* Appends the events of the text, under the name that tables will show. */
static bool collect(struct planner *planner, const char *text, const char *name, GPtrArray *events,
		    GError **error)
{
	guint first = events->len;

	if (!catalog_parse(planner->catalog, text, events, error))
		return false;
	for (guint i = first; i < events->len; i++) {
		struct event *event = events->pdata[i];

		g_free(event->name);
		event->name = g_strdup(name);
		memory_plan_classify(event);
	}
	return true;
}

static bool sample(struct planner *planner, const char *text, const char *name, GError **error)
{
	g_autoptr(GPtrArray) events = events_create();

	return collect(planner, text, name, events, error) && planner_adopt(planner, events, error);
}

/* The one that this kind of CPU has, if it has any. */
static enum source measured_source(const struct machine *machine)
{
	if (!vendor_is_x86(machine->vendor))
		return machine->vendor == VENDOR_ARM ? SOURCE_SPE : SOURCE_MARKED;
	return machine_pmu(machine, "ibs_op") ? SOURCE_IBS : SOURCE_PEBS;
}

static bool suits_architecture(const struct machine *machine, enum source source)
{
	return source == SOURCE_PEBS || source == SOURCE_IBS ? vendor_is_x86(machine->vendor)
							     : source == measured_source(machine);
}

static bool refuse_source(struct planner *planner, enum source source, GError **error)
{
	struct obstacle obstacle = obstacle_to_memory_sampling(planner->machine);

	if (!obstacle.cause || !suits_architecture(planner->machine, source))
		return error_failed(error,
				    "this CPU has no %s; leave out --source to use what it has",
				    titles[source]);
	return error_failed(error, "there %s no %s here: %s; %s, or leave out --source",
			    source == SOURCE_MARKED ? "are" : "is", titles[source], obstacle.cause,
			    obstacle.cure);
}

static bool collect_pebs(struct planner *planner, const char *alias, GPtrArray *events,
			 GError **error)
{
	const GPtrArray *pmus = planner->machine->core_pmus;

	for (guint i = 0; i < pmus->len; i++) {
		const struct pmu *pmu = pmus->pdata[i];
		/* Level 2 is exact already, and level 3 needs a counter that loads cannot use. */
		g_autofree char *text = g_strdup_printf("%s/%s/pp", pmu->name, alias);

		if (pmu_has_event(pmu, alias) && !collect(planner, text, alias, events, error))
			return false;
	}
	return true;
}

static bool has_alias(const struct machine *machine, const char *alias)
{
	for (guint i = 0; i < machine->core_pmus->len; i++)
		if (pmu_has_event(machine->core_pmus->pdata[i], alias))
			return true;
	return false;
}

static void note_missing_cores(struct planner *planner, const char *alias)
{
	const GPtrArray *pmus = planner->machine->core_pmus;

	for (guint i = 0; i < pmus->len; i++)
		if (!pmu_has_event(pmus->pdata[i], alias))
			planner_note(planner, "The cores of %s have no %s event, and are left out.",
				     ((struct pmu *)pmus->pdata[i])->name, alias);
}

static bool plan_pebs(struct planner *planner, GError **error)
{
	g_autoptr(GPtrArray) events = events_create();
	enum op op = planner->request->op;
	bool has_stores = has_alias(planner->machine, "mem-stores");

	if (!has_alias(planner->machine, "mem-loads"))
		return refuse_source(planner, SOURCE_PEBS, error);
	if (op == OP_STORE && !has_stores)
		return error_failed(error, "this CPU has no mem-stores event and samples loads "
					   "only; use --op load, or --source timer");
	if ((op != OP_STORE && !collect_pebs(planner, "mem-loads", events, error)) ||
	    (op != OP_LOAD && !collect_pebs(planner, "mem-stores", events, error)) ||
	    !planner_adopt(planner, events, error))
		return false;
	if (op != OP_STORE)
		note_missing_cores(planner, "mem-loads");
	if (op != OP_LOAD && has_stores)
		note_missing_cores(planner, "mem-stores");
	else if (op != OP_LOAD)
		planner_note(planner,
			     "This CPU has no mem-stores event, so it samples loads only.");
	return true;
}

static bool plan_ibs(struct planner *planner, GError **error)
{
	const struct pmu *ibs = machine_pmu(planner->machine, "ibs_op");

	if (!ibs)
		return refuse_source(planner, SOURCE_IBS, error);

	/* Counting ops instead of cycles makes shares of samples shares of accesses. */
	g_autofree char *counts_ops = pmu_lookup(ibs, "format", "cnt_ctl", "");

	return sample(planner, counts_ops ? "ibs_op/cnt_ctl=1/" : "ibs_op//", "ibs_op", error);
}

/* Jitter keeps the period out of step with loops. */
static bool plan_spe(struct planner *planner, GError **error)
{
	return sample(planner, SPE_EVENT "/jitter=1/", SPE_EVENT, error);
}

static bool plan_marked(struct planner *planner, GError **error)
{
	g_autoptr(GPtrArray) events = events_create();
	enum op op = planner->request->op;

	if ((op != OP_STORE && !collect(planner, "mem-loads", "mem-loads", events, error)) ||
	    (op != OP_LOAD && !collect(planner, "mem-stores", "mem-stores", events, error)) ||
	    !planner_adopt(planner, events, error))
		return false;
	if (!op)
		planner_note(planner, "Loads and stores take turns on one counter; --op gives "
				      "either of them all the time.");
	return true;
}

/* A total that only serves a miss rate; without it there is just no rate. */
static void count_if_possible(struct planner *planner, const char *name)
{
	g_autoptr(GPtrArray) events = events_create();

	if (!collect(planner, name, name, events, NULL))
		return;
	for (guint i = 0; i < events->len; i++)
		((struct event *)events->pdata[i])->counted_only = true;
	planner_adopt(planner, events, NULL);
}

static bool sample_last_level(struct planner *planner)
{
	const struct machine *machine = planner->machine;
	g_autofree char *fills = g_strdup_printf("r%x", AMD_DRAM_FILLS);

	return sample(planner, "LLC-load-misses", "LLC-load-misses", NULL) ||
	       (machine->vendor == VENDOR_AMD && machine->family >= AMD_FIRST_ZEN_FAMILY &&
		sample(planner, fills, "demand-fills-from-DRAM", NULL));
}

static bool plan_generic_counters(struct planner *planner, GError **error)
{
	g_autoptr(GError) l1_error = NULL;
	bool l1 = sample(planner, "L1-dcache-load-misses", "L1-dcache-load-misses", &l1_error);
	bool last_level = sample_last_level(planner);

	if (!l1 && !last_level) {
		g_propagate_error(error, g_steal_pointer(&l1_error));
		return false;
	}
	if (!l1 || !last_level)
		planner_note(planner, "This PMU has no event for %s misses, so they are left out.",
			     l1 ? "last-level" : "L1");
	if (l1)
		count_if_possible(planner, "L1-dcache-loads");
	if (last_level)
		count_if_possible(planner, "LLC-loads");
	return true;
}

/* They are in no group, as two of them need the same counter. */
static bool plan_power_counters(struct planner *planner, GError **error)
{
	g_autoptr(GPtrArray) events = events_create();
	const char *name;
	uint64_t config;

	for (int i = 0; (name = power_reload_event(planner->machine->family, i, &config)); i++) {
		g_autofree char *text = g_strdup_printf("r%lx", config);

		if (!collect(planner, text, name, events, error))
			return false;
	}
	if (!planner_adopt(planner, events, error))
		return false;
	planner_note(
		planner,
		"The PM_DATA_FROM events count demand loads that missed L1, without prefetches. "
		"They take turns on the counters, so compare their counts, not their samples.");
	return true;
}

/* For each level, the first that the PMU lists. With --op load, only those of reads. */
static bool plan_arm_counters(struct planner *planner, GError **error)
{
	static const struct {
		int level;
		const char *misses, *accesses;
		bool of_reads;
	} choices[] = {
		{ 1, "l1d_cache_refill", "l1d_cache" },
		{ 1, "l1d_cache_lmiss_rd", NULL, true },
		{ 2, "l2d_cache_refill", "l2d_cache" },
		{ 2, "l2d_cache_lmiss_rd", NULL, true },
		{ 3, "ll_cache_miss_rd", "ll_cache_rd", true },
		{ 3, "l3d_cache_refill", "l3d_cache" },
	};
	struct obstacle obstacle = obstacle_to_counters(planner->machine);
	int taken = 0;

	if (obstacle.cause)
		return error_failed(error, "%s; %s, or use --source timer", obstacle.cause,
				    obstacle.cure);
	for (size_t i = 0; i < G_N_ELEMENTS(choices); i++) {
		if (choices[i].level == taken || (planner->request->op && !choices[i].of_reads) ||
		    !has_alias(planner->machine, choices[i].misses))
			continue;
		if (!sample(planner, choices[i].misses, choices[i].misses, error))
			return false;
		note_missing_cores(planner, choices[i].misses);
		if (choices[i].accesses && has_alias(planner->machine, choices[i].accesses))
			count_if_possible(planner, choices[i].accesses);
		taken = choices[i].level;
	}
	if (!taken)
		return error_failed(error, "this PMU counts no cache refills%s; use --source timer",
				    planner->request->op ? " of loads alone" : "");
	planner_note(planner, "A refill says that a line was missing, not where it came from. "
			      "Stores and, on many cores, prefetches cause refills too, and the "
			      "firmware decides which cache is the last level.");
	return true;
}

static const char *or_the_timer(const struct machine *machine)
{
	return has_timer_source(machine) ? ", or use --source timer" : "";
}

static bool plan_counters(struct planner *planner, GError **error)
{
	const struct machine *machine = planner->machine;

	if (planner->request->op == OP_STORE)
		return error_usage(error, "%s; leave out --op store%s",
				   machine->vendor == VENDOR_ARM
					   ? "the refill counters cannot follow stores alone"
					   : "the miss counters follow loads only",
				   or_the_timer(machine));
	if (machine->vendor == VENDOR_ARM)
		return plan_arm_counters(planner, error);
	if (machine->vendor == VENDOR_POWER && machine->family >= 8)
		return plan_power_counters(planner, error);
	return plan_generic_counters(planner, error);
}

static bool plan_timer(struct planner *planner, GError **error)
{
	return sample(planner, "cpu-clock", "cpu-clock", error);
}

static bool plan_faults(struct planner *planner, GError **error)
{
	if (planner->request->op)
		return error_usage(error,
				   "page faults do not tell loads from stores; leave out --op%s",
				   or_the_timer(planner->machine));
	return sample(planner, "page-faults", "page-faults", error);
}

static bool plan_source(struct planner *planner, enum source source, GError **error)
{
	static bool (*const plans[SOURCE_COUNT])(struct planner *, GError **) = {
		[SOURCE_PEBS] = plan_pebs,	   [SOURCE_IBS] = plan_ibs,
		[SOURCE_SPE] = plan_spe,	   [SOURCE_MARKED] = plan_marked,
		[SOURCE_COUNTERS] = plan_counters, [SOURCE_TIMER] = plan_timer,
		[SOURCE_FAULTS] = plan_faults,
	};
	const struct machine *machine = planner->machine;

	if (source_is_measured(source) &&
	    (!suits_architecture(machine, source) || obstacle_to_memory_sampling(machine).cause))
		return refuse_source(planner, source, error);
	return plans[source](planner, error);
}

/* Without measured levels. `why` says what stands in their way, and the cure. */
static bool plan_fallback(struct planner *planner, bool pmu_samples, const char *why,
			  GError **error)
{
	bool counters = pmu_samples && plan_counters(planner, NULL);
	const char *source = counters ? "counters together with the timer" : "timer";
	bool planned;

	if (has_timer_source(planner->machine)) {
		planned = plan_timer(planner, error);
	} else {
		source = counters ? "counters" : "page faults";
		planned = counters || plan_faults(planner, error);
	}
	if (!planned)
		return false;
	g_ptr_array_insert(planner->plan->notes, 0,
			   g_strdup_printf("Source: %s, as %s.", source, why));
	return true;
}

static bool plan_best(struct planner *planner, GError **error)
{
	struct obstacle silence = obstacle_to_interrupts(planner->machine);
	struct obstacle obstacle =
		silence.cause ? silence : obstacle_to_memory_sampling(planner->machine);
	enum source source = measured_source(planner->machine);
	g_autoptr(GError) refusal = NULL;
	g_autofree char *why = NULL;

	if (obstacle.cause) {
		why = g_strdup_printf("%s. For measured levels (%s), %s", obstacle.cause,
				      source == SOURCE_PEBS ? "PEBS or IBS" : titles[source],
				      obstacle.cure);
	} else if (plan_source(planner, source, &refusal)) {
		g_ptr_array_insert(planner->plan->notes, 0,
				   g_strdup_printf("Source: %s, the best one here; levels and "
						   "latencies are measured by the CPU.",
						   titles[source]));
		return true;
	} else {
		why = g_strdup_printf("%s failed: %s", titles[source], refusal->message);
	}
	return plan_fallback(planner, !silence.cause && planner->machine->core_pmus->len, why,
			     error);
}

bool memory_plan_choose(struct planner *planner, GError **error)
{
	enum source source = planner->request->source;

	return source ? plan_source(planner, source, error) : plan_best(planner, error);
}

void memory_plan_conclude(struct planner *planner)
{
	struct sampling_plan *plan = planner->plan;
	bool has_latency = false;

	for (guint i = 0; i < plan->events->len; i++) {
		struct event *event = plan->events->pdata[i];
		bool loads = event_is_alias(event, "mem-loads") ||
			     (event->source == SOURCE_MARKED && event->op != OP_STORE);

		/* BPF leaves the other mode out, and counts how much time that is. */
		if (event->source == SOURCE_TIMER)
			event->attr.exclude_user = event->attr.exclude_kernel = false;
		has_latency |= loads || event->source == SOURCE_IBS || event->source == SOURCE_SPE;
		plan->reports_hitm |= loads || event->level == LEVEL_HITM ||
				      (event->source == SOURCE_IBS &&
				       ibs_reports_hitm(event->machine, event->pmu));
		if (event->source == SOURCE_FAULTS && event->attr.type == PERF_TYPE_SOFTWARE)
			planner_note(planner,
				     "Page faults give real addresses but no cache levels: "
				     "they show where memory is first touched.");
	}
	if (planner->request->least_latency && !has_latency)
		planner_note(planner,
			     "--ldlat has no effect: these events measure no load latency.");
}
