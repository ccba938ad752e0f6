/* What a catalog holds. lookup.c finds names in it. */
#include "event/catalog.h"

#include <stdlib.h>

#include "base/nearest.h"
#include "event/arm_events.h"
#include "event/generic.h"
#include "event/papi.h"

/* The kernel knows newer CPUs than libpfm4 does, and names the family whose events they have. */
static const struct {
	const char *pmu_name;
	const char *models[4];
} families[] = {
	{ "nehalem", { "nhm", "nhm_ex" } },
	{ "westmere", { "wsm", "wsm_dp" } },
	{ "sandybridge", { "snb", "snb_ep" } },
	{ "ivybridge", { "ivb", "ivb_ep" } },
	{ "haswell", { "hsw", "hsw_ep" } },
	{ "broadwell", { "bdw", "bdw_ep" } },
	{ "skylake", { "skl", "skx", "clx" } },
	{ "icelake", { "icl", "icx" } },
	{ "sapphire_rapids", { "spr" } },
	{ "POWER8", { "power8" } },
	{ "POWER9", { "power9" } },
	{ "POWER10", { "power10" } },
	{ "Power11", { "power10" } },
};

static const struct {
	const char *name;
	const char *description;
} sysfs_events[] = {
	{ "mem-loads", "Some of the loads, picked at random, with address, level and latency" },
	{ "mem-stores", "Stores, with their address" },
	{ "mem_access", "Some of the loads and stores, picked at random, with address and level" },
	{ "mem-loads-aux", "Leads the group of mem-loads; hotmap adds it itself" },
	{ "cas_count_read", "Cache lines that the memory controller read" },
	{ "cas_count_write", "Cache lines that the memory controller wrote" },
	{ "data_reads", "Data that the memory controller read" },
	{ "data_writes", "Data that the memory controller wrote" },
	{ "tsc", "Ticks of the time-stamp counter" },
};

static bool refuse_model(const char *name, GError **error)
{
	g_autoptr(GPtrArray) models = libpfm_models();

	g_ptr_array_add(models, NULL);

	g_autofree char *known = g_strjoinv(", ", (char **)models->pdata);

	return error_usage(error,
			   "libpfm4 has no model '%s'; give one of %s; or for a newer CPU, its "
			   "vendor's list with --event-list",
			   name, known);
}

struct catalog *catalog_create(const struct machine *machine, const char *model,
			       const char *event_list, GError **error)
{
	g_autoptr(catalog) catalog = g_new0(struct catalog, 1);

	catalog->machine = machine;
	catalog->model_was_named = catalog->model_was_sought = model;
	if (model && !(catalog->model = libpfm_find_model(model))) {
		refuse_model(model, error);
		return NULL;
	}
	if (event_list && !(catalog->listed = vendor_list_read(
				    event_list, vendor_is_x86(catalog_vendor(catalog)), error)))
		return NULL;
	return g_steal_pointer(&catalog);
}

void catalog_destroy(struct catalog *catalog)
{
	g_clear_pointer(&catalog->listed, g_ptr_array_unref);
	g_clear_pointer(&catalog->model_events, g_ptr_array_unref);
	g_free(catalog);
}

/* libpfm4 asks the CPU that we run on, so its answer says nothing of any other machine. */
static const char *first_present(const struct machine *machine, const char *const *models)
{
	for (; machine == machine_host() && *models; models++)
		if (libpfm_model_is_present(*models))
			return *models;
	return NULL;
}

static const char *detect_model(const struct machine *machine)
{
	const struct pmu *pmu = machine->core_pmus->len ? machine->core_pmus->pdata[0] : NULL;
	g_autofree char *pmu_name = pmu ? pmu_lookup(pmu, "caps", "pmu_name", "") : NULL;
	g_autoptr(GPtrArray) models = libpfm_models();

	for (size_t i = 0; i < G_N_ELEMENTS(families); i++)
		if (!g_strcmp0(pmu_name, families[i].pmu_name))
			return first_present(machine, families[i].models)
				       ?: libpfm_find_model(families[i].models[0]);
	g_ptr_array_add(models, NULL);
	return first_present(machine, (const char **)models->pdata);
}

const char *catalog_model(struct catalog *catalog)
{
	if (!catalog->model_was_sought)
		catalog->model = detect_model(catalog->machine);
	catalog->model_was_sought = true;
	return catalog->model;
}

const GPtrArray *catalog_model_events(struct catalog *catalog)
{
	if (!catalog->model_events)
		catalog->model_events = catalog_model(catalog) ? libpfm_events(catalog->model)
							       : vendor_events_create();
	return catalog->model_events;
}

enum vendor catalog_vendor(const struct catalog *catalog)
{
	if (!catalog->model_was_named)
		return catalog->machine->vendor;
	if (g_str_has_prefix(catalog->model, "arm"))
		return VENDOR_ARM;
	if (g_str_has_prefix(catalog->model, "power"))
		return VENDOR_POWER;
	return g_str_has_prefix(catalog->model, "amd") ? VENDOR_AMD : VENDOR_INTEL;
}

int catalog_power_family(const struct catalog *catalog)
{
	if (catalog_vendor(catalog) != VENDOR_POWER)
		return 0;

	int family = catalog->model_was_named ? strtol(catalog->model + strlen("power"), NULL, 10)
					      : catalog->machine->family;

	return family >= 8 ? family : 0;
}

struct visit {
	catalog_visitor *visit;
	void *context;
};

static void visit_generic(const char *name, const char *description, void *data)
{
	const struct visit *visit = data;

	visit->visit(&(struct catalog_entry){ name, "generic", description }, visit->context);
}

static const char *describe_alias(const struct machine *machine, const struct pmu *pmu,
				  const char *alias)
{
	if (machine->vendor == VENDOR_ARM)
		return pmu->is_core ? arm_event_describe(alias) : "";
	for (size_t i = 0; i < G_N_ELEMENTS(sysfs_events); i++)
		if (g_str_equal(alias, sysfs_events[i].name))
			return sysfs_events[i].description;
	return "";
}

static void visit_pmu(const struct machine *machine, const struct pmu *pmu,
		      const struct visit *visit)
{
	g_autoptr(GPtrArray) aliases = pmu_names(pmu, "events");
	struct perf_event_attr generic;

	if (g_str_equal(pmu->name, "ibs_op"))
		visit->visit(&(struct catalog_entry){ "ibs_op/cnt_ctl=1/", pmu->name,
						      "Any micro-op; loads and stores come with "
						      "address, level and latency" },
			     visit->context);
	if (pmu == machine_spe(machine))
		visit->visit(&(struct catalog_entry){ "arm_spe/jitter=1/", pmu->name,
						      "Loads and stores, with address, level and "
						      "latency; only for mem" },
			     visit->context);
	for (guint i = 0; i < aliases->len; i++) {
		const char *alias = aliases->pdata[i];
		g_autofree char *name = g_strdup_printf("%s/%s/", pmu->name, alias);

		if (!pmu->is_core || !generic_find(alias, &generic))
			visit->visit(&(struct catalog_entry){ name, pmu->name,
							      describe_alias(machine, pmu, alias) },
				     visit->context);
	}
}

static void visit_vendor(const GPtrArray *events, const char *origin, const struct visit *visit)
{
	for (guint i = 0; events && i < events->len; i++) {
		const struct vendor_event *event = events->pdata[i];

		visit->visit(
			&(struct catalog_entry){ event->name, origin, event->description, event },
			visit->context);
	}
}

void catalog_visit(struct catalog *catalog, catalog_visitor *visitor, void *context)
{
	struct visit visit = { visitor, context };
	const GPtrArray *pmus = catalog->machine->pmus;

	generic_visit(visit_generic, &visit);
	for (guint i = 0; i < pmus->len; i++)
		visit_pmu(catalog->machine, pmus->pdata[i], &visit);
	for (const struct papi_preset *preset = papi_presets; preset->name; preset++)
		visitor(&(struct catalog_entry){ preset->name, "PAPI", preset->description },
			context);
	visit_vendor(catalog->listed, "list", &visit);
	visit_vendor(catalog_model_events(catalog), catalog_model(catalog), &visit);
}

/* An event of a PMU works without that PMU's name too, and is typed so more often. */
static void add_name(const struct catalog_entry *entry, void *names)
{
	const char *slash = strchr(entry->name, '/');
	g_autofree char *name = slash && !strchr(slash, '=')
					? g_strndup(slash + 1, strcspn(slash + 1, "/"))
					: g_strdup(entry->name);

	if (!slash || !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
		g_ptr_array_add(names, g_steal_pointer(&name));
}

char *catalog_hint(struct catalog *catalog, const char *wrong)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	catalog_visit(catalog, add_name, names);
	return nearest_hint(wrong, names);
}
