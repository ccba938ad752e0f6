#include "input/perfdata/events.h"

static bool is_software(const struct perf_event_attr *attr, uint64_t first, uint64_t last)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config >= first && attr->config <= last;
}

enum source recorded_source(const struct recording *recording, const struct recorded_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const char *pmu = g_hash_table_lookup(recording->pmu_names, GUINT_TO_POINTER(attr->type));
	bool faults =
		is_software(attr, PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_PAGE_FAULTS) ||
		is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MIN, PERF_COUNT_SW_PAGE_FAULTS_MAJ);

	if (faults && attr->sample_type & PERF_SAMPLE_ADDR)
		return SOURCE_FAULTS;
	if (!(attr->sample_type & PERF_SAMPLE_DATA_SRC) || attr->type < PERF_TYPE_RAW ||
	    attr->type == PERF_TYPE_BREAKPOINT)
		return SOURCE_NONE;
	if (g_strcmp0(pmu, "ibs_op") == 0 || (attr->type >= PERF_TYPE_MAX && !attr->precise_ip))
		return SOURCE_IBS;
	return attr->precise_ip ? SOURCE_PEBS : SOURCE_NONE;
}

static char *name_of(const struct recorded_event *event)
{
	const char *name = event->name;

	if (!name)
		return g_strdup_printf("event %u:0x%llx", event->attr.type, event->attr.config);
	if (g_str_has_prefix(name, "cpu_") && strchr(name, '/'))
		return g_strconcat("cpu", strchr(name, '/'), NULL);
	return g_strdup(name);
}

static char *describe(const struct perf_event_attr *attr, enum source source)
{
	const char *how = "";

	if (source == SOURCE_PEBS)
		how = attr->precise_ip >= 2 ? " (PEBS, exact IP)" : " (PEBS)";
	else if (source == SOURCE_IBS)
		how = " (IBS)";
	return g_strdup_printf(attr->freq ? "%llu Hz%s" : "one in %llu%s", attr->sample_period,
			       how);
}

int recorded_event_add(const struct recording *recording, const struct recorded_event *event,
		       struct profile *profile)
{
	const struct perf_event_attr *attr = &event->attr;
	enum source source = recorded_source(recording, event);
	g_autofree char *name = name_of(event);
	g_autofree char *detail = describe(attr, source);
	bool is_clock = is_software(attr, PERF_COUNT_SW_CPU_CLOCK, PERF_COUNT_SW_TASK_CLOCK);

	return profile_add_event(profile,
				 &(struct profile_event){
					 .name = name,
					 .detail = detail,
					 .unit = is_clock ? "nanoseconds" : "count",
					 .skids = attr->type != PERF_TYPE_SOFTWARE &&
						  source != SOURCE_IBS && attr->precise_ip < 2,
					 .source = source,
				 });
}
