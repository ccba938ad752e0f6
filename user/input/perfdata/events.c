#include "input/perfdata/events.h"

#include "event/codes/intel_access.h"
#include "event/codes/power_events.h"
#include "event/generic.h"
#include "profile/names.h"
#include "sys/spe.h"

static bool is_software(const struct perf_event_attr *attr, uint64_t first, uint64_t last)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config >= first && attr->config <= last;
}

static bool is_of_power(const struct recording *recording)
{
	return recording->arch && recording->arch == arch_of_uname("ppc64le");
}

/* The drivers of these take any precise level, and heed none. */
static bool ignores_precision(const struct recording *recording)
{
	return is_of_power(recording) || recording->arch == arch_of_uname("aarch64");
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
	if (is_of_power(recording))
		return attr->type == PERF_TYPE_RAW && power_is_marked(attr->config) ? SOURCE_MARKED
										    : SOURCE_NONE;
	/* The counters of an arm64 core take any precise level, and give no data source. */
	if (pmu && g_str_has_prefix(pmu, "armv"))
		return SOURCE_NONE;
	if (pmu && g_str_has_prefix(pmu, SPE_EVENT))
		return SOURCE_SPE;
	if (g_strcmp0(pmu, "ibs_op") == 0 || (attr->type >= PERF_TYPE_MAX && !attr->precise_ip))
		return SOURCE_IBS;
	if (!attr->precise_ip)
		return SOURCE_NONE;
	/* AMD's kernel driver hands precise events to IBS. */
	return g_str_has_prefix(recording->cpu_id ?: "", "AuthenticAMD") ? SOURCE_IBS : SOURCE_PEBS;
}

/* The CPUs of family 6 that have only Atom cores or E-cores, from Silvermont on. */
static bool has_only_small_cores(const char *cpu_id)
{
	static const uint8_t models[] = { 0x37, 0x4a, 0x4c, 0x4d, 0x5a, 0x5c, 0x5f, 0x7a,
					  0x86, 0x96, 0x9c, 0xaf, 0xb6, 0xbe, 0xdd };
	static const char family[] = "GenuineIntel,6,";

	return g_str_has_prefix(cpu_id, family) &&
	       memchr(models, (uint8_t)strtoul(cpu_id + strlen(family), NULL, 10), sizeof(models));
}

struct access_rule recorded_access_rule(const struct recording *recording,
					const struct recorded_event *event)
{
	enum source source = recorded_source(recording, event);
	const char *cpu_id = recording->cpu_id ?: "GenuineIntel";

	if (source == SOURCE_IBS || source == SOURCE_SPE)
		return (struct access_rule){ .ibs = source == SOURCE_IBS };
	if (is_of_power(recording))
		return power_access_rule(0, event->attr.config);
	if (!g_str_has_prefix(cpu_id, "GenuineIntel"))
		return (struct access_rule){};
	return intel_access_rule(event->name, event->attr.config,
				 event->attr.type != PERF_TYPE_RAW || has_only_small_cores(cpu_id));
}

static char *name_of(const struct recorded_event *event)
{
	const char *name = event->name;

	if (!name)
		return generic_name(&event->attr)
			       ?: g_strdup_printf("event %u:0x%llx", event->attr.type,
						  event->attr.config);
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
	else if (source == SOURCE_SPE)
		how = " (SPE)";
	else if (source == SOURCE_MARKED)
		how = " (marked instructions, exact IP)";
	if (!attr->sample_period)
		return g_strdup("counted at its group leader's samples");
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

	return profile_add_event(
		profile, &(struct profile_event){
				 .name = name,
				 .detail = detail,
				 .unit = is_clock ? "nanoseconds" : "count",
				 .skids = attr->type != PERF_TYPE_SOFTWARE &&
					  (source == SOURCE_PEBS || !source_is_measured(source)) &&
					  (attr->precise_ip < 2 || ignores_precision(recording)),
				 .source = source,
			 });
}
