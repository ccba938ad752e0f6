#include "count/metrics.h"

#include <math.h>

#include "base/quantity.h"

/* Each side is any event of that name, under whichever spelling. The first that fits is taken. */
static const struct rule {
	const char *name;
	const char *part;
	const char *whole;
	bool whole_lacks_part;
	bool is_ratio;
	enum vendor only_on; /* VENDOR_OTHER for all */
} rules[] = {
	{ "IPC", "instructions", "cycles", .is_ratio = true },
	{ "branch miss rate", "branch-misses", "branches" },
	{ "L1 miss rate", "L1-dcache-load-misses", "L1-dcache-loads" },
	{ "cache miss rate", "cache-misses", "cache-references" },
	{ "L2 miss rate", "l2d_cache_refill", "l2d_cache", .only_on = VENDOR_ARM },
	{ "L3 miss rate", "l3d_cache_refill", "l3d_cache", .only_on = VENDOR_ARM },
	{ "LLC miss rate", "LLC-load-misses", "LLC-loads", true, .only_on = VENDOR_POWER },
	{ "L1 store miss rate", "L1-dcache-store-misses", "L1-dcache-stores" },
	{ "L1 instruction miss rate", "L1-icache-load-misses", "L1-icache-loads" },
	{ "LLC miss rate", "LLC-load-misses", "LLC-loads" },
	{ "LLC store miss rate", "LLC-store-misses", "LLC-stores" },
	{ "dTLB miss rate", "dTLB-load-misses", "dTLB-loads" },
	{ "dTLB store miss rate", "dTLB-store-misses", "dTLB-stores" },
	{ "L1 miss rate", "PAPI_L1_DCM", "PAPI_L1_DCA" },
	{ "L2 miss rate", "PAPI_L2_DCM", "PAPI_L2_DCA" },
	{ "L2 miss rate", "PAPI_L2_TCM", "PAPI_L2_TCA" },
	{ "L1 miss rate", "MEM_LOAD_RETIRED:L1_MISS", "MEM_LOAD_RETIRED:L1_HIT", true },
	{ "L2 miss rate", "MEM_LOAD_RETIRED:L2_MISS", "MEM_LOAD_RETIRED:L2_HIT", true },
	{ "L3 miss rate", "MEM_LOAD_RETIRED:L3_MISS", "MEM_LOAD_RETIRED:L3_HIT", true },
	{ "L1 miss rate", "MEM_LOAD_UOPS_RETIRED:L1_MISS", "MEM_LOAD_UOPS_RETIRED:L1_HIT", true },
	{ "L2 miss rate", "MEM_LOAD_UOPS_RETIRED:L2_MISS", "MEM_LOAD_UOPS_RETIRED:L2_HIT", true },
	{ "L3 miss rate", "MEM_LOAD_UOPS_RETIRED:L3_MISS", "MEM_LOAD_UOPS_RETIRED:L3_HIT", true },
};

static bool counts_the_same(const struct event *one, const struct event *other)
{
	uint64_t config, other_config;

	if (one->attr.type == other->attr.type)
		return one->attr.config == other->attr.config &&
		       one->attr.config1 == other->attr.config1;
	return one->pmu == other->pmu && event_native_code(one, &config) &&
	       event_native_code(other, &other_config) && config == other_config;
}

static bool counter_is(const struct counters *counters, const struct counter *counter,
		       const GPtrArray *events)
{
	if (counter->problem || counter->count != events->len)
		return false;
	for (guint i = 0; i < events->len; i++)
		if (!counts_the_same(counter_event(counters, counter, i), events->pdata[i]))
			return false;
	return true;
}

static void apply_rule(const struct counters *counters, const struct rule *rule, GArray *metrics)
{
	g_autoptr(GPtrArray) part = events_create(), whole = events_create();

	if ((rule->only_on && rule->only_on != catalog_vendor(counters->catalog)) ||
	    !catalog_try_name(counters->catalog, rule->part, part) ||
	    !catalog_try_name(counters->catalog, rule->whole, whole))
		return;
	for (guint i = 0; i < counters->list->len; i++) {
		struct metric *metric = &g_array_index(metrics, struct metric, i);
		const struct counter *counter = counter_at(counters, i);

		if (!counter_is(counters, counter, part))
			continue;
		for (guint j = 0; !metric->name && j < counters->list->len; j++)
			if (g_str_equal(counter->scope, counter_at(counters, j)->scope) &&
			    counter_is(counters, counter_at(counters, j), whole))
				*metric =
					(struct metric){ g_strdup(rule->name),
							 counter_at(counters, j),
							 rule->whole_lacks_part, !rule->is_ratio };
	}
}

static void clear_metric(void *metric)
{
	g_free(((struct metric *)metric)->name);
}

GArray *metrics_find(const struct counters *counters)
{
	GArray *metrics = g_array_new(false, true, sizeof(struct metric));
	bool has_native_codes = false;

	g_array_set_clear_func(metrics, clear_metric);
	g_array_set_size(metrics, counters->list->len);
	for (guint i = 0; i < counters->list->len; i++) {
		const struct counter *counter = counter_at(counters, i);
		const struct event *event = counter_event(counters, counter, 0);

		if (counter->problem)
			continue;
		has_native_codes |= event_is_core(event) && event->attr.type >= PERF_TYPE_RAW;
		if (counter->unit)
			g_array_index(metrics, struct metric, i).name =
				event_is_clock(event) ? g_strdup("CPUs")
						      : g_strconcat(counter->unit, "/s", NULL);
	}
	/* Names with an underscore need libpfm4, which should not be started for nothing. */
	for (size_t i = 0; i < G_N_ELEMENTS(rules); i++)
		if (has_native_codes || !strchr(rules[i].part, '_'))
			apply_rule(counters, &rules[i], metrics);
	return metrics;
}

double metric_value(const struct metric *metric, const struct count_rows *counts,
		    const struct count_row *row, const struct counter *counter)
{
	struct count part = count_rows_value(counts, row, counter);

	if (!metric->name || !part.is_known)
		return NAN;
	if (!metric->whole)
		return part.value * (g_str_equal(counter->unit, "ns") ? 1 : NS_PER_SECOND) /
		       MAX(counts->duration_ns, 1);

	struct count whole = count_rows_value(counts, row, metric->whole);
	long double divisor = whole.value + (metric->whole_lacks_part ? part.value : 0);

	return whole.is_known && divisor > 0 ? (double)(part.value / divisor) : NAN;
}
