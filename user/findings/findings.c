#include "findings/findings.h"

#include "analysis/rows.h"
#include "analysis/summary.h"
#include "findings/inquiry.h"

#define LEAST_SAMPLES 100
/* A program with less of its time at data in DRAM is told that it does not wait for memory. */
#define WAITING_SHARE 0.1
/* From hardware, a finding's latencies must add up to about a twentieth of one CPU's time. */
#define LEAST_CYCLES_PER_NS 0.1

const char *const finding_kind_names[FINDING_KINDS] = {
	[FINDING_FALSE_SHARING] = "false-sharing",
	[FINDING_TRUE_SHARING] = "true-sharing",
	[FINDING_CONTENTION] = "contention",
	[FINDING_POINTER_CHAIN] = "pointer-chain",
	[FINDING_SCATTERED_POINTERS] = "scattered-pointers",
	[FINDING_RANDOM_ACCESS] = "random-access",
	[FINDING_PARTLY_USED_LINES] = "partly-used-lines",
	[FINDING_LARGE_STRIDE] = "large-stride",
	[FINDING_SMALL_PAGES] = "small-pages",
};

struct totals {
	struct sample_values all, memory, unknown, cached, contended;
};

static bool has_source(const struct profile *profile, bool (*is_wanted)(enum source))
{
	for (guint i = 0; i < profile->events->len; i++)
		if (is_wanted(profile_event(profile, i)->source))
			return true;
	return false;
}

static struct sample_values *class_of(struct totals *totals, const struct sample_key *key)
{
	if (key->rival || key->level == LEVEL_HITM || key->level == LEVEL_REMOTE_HITM)
		return &totals->contended;
	if (level_is_memory(key->level))
		return &totals->memory;
	return key->level == LEVEL_UNKNOWN || key->level == LEVEL_L3_MISS ? &totals->unknown
									  : &totals->cached;
}

static struct totals add_up(const struct inquiry *inquiry)
{
	struct totals totals = {};

	for (guint i = 0; i < inquiry->profile->samples->len; i++) {
		const struct sample *sample = profile_sample(inquiry->profile, i);

		if (!inquiry_counts(inquiry, &sample->key))
			continue;
		sample_values_add(&totals.all, &sample->values);
		if (sample->key.op != OP_NONE)
			sample_values_add(class_of(&totals, &sample->key), &sample->values);
	}
	return totals;
}

static void choose_measure(struct inquiry *inquiry, const struct sample_values *all)
{
	struct findings *findings = inquiry->findings;

	inquiry->by_latency = !findings->is_estimate && all->latency_cycles;
	inquiry->cost = inquiry_cost(inquiry, all->weight, all->latency_cycles);
	findings->measure = findings->is_estimate ? "time"
			    : inquiry->by_latency ? "latency"
						  : "accesses";
	/* A sample stands for as many accesses as its period. */
	if (inquiry->by_latency && all->weight)
		inquiry->least_cost = LEAST_CYCLES_PER_NS *
				      (double)summary_duration_ns(inquiry->profile) *
				      (double)all->samples / (double)all->weight;
}

static GHashTable *index_layouts(const struct profile *profile)
{
	GHashTable *layouts = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < profile->layouts->len; i++) {
		struct layout *layout = profile->layouts->pdata[i];

		for (uint32_t j = 0; layout->type && j < layout->member_count; j++)
			if (layout->members[j].field)
				g_hash_table_insert(layouts, (void *)layout->members[j].field,
						    layout);
	}
	return layouts;
}

static double share_of(const struct inquiry *inquiry, const struct sample_values *values)
{
	return inquiry_cost(inquiry, values->weight, values->latency_cycles) /
	       MAX(inquiry->cost, 1);
}

static char *summarize(const struct inquiry *inquiry, const struct totals *totals,
		       const char *largest)
{
	const char *measure = inquiry->findings->measure;
	double memory = share_of(inquiry, &totals->memory);
	double waits = memory + share_of(inquiry, &totals->contended);
	double unknown = share_of(inquiry, &totals->unknown);

	if (totals->all.samples < LEAST_SAMPLES)
		return g_strdup_printf("Under %d samples are too few to tell; sample for longer.",
				       LEAST_SAMPLES);
	if (waits >= WAITING_SHARE && waits * inquiry->cost > inquiry->least_cost)
		return g_strdup_printf("No single fault stands out, though %.0f%% of the %s is at "
				       "data in DRAM%s.%s%s",
				       100 * waits, measure,
				       waits - memory >= 0.005 ? " or in contended lines" : "",
				       largest ? " " : "", largest ?: "");
	if (unknown >= WAITING_SHARE)
		return g_strdup_printf("Cannot tell, as %.0f%% of the %s has no level.",
				       100 * unknown, measure);
	if (waits >= WAITING_SHARE)
		return g_strdup("This program does not wait for memory: too few of its loads go "
				"beyond the caches to cost it much time.");
	return g_strdup_printf("This program does not wait for memory: %.1f%% of the %s is at data "
			       "in DRAM.%s",
			       100 * memory, measure,
			       inquiry->findings->is_estimate &&
					       share_of(inquiry, &totals->cached) > 0.5
				       ? " Most is at cached data, where the timer cannot tell L1 "
					 "from the slower L2 and L3."
				       : "");
}

static void finding_clear(void *item)
{
	struct finding *finding = item;

	g_free(finding->title);
	g_free(finding->evidence);
	g_free(finding->remedy);
}

static int compare_findings(const void *one_item, const void *other_item)
{
	const struct finding *one = one_item, *other = other_item;

	if (one->share != other->share)
		return one->share < other->share ? 1 : -1;
	return one->kind != other->kind ? (int)one->kind - (int)other->kind
					: strcmp(one->title, other->title);
}

struct findings *findings_create(const struct profile *profile)
{
	bool is_measured = has_source(profile, source_is_measured);

	if (profile->kind != PROFILE_MEMORY || profile->only_levels ||
	    (!is_measured && !has_source(profile, source_is_estimate)))
		return NULL;

	struct findings *findings = g_new0(struct findings, 1);
	g_autoptr(GHashTable) layouts = index_layouts(profile);
	struct inquiry inquiry = { profile, findings, .layouts = layouts };
	g_autofree char *largest = NULL;

	findings->is_estimate = !is_measured;
	findings->list = g_array_new(false, false, sizeof(struct finding));
	g_array_set_clear_func(findings->list, finding_clear);

	struct totals totals = add_up(&inquiry);

	choose_measure(&inquiry, &totals.all);
	if (totals.all.samples >= LEAST_SAMPLES && inquiry.cost > 0) {
		sharing_search(&inquiry);
		largest = dram_search(&inquiry);
	}
	g_array_sort(findings->list, compare_findings);
	g_array_set_size(findings->list, MIN(findings->list->len, MAX_FINDINGS));
	if (!findings->list->len)
		findings->summary = summarize(&inquiry, &totals, largest);
	return findings;
}

void findings_destroy(struct findings *findings)
{
	if (!findings)
		return;
	g_array_unref(findings->list);
	g_free(findings->summary);
	g_free(findings);
}
