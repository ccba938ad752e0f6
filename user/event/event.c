#include "event/event.h"

#include "base/text.h"
#include "event/codes/power_events.h"
#include "event/generic.h"
#include "event/terms.h"
#include "sys/cpus.h"
#include "sys/spe.h"

struct event *event_create(const struct machine *machine, const struct pmu *pmu)
{
	struct event *event = g_new0(struct event, 1);

	event->machine = machine;
	event->pmu = pmu;
	event->attr.size = sizeof(event->attr);
	event->scale = 1;
	if (pmu) {
		event->attr.type = pmu->type;
		event->cpus = pmu->cpus ? g_array_ref(pmu->cpus) : NULL;
		event->per_cpu_only = pmu->is_uncore || event_is_ibs(event);
	}
	return event;
}

void event_destroy(struct event *event)
{
	if (!event)
		return;
	event_destroy(event->leader);
	g_clear_pointer(&event->cpus, g_array_unref);
	g_free(event->unsupported);
	g_free(event->meaning);
	g_free(event->unit);
	g_free(event->name);
	g_free(event);
}

GPtrArray *events_create(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)event_destroy);
}

bool event_runs_on(const struct event *event, int cpu)
{
	return !event->cpus || cpus_contain(event->cpus, cpu);
}

bool event_is_core(const struct event *event)
{
	uint32_t type = event->attr.type;

	if (event->pmu)
		return event->pmu->is_core;
	return type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE || type == PERF_TYPE_RAW;
}

bool event_is_ibs(const struct event *event)
{
	return event->pmu && g_str_has_prefix(event->pmu->name, "ibs_");
}

bool event_is_spe(const struct event *event)
{
	return event->pmu && g_str_has_prefix(event->pmu->name, SPE_EVENT);
}

bool event_is_marked(const struct event *event)
{
	return event->machine->vendor == VENDOR_POWER && event_is_core(event) &&
	       event->attr.type >= PERF_TYPE_RAW && power_is_marked(event->attr.config);
}

bool event_is_software(const struct event *event, enum perf_sw_ids id)
{
	return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == id;
}

bool event_is_tracepoint(const struct event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT;
}

bool event_is_clock(const struct event *event)
{
	return event_is_software(event, PERF_COUNT_SW_CPU_CLOCK) ||
	       event_is_software(event, PERF_COUNT_SW_TASK_CLOCK);
}

bool event_is_fault(const struct event *event)
{
	return event->attr.type == PERF_TYPE_BREAKPOINT ||
	       event_is_software(event, PERF_COUNT_SW_PAGE_FAULTS) ||
	       event_is_software(event, PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
	       event_is_software(event, PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

bool event_is_generic(const struct event *event, uint32_t type, uint32_t config)
{
	return !event->unsupported && event->attr.type == type &&
	       (event->attr.config & PERF_HW_EVENT_MASK) == config;
}

bool event_is_alias(const struct event *event, const char *alias)
{
	if (!event->pmu || event->attr.type != event->pmu->type ||
	    !pmu_has_event(event->pmu, alias))
		return false;

	g_autoptr(event) named = event_create(event->machine, event->pmu);

	/* Above its event code and unit mask, x86 has only modifiers. */
	uint64_t mask = vendor_is_x86(event->machine->vendor) ? UINT16_MAX : UINT64_MAX;

	return terms_apply(named, alias, NULL) &&
	       !((named->attr.config ^ event->attr.config) & mask);
}

bool event_native_code(const struct event *event, uint64_t *config)
{
	if (event_is_core(event) && event->attr.type >= PERF_TYPE_RAW) {
		*config = event->attr.config;
		return true;
	}

	g_autoptr(GPtrArray) aliases = event->pmu ? pmu_names(event->pmu, "events") : NULL;
	struct perf_event_attr generic;

	for (guint i = 0; aliases && i < aliases->len; i++) {
		if (!generic_find(aliases->pdata[i], &generic) ||
		    !event_is_generic(event, generic.type, generic.config))
			continue;

		g_autoptr(event) native = event_create(event->machine, event->pmu);

		if (terms_apply(native, aliases->pdata[i], NULL)) {
			*config = native->attr.config;
			return true;
		}
	}
	return false;
}

static void describe_rate(const struct event *event, GString *text)
{
	const struct perf_event_attr *attr = &event->attr;

	if (event->waits)
		g_string_append(text, "every wait");
	else if (event->counted_only)
		g_string_append(text, "counted");
	else if (attr->freq)
		g_string_append_printf(text, "%s Hz", COUNT_TEXT(attr->sample_freq));
	else if (event_is_clock(event))
		g_string_append_printf(text, "every %s ns", COUNT_TEXT(attr->sample_period));
	else if (attr->sample_period == 1)
		g_string_append(text, "every one");
	else
		g_string_append_printf(text, "1 in %s", COUNT_TEXT(attr->sample_period));
}

char *event_describe(const struct event *event)
{
	GString *text = g_string_new(NULL);
	unsigned int precise = event->attr.precise_ip;

	describe_rate(event, text);
	if (event_is_alias(event, "mem-loads") && !event_is_marked(event))
		g_string_append_printf(text, ", latency over %u cycles",
				       (uint16_t)event->attr.config1);
	else if (event->least_latency)
		g_string_append_printf(text, ", latency from %u cycles", event->least_latency);
	if (event_is_ibs(event))
		g_string_append(text, " (IBS, exact IP)");
	else if (event_is_spe(event))
		g_string_append(text, " (SPE, exact IP)");
	else if (event_is_marked(event))
		g_string_append(text, " (marked instructions, exact IP)");
	else if (precise)
		g_string_append_printf(text, " (PEBS, %s, precise level %u)",
				       precise > 1 ? "exact IP" : "IP of the next instruction",
				       precise);
	else if (event->source == SOURCE_COUNTERS && !event->counted_only)
		g_string_append(text, " (not precise: the IP skids)");
	return g_string_free(text, false);
}
