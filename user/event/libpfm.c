#include <perfmon/pfmlib_perf_event.h>
#include <stdlib.h>

#include "event/vendor.h"

#define LOAD_LATENCY 0xcd
#define NEHALEM_LOAD_LATENCY 0x100b
#define FIRST_RETIRED_ACCESS 0xd0
#define LAST_RETIRED_ACCESS 0xd4

static void *initialize(void *unused)
{
	static const char option[] = "LIBPFM_ENCODE_INACTIVE";
	bool was_set = g_getenv(option);

	/* Only this lets it answer for other models. A command that we start must not see it. */
	g_setenv(option, "1", false);
	pfm_initialize();
	if (!was_set)
		g_unsetenv(option);
	return NULL;
}

static void start(void)
{
	static GOnce once = G_ONCE_INIT;

	g_once(&once, initialize, NULL);
}

static bool get_pmu(int id, pfm_pmu_info_t *pmu)
{
	start();
	*pmu = (pfm_pmu_info_t){ .size = sizeof(*pmu) };
	return pfm_get_pmu_info(id, pmu) == PFM_SUCCESS;
}

static bool find_pmu(const char *name, pfm_pmu_info_t *pmu)
{
	for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++)
		if (get_pmu(id, pmu) && g_ascii_strcasecmp(pmu->name, name) == 0)
			return true;
	return false;
}

GPtrArray *libpfm_models(void)
{
	GPtrArray *models = g_ptr_array_new();
	pfm_pmu_info_t pmu;

	/* Linux does not take the Pentium 4's events as raw codes; ix86arch is no model. */
	for (int id = PFM_PMU_NONE; id < PFM_PMU_MAX; id++)
		if (get_pmu(id, &pmu) && pmu.type == PFM_PMU_TYPE_CORE &&
		    id != PFM_PMU_INTEL_X86_ARCH && !g_str_has_prefix(pmu.name, "netburst") &&
		    !strstr(pmu.name, "rapl") && !g_str_has_suffix(pmu.name, "_l3") &&
		    !g_str_has_prefix(pmu.name, "perf"))
			g_ptr_array_add(models, (char *)pmu.name);
	return models;
}

const char *libpfm_model_description(const char *model)
{
	pfm_pmu_info_t pmu;

	return find_pmu(model, &pmu) ? pmu.desc : NULL;
}

bool libpfm_model_is_present(const char *model)
{
	pfm_pmu_info_t pmu;

	return find_pmu(model, &pmu) && pmu.is_present;
}

static char *letters_of(const char *text)
{
	GString *letters = g_string_new(NULL);

	for (; *text; text++)
		if (g_ascii_isalnum(*text))
			g_string_append_c(letters, g_ascii_tolower(*text));
	return g_string_free(letters, false);
}

const char *libpfm_find_model(const char *name)
{
	g_autoptr(GPtrArray) models = libpfm_models();
	g_autofree char *wanted = letters_of(name);

	for (guint i = 0; i < models->len; i++)
		if (g_ascii_strcasecmp(models->pdata[i], name) == 0)
			return models->pdata[i];
	/* "skylake" is the end of "Intel Skylake", and "zen3" that of "AMD64 Fam19h Zen3". */
	for (guint i = 0; strlen(wanted) > 3 && i < models->len; i++) {
		g_autofree char *letters = letters_of(libpfm_model_description(models->pdata[i]));
		g_autofree char *plural = g_strconcat(letters, "s", NULL); /* "SapphireRapid" */

		if (g_str_has_suffix(letters, wanted) || g_str_has_suffix(plural, wanted))
			return models->pdata[i];
	}
	return NULL;
}

enum libpfm_result libpfm_encode(const char *model, const char *name, struct vendor_code *code)
{
	g_autofree char *text =
		strstr(name, "::") ? g_strdup(name) : g_strconcat(model, "::", name, NULL);
	struct perf_event_attr attr = { .size = sizeof(attr) };
	pfm_perf_encode_arg_t encoding = { .attr = &attr, .size = sizeof(encoding) };

	start();

	int result = pfm_get_os_event_encoding(text, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT_EXT,
					       &encoding);

	if (result != PFM_SUCCESS)
		return result == PFM_ERR_NOTFOUND ? LIBPFM_NO_EVENT : LIBPFM_BAD_DETAIL;
	*code = (struct vendor_code){
		.type = attr.type,
		.config = attr.config,
		.config1 = attr.config1,
		.period = attr.sample_period,
		.period_is_frequency = attr.freq,
		.exclude_user = attr.exclude_user,
		.exclude_kernel = attr.exclude_kernel,
		.precise = attr.precise_ip,
	};
	return LIBPFM_FOUND;
}

/* libpfm4 does not say. Since Haswell, every precise event of retired accesses has the address. */
static bool gives_address(const char *model, uint64_t config)
{
	uint8_t number = config;
	bool before_haswell = g_str_has_prefix(model, "snb") || g_str_has_prefix(model, "ivb");

	if (g_str_has_prefix(model, "nhm") || g_str_has_prefix(model, "wsm"))
		return (uint16_t)config == NEHALEM_LOAD_LATENCY;
	return number == LOAD_LATENCY ||
	       (!before_haswell && number >= FIRST_RETIRED_ACCESS && number <= LAST_RETIRED_ACCESS);
}

static void add_event(GPtrArray *events, const char *model, const char *name,
		      const char *description, bool precise)
{
	g_autofree char *with_threshold = g_strconcat(name, ":ldlat=3", NULL);
	struct vendor_event event = { .can_be_precise = precise };

	if (libpfm_encode(model, name, &event.code) == LIBPFM_FOUND)
		event.name = g_strdup(name);
	else if (libpfm_encode(model, with_threshold, &event.code) == LIBPFM_FOUND)
		event.name = g_steal_pointer(&with_threshold);
	else
		return;
	event.description = g_strdup(description);
	event.gives_address = precise && gives_address(model, event.code.config);
	g_ptr_array_add(events, g_memdup2(&event, sizeof(event)));
}

static void add_unit_masks(GPtrArray *events, const char *model, const pfm_event_info_t *event)
{
	bool has_masks = false;

	for (int i = 0; i < event->nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };

		if (pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &mask) != PFM_SUCCESS ||
		    mask.type != PFM_ATTR_UMASK)
			continue;

		g_autofree char *name = g_strconcat(event->name, ":", mask.name, NULL);

		add_event(events, model, name, mask.desc, mask.is_precise);
		has_masks = true;
	}
	if (!has_masks)
		add_event(events, model, event->name, event->desc, event->is_precise);
}

GPtrArray *libpfm_events(const char *model)
{
	GPtrArray *events = vendor_events_create();
	pfm_pmu_info_t pmu;

	if (!find_pmu(model, &pmu))
		return events;
	for (int id = pmu.first_event; id != -1; id = pfm_get_event_next(id)) {
		pfm_event_info_t event = { .size = sizeof(event) };

		if (pfm_get_event_info(id, PFM_OS_NONE, &event) == PFM_SUCCESS)
			add_unit_masks(events, model, &event);
	}
	return events;
}
