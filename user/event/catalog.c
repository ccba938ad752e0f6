#include "event/catalog.h"

#include "event/generic.h"
#include "event/nearest.h"
#include "event/terms.h"

struct catalog *catalog_create(const struct machine *machine, const char *model,
			       const char *event_list, GError **error)
{
	struct catalog *catalog = g_new0(struct catalog, 1);

	catalog->machine = machine;
	return catalog;
}

void catalog_destroy(struct catalog *catalog)
{
	g_free(catalog);
}

/* One event for each kind of core. Without a PMU there is still one, which will not open. */
static void add_core_events(const struct machine *machine, const struct perf_event_attr *code,
			    GPtrArray *events)
{
	const GPtrArray *pmus = machine->core_pmus;

	for (guint i = 0; i < MAX(pmus->len, 1); i++) {
		const struct pmu *pmu = pmus->len ? pmus->pdata[i] : NULL;
		struct event *event = event_create(machine, pmu);

		event->attr.type = pmu && code->type == PERF_TYPE_RAW ? pmu->type : code->type;
		event->attr.config = code->config;
		if (pmus->len > 1 && code->type != PERF_TYPE_RAW)
			event->attr.config |= (uint64_t)pmu->type << PERF_PMU_TYPE_SHIFT;
		g_ptr_array_add(events, event);
	}
}

static void add_name(const char *name, const char *description, void *names)
{
	g_ptr_array_add(names, g_strdup(name));
}

bool catalog_find_name(struct catalog *catalog, const char *name, GPtrArray *events, GError **error)
{
	const struct machine *machine = catalog->machine;
	struct perf_event_attr code = { .type = PERF_TYPE_RAW };
	guint first = events->len;

	if (generic_find(name, &code) || terms_parse_raw_code(name, (uint64_t *)&code.config)) {
		if (code.type != PERF_TYPE_SOFTWARE) {
			add_core_events(machine, &code, events);
			return true;
		}

		struct event *event = event_create(machine, NULL);

		event->attr.type = code.type;
		event->attr.config = code.config;
		g_ptr_array_add(events, event);
		return true;
	}
	for (guint i = 0; i < machine->pmus->len; i++) {
		const struct pmu *pmu = machine->pmus->pdata[i];

		if (pmu_has_event(pmu, name) &&
		    !catalog_find_terms(catalog, pmu->name, name, events, error))
			return false;
	}
	if (events->len > first)
		return true;

	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	generic_visit(add_name, names);

	g_autofree char *hint = nearest_hint(name, names);

	return error_usage(error, "there is no such event; %s", hint);
}

bool catalog_find_terms(struct catalog *catalog, const char *pmu_name, const char *terms,
			GPtrArray *events, GError **error)
{
	const struct pmu *pmu = machine_pmu(catalog->machine, pmu_name);

	if (!pmu)
		return error_failed(error, "there is no PMU '%s' here; 'hotmap doctor' says why",
				    pmu_name);

	struct event *event = event_create(catalog->machine, pmu);

	g_ptr_array_add(events, event);
	return terms_apply(event, terms, error);
}
