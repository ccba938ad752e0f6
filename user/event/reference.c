#include "event/reference.h"

#include "base/nearest.h"
#include "event/advice.h"
#include "event/codes/power_events.h"
#include "sys/tracefs.h"

/* x86's mode, interrupt and enable bits, which the kernel sets itself. libpfm4's codes have them.
 */
#define CONTROL_BITS 0x530000UL
#define TRIAL_PERIOD 0x100000

struct search {
	struct catalog *catalog;
	bool (*matches)(const struct search *search, const struct catalog_entry *entry);
	char *text; /* folded */
	const struct event *event;
	GPtrArray *found;
};

static void facts_destroy(void *data)
{
	struct event_facts *facts = data;

	g_free(facts->name);
	g_free(facts->origin);
	g_free(facts->encoding);
	g_free(facts->description);
	g_free(facts->problem);
	g_free(facts);
}

static bool is_raw(const struct event *event)
{
	return event_is_core(event) && event->attr.type >= PERF_TYPE_RAW;
}

/* The same for all the raw codes of one event. */
static uint64_t usual_code(const struct catalog *catalog, uint64_t config)
{
	return vendor_is_x86(catalog_vendor(catalog))
		       ? config & ~CONTROL_BITS
		       : power_qualify(catalog_power_family(catalog), config);
}

/* Where it can, in a form that -e takes. */
static char *encode(const struct catalog *catalog, const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const char *pmu = event->pmu ? event->pmu->name : "cpu";
	uint64_t config = attr->config;

	if (event->unsupported || event->part_of_sum)
		return NULL;
	if (attr->type == PERF_TYPE_BREAKPOINT)
		return g_strdup_printf("breakpoint at %#llx", attr->bp_addr);
	if (event_is_tracepoint(event))
		return g_strdup_printf("tracepoint %lu", config);
	if (attr->type < PERF_TYPE_RAW &&
	    (catalog->model_was_named || !event_native_code(event, &config)))
		return g_strdup_printf("%s 0x%x",
				       attr->type == PERF_TYPE_SOFTWARE	  ? "software"
				       : attr->type == PERF_TYPE_HARDWARE ? "hardware"
									  : "cache",
				       (uint32_t)config);
	if (attr->config1)
		return g_strdup_printf("%s/config=%#lx,config1=%#llx/", pmu, config, attr->config1);
	if (g_str_equal(pmu, "cpu"))
		return g_strdup_printf("r%04lx", config);
	return g_strdup_printf("%s/config=0x%lx/", pmu, config);
}

static char *find_problem(struct catalog *catalog, struct event *event)
{
	g_autoptr(GError) error = NULL;

	if (event->unsupported)
		return g_strdup(event->unsupported);
	/* A PMU takes any raw code, so trying thousands would tell nothing. */
	if (catalog->model_was_named || event_is_tracepoint(event) || (is_raw(event) && event->pmu))
		return NULL;
	/* In user code alone it needs no privilege. */
	event->attr.exclude_kernel = !event->pmu || event->pmu->is_core;
	event->attr.precise_ip = 0;
	if (event_is_ibs(event))
		event->attr.sample_period = TRIAL_PERIOD;
	if (event_try(event, &error))
		return NULL;
	advice_extend(catalog, event, &error);
	return g_strdup(event_error_cause(event, error));
}

static char *describe(struct catalog *catalog, const struct event *event, const char *description)
{
	GString *text = g_string_new(description);
	const char *caveat = advice_caveat(catalog, event);

	if (event->meaning)
		g_string_append_printf(text, "%s%s", text->len ? ": " : "", event->meaning);
	if (caveat)
		g_string_append_printf(text, " (%s)", caveat);
	return g_string_free(text, false);
}

static const struct vendor_event *vendor_event_of(struct catalog *catalog,
						  const struct event *event)
{
	const GPtrArray *known = catalog->listed ?: catalog_model_events(catalog);

	for (guint i = 0; event->attr.type == PERF_TYPE_RAW && i < known->len; i++) {
		const struct vendor_event *vendor = known->pdata[i];

		if (usual_code(catalog, vendor->code.config) ==
		    usual_code(catalog, event->attr.config))
			return vendor;
	}
	return NULL;
}

static void add_facts(struct search *search, const struct catalog_entry *entry, struct event *event)
{
	struct event_facts *facts = g_new0(struct event_facts, 1);
	const struct vendor_event *vendor = entry->vendor_event;
	struct event precise = *event;
	bool counts_ops;

	precise.attr.precise_ip = 1;
	facts->name = g_strdup(entry->name);
	facts->origin = g_strdup(entry->origin);
	facts->encoding = encode(search->catalog, event);
	facts->description = describe(search->catalog, event, entry->description);

	bool samples_memory = event_is_alias(event, "mem-loads") ||
			      event_is_alias(event, "mem-stores") || event_is_ibs(event);
	bool has_pebs = event->pmu && pmu_capability(event->pmu, "max_precise") &&
			(event_is_generic(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES) ||
			 event_is_generic(event, PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS));

	/* A name such as a preset's has the properties of the vendor's event behind it. */
	if (!vendor && is_raw(event) && !samples_memory && !event->part_of_sum)
		vendor = vendor_event_of(search->catalog, event);
	facts->gives_address =
		vendor ? vendor->gives_address : samples_memory || event_is_fault(event);
	facts->can_be_precise =
		vendor ? vendor->can_be_precise
		       : facts->gives_address || has_pebs || advice_ibs_for(&precise, &counts_ops);
	if (event_is_marked(event)) {
		facts->can_be_precise = true;
		facts->gives_address = power_marks_accesses(event->attr.config);
	}
	facts->problem = find_problem(search->catalog, event);
	g_ptr_array_add(search->found, facts);
}

static struct event *resolve(struct catalog *catalog, const struct catalog_entry *entry)
{
	g_autoptr(GPtrArray) events = events_create();

	if (entry->vendor_event)
		catalog_add_vendor_event(catalog, entry->vendor_event, events);
	else if (!catalog_parse(catalog, entry->name, events, NULL))
		return NULL;
	return g_ptr_array_steal_index(events, 0);
}

static void consider(const struct catalog_entry *entry, void *context)
{
	struct search *search = context;
	bool is_of_this_machine = strchr(entry->name, '/');

	if ((is_of_this_machine && search->catalog->model_was_named) ||
	    !search->matches(search, entry))
		return;

	g_autoptr(event) event = resolve(search->catalog, entry);

	if (event)
		add_facts(search, entry, event);
}

static bool name_matches(const struct search *search, const struct catalog_entry *entry)
{
	g_autofree char *name = name_fold(entry->name);

	return strstr(name, search->text) || g_pattern_match_simple(search->text, name);
}

static bool description_matches(const struct search *search, const struct catalog_entry *entry)
{
	g_autofree char *description = name_fold(entry->description);

	return strstr(description, search->text);
}

static bool code_matches(const struct search *search, const struct catalog_entry *entry)
{
	g_autoptr(event) event = resolve(search->catalog, entry);
	const struct event *wanted = search->event;

	if (!event || event->unsupported || event->part_of_sum)
		return false;

	uint64_t config = event->attr.config;
	bool same_type = event->attr.type == wanted->attr.type ||
			 (is_raw(wanted) && event->pmu == wanted->pmu &&
			  !search->catalog->model_was_named && event_native_code(event, &config));

	bool same_code = is_raw(wanted) ? usual_code(search->catalog, config) ==
						  usual_code(search->catalog, wanted->attr.config)
					: config == wanted->attr.config;

	return same_type && same_code &&
	       (!wanted->attr.config1 || event->attr.config1 == wanted->attr.config1);
}

/* The event itself comes first, then every name of its code. */
static void find_by_code(struct search *search, const char *pattern)
{
	g_autoptr(GPtrArray) events = events_create();
	bool is_hex = g_ascii_strncasecmp(pattern, "0x", 2) == 0;
	g_autofree char *text = g_strconcat(is_hex ? "r" : "", pattern, NULL);

	if (!catalog_parse(search->catalog, text, events, NULL))
		return;

	struct event *event = events->pdata[0];

	add_facts(search, &(struct catalog_entry){ pattern, "as typed", "" }, event);
	search->event = event;
	search->matches = code_matches;
	if (!event->unsupported)
		catalog_visit(search->catalog, consider, search);
}

static int compare_names(const void *one, const void *other)
{
	return strcmp(*(char *const *)one, *(char *const *)other);
}

/* There are thousands, so only a pattern brings them up. */
static void find_tracepoints(struct search *search)
{
	g_autoptr(GPtrArray) names = tracefs_names(search->catalog->machine);

	g_ptr_array_sort(names, compare_names);
	for (guint i = 0; i < names->len; i++)
		consider(&(struct catalog_entry){ names->pdata[i], "tracepoint",
						  "Hits of this tracepoint" },
			 search);
}

GPtrArray *reference_find(struct catalog *catalog, const char *pattern, GError **error)
{
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(facts_destroy);
	g_autofree char *text = g_strstrip(name_fold(pattern ?: ""));
	struct search search = { catalog, name_matches, text, .found = found };

	catalog_visit(catalog, consider, &search);
	if (*text && !catalog->model_was_named)
		find_tracepoints(&search);
	if (!found->len)
		find_by_code(&search, pattern);
	search.matches = description_matches;
	if (!found->len)
		catalog_visit(catalog, consider, &search);
	if (found->len)
		return g_steal_pointer(&found);

	g_autofree char *hint = catalog_hint(catalog, pattern);

	error_failed(error, "no event matches '%s'; %s", pattern, hint);
	return NULL;
}
