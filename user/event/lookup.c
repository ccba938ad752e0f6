/* From one name, or one PMU's terms, to events. */
#include "base/nearest.h"
#include "event/advice.h"
#include "event/arm_events.h"
#include "event/catalog.h"
#include "event/codes/power_events.h"
#include "event/generic.h"
#include "event/papi.h"
#include "event/terms.h"
#include "sys/cpus.h"
#include "sys/support.h"
#include "sys/tracefs.h"

/* What other machines have in sysfs, so that its absence is not taken for a misspelling. */
static const char *const memory_aliases[] = { "mem-loads", "mem-stores", "mem-loads-aux", NULL };
static const char *const usual_pmus[] = {
	"cpu",	 "cpu_core", "cpu_atom", "ibs_op", "ibs_fetch", "intel_pt",
	"power", "msr",	     "amd_l3",	 "amd_df", "amd_umc",	NULL,
};

static struct event *add_event(struct catalog *catalog, const struct pmu *pmu, GPtrArray *events)
{
	struct event *event = event_create(catalog->machine, pmu);

	g_ptr_array_add(events, event);
	return event;
}

G_GNUC_PRINTF(3, 4)
static bool add_unsupported(struct catalog *catalog, GPtrArray *events, const char *format, ...)
{
	struct event *event = add_event(catalog, NULL, events);
	va_list arguments;

	va_start(arguments, format);
	event->attr.type = PERF_TYPE_MAX;
	event->unsupported = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	return true;
}

static bool add_obstructed(struct catalog *catalog, GPtrArray *events, struct obstacle obstacle)
{
	return add_unsupported(catalog, events, "%s; %s", obstacle.cause, obstacle.cure);
}

static void set_code(struct event *event, const struct vendor_code *code)
{
	struct perf_event_attr *attr = &event->attr;
	bool generic = code->type == PERF_TYPE_HARDWARE || code->type == PERF_TYPE_HW_CACHE;

	if (generic || !event->pmu)
		attr->type = code->type;
	attr->config = code->config;
	/* Without its PMU's type, a generic event opens on the big cores alone. */
	if (generic && event->machine->core_pmus->len > 1)
		attr->config |= (uint64_t)event->pmu->type << PERF_PMU_TYPE_SHIFT;
	arm_event_make_native(event);
	attr->config1 = code->config1;
	attr->sample_period = code->period;
	attr->freq = code->period_is_frequency;
	attr->precise_ip = code->precise;
	event->least_precise = code->precise > 0;
	if (code->exclude_user != code->exclude_kernel)
		modifiers_apply(event, code->exclude_user ? "k" : "u");
}

/* One event for each kind of core. Without a PMU there is still one, which will not open. */
static void add_for_each_core(struct catalog *catalog, const struct vendor_code *code,
			      GPtrArray *events)
{
	const GPtrArray *pmus = catalog->machine->core_pmus;

	if (code->type == PERF_TYPE_SOFTWARE || pmus->len == 0)
		set_code(add_event(catalog, NULL, events), code);
	else
		for (guint i = 0; i < pmus->len; i++)
			set_code(add_event(catalog, pmus->pdata[i], events), code);
}

static bool try_generic(struct catalog *catalog, const char *name, GPtrArray *events)
{
	struct vendor_code code = { .type = PERF_TYPE_RAW };
	struct perf_event_attr attr;

	if (generic_find(name, &attr))
		code = (struct vendor_code){ .type = attr.type, .config = attr.config };
	else if (!terms_parse_raw_code(name, &code.config))
		return false;
	add_for_each_core(catalog, &code, events);
	return true;
}

static bool try_sysfs(struct catalog *catalog, const char *name, GPtrArray *events)
{
	const GPtrArray *pmus = catalog->machine->pmus;
	guint first = events->len;

	/* The PMU of an arm64 cluster repeats some names of its cores. */
	for (guint i = 0; i < catalog->machine->core_pmus->len; i++)
		if (pmu_has_event(catalog->machine->core_pmus->pdata[i], name))
			pmus = catalog->machine->core_pmus;
	for (guint i = 0; i < pmus->len; i++) {
		if (!pmu_has_event(pmus->pdata[i], name))
			continue;

		struct event *event = add_event(catalog, pmus->pdata[i], events);
		g_autoptr(GError) error = NULL;

		if (!terms_apply(event, name, &error))
			event->unsupported = g_strdup(error->message);
	}
	return events->len > first;
}

static void set_meaning(GPtrArray *events, guint first, const char *meaning)
{
	for (guint i = first; i < events->len; i++) {
		struct event *event = events->pdata[i];

		g_free(event->meaning);
		event->meaning = g_strdup(meaning);
	}
}

static bool try_formula(struct catalog *catalog, const char *formula, GPtrArray *events)
{
	g_autoptr(GPtrArray) parts = events_create();
	g_autoptr(GString) meaning = g_string_new(NULL);
	g_auto(GStrv) words = g_strsplit(formula, " ", -1);
	guint first = events->len;

	for (char **word = words; *word; word += 1 + !!word[1]) {
		guint start = parts->len;

		if (!catalog_try_name(catalog, *word, parts))
			return false;
		for (guint i = start; i < parts->len; i++) {
			struct event *part = parts->pdata[i];

			part->subtracted ^= word > words && *word[-1] == '-';
			part->part_of_sum |= words[1] != NULL;
		}
		if (word > words)
			g_string_append_printf(meaning, " %s ", word[-1]);
		g_string_append(meaning, ((struct event *)parts->pdata[start])->meaning ?: *word);
	}
	g_ptr_array_extend_and_steal(events, g_steal_pointer(&parts));
	set_meaning(events, first, meaning->str);
	return true;
}

static bool try_preset(struct catalog *catalog, const char *name, GPtrArray *events)
{
	const struct papi_preset *preset = papi_find(name);
	const char *formulas = preset ? papi_formulas(preset, catalog_vendor(catalog)) : NULL;
	g_auto(GStrv) choices = g_strsplit(formulas ?: "", "|", -1);

	for (char **formula = choices; *formula; formula++)
		if (try_formula(catalog, *formula, events))
			return true;
	return false;
}

static const struct pmu *pmu_of_type(const struct machine *machine, uint32_t type)
{
	for (guint i = 0; i < machine->pmus->len; i++)
		if (((struct pmu *)machine->pmus->pdata[i])->type == type)
			return machine->pmus->pdata[i];
	return NULL;
}

/* arm64's PMUs do not have the raw type. libpfm4 takes the first CPU's model for the machine's. */
static const struct pmu *pmu_of_first_cpu(const struct machine *machine)
{
	for (guint i = 0; i < machine->core_pmus->len; i++) {
		const struct pmu *pmu = machine->core_pmus->pdata[i];

		if (!pmu->cpus || cpus_contain(pmu->cpus, 0))
			return pmu;
	}
	return NULL;
}

/* A vendor's code is for one kind of core, and means something else on another. */
static void add_vendor_event(struct catalog *catalog, const struct vendor_code *code,
			     const char *unit, GPtrArray *events)
{
	const struct machine *machine = catalog->machine;
	const struct pmu *pmu =
		unit && machine->core_pmus->len > 1 ? machine_pmu(machine, unit) : NULL;
	struct vendor_code qualified = *code;

	qualified.config = power_qualify(catalog_power_family(catalog), code->config);
	if (machine->vendor == VENDOR_ARM && code->type == PERF_TYPE_RAW)
		pmu = pmu_of_first_cpu(machine);
	if (unit && !g_str_has_prefix(unit, "cpu"))
		add_unsupported(catalog, events,
				"it is for the uncore unit %s, and only core events are read from "
				"a list; use the names that sysfs gives that unit",
				unit);
	else if (code->type < PERF_TYPE_RAW)
		add_for_each_core(catalog, code, events);
	else
		set_code(add_event(catalog, pmu ?: pmu_of_type(machine, code->type), events),
			 &qualified);
}

void catalog_add_vendor_event(struct catalog *catalog, const struct vendor_event *known,
			      GPtrArray *events)
{
	add_vendor_event(catalog, &known->code, known->unit, events);
	((struct event *)events->pdata[events->len - 1])->name = g_strdup(known->name);
}

/* Takes each event whose name differs only in letter case and punctuation. */
static bool try_folded(struct catalog *catalog, const GPtrArray *known, const char *name,
		       GPtrArray *events)
{
	g_autofree char *wanted = name_fold(name);
	const struct vendor_event *taken = NULL;

	for (guint i = 0; known && i < known->len; i++) {
		const struct vendor_event *event = known->pdata[i];
		g_autofree char *folded = name_fold(event->name);

		/* perf's lists have a name once for each kind of core. */
		if (!g_str_equal(folded, wanted) || (taken && !g_strcmp0(taken->unit, event->unit)))
			continue;
		add_vendor_event(catalog, &event->code, event->unit, events);
		if (taken || catalog->machine->core_pmus->len < 2)
			return true;
		taken = event;
	}
	return taken;
}

/* libpfm4 would encode for any model that a name brings, and that would count something else. */
static bool names_other_model(struct catalog *catalog, const char *name)
{
	const char *colons = strstr(name, "::");
	g_autofree char *prefix = colons ? g_strndup(name, colons - name) : NULL;

	return prefix && g_ascii_strcasecmp(prefix, catalog_model(catalog) ?: "") != 0 &&
	       !libpfm_model_is_present(prefix);
}

static bool try_libpfm(struct catalog *catalog, const char *name, GPtrArray *events)
{
	const char *model = catalog_model(catalog);
	struct vendor_code code;
	guint first = events->len;

	if (!model || names_other_model(catalog, name))
		return false;

	bool exact;
	g_autofree char *spelling = libpfm_respell(model, name, &exact);
	/* Where both know a name, a dot asks for perf's meaning and a colon for libpfm4's. */
	bool as_typed = !(spelling && exact && strchr(name, '.')) &&
			libpfm_encode(model, name, &code) == LIBPFM_FOUND;

	if (!as_typed && !spelling)
		return try_folded(catalog, catalog_model_events(catalog), name, events);
	if (!as_typed && !exact)
		return add_unsupported(catalog, events,
				       "libpfm4 lacks it, and has %s, whose bits may differ; use "
				       "that, or Intel's JSON list with --event-list",
				       spelling);
	if (!as_typed)
		libpfm_encode(model, spelling, &code);
	add_vendor_event(catalog, &code, NULL, events);
	set_meaning(events, first, as_typed ? NULL : spelling);
	return true;
}

/* A plan that can sample it takes the refusal back. */
static bool try_waits(struct catalog *catalog, const char *name, GPtrArray *events)
{
	g_autofree char *folded = name_fold(name);

	if (!g_str_equal(folded, "off_cpu") && !g_str_equal(folded, "wall"))
		return false;
	add_unsupported(catalog, events,
			"it is the threads' time by stack, not a counter; use 'hotmap record'");

	struct event *event = events->pdata[events->len - 1];

	event->waits = true;
	event->name = g_strdup(*folded == 'w' ? "wall" : "off-cpu");
	return true;
}

static bool try_tracepoint(struct catalog *catalog, const char *name, GPtrArray *events)
{
	struct vendor_code code = { .type = PERF_TYPE_TRACEPOINT };
	int64_t id = tracefs_id(catalog->machine, name);

	if (id < 0)
		return false;
	code.config = id;
	set_code(add_event(catalog, NULL, events), &code);
	return true;
}

bool catalog_try_name(struct catalog *catalog, const char *name, GPtrArray *events)
{
	return try_generic(catalog, name, events) || try_waits(catalog, name, events) ||
	       try_sysfs(catalog, name, events) || try_preset(catalog, name, events) ||
	       try_folded(catalog, catalog->listed, name, events) ||
	       try_libpfm(catalog, name, events) || try_tracepoint(catalog, name, events);
}

static bool add_missing_alias(struct catalog *catalog, const char *alias, GPtrArray *events)
{
	struct obstacle obstacle = obstacle_to_memory_sampling(catalog->machine);
	g_autofree char *nearest = advice_nearest(catalog, alias);

	if (catalog->machine->vendor == VENDOR_ARM)
		return add_unsupported(catalog, events,
				       "arm64 has no such event; 'hotmap mem' takes SPE by itself "
				       "where it is there");
	if (obstacle.cause)
		return add_obstructed(catalog, events, obstacle);
	if (machine_pmu(catalog->machine, "ibs_op"))
		return add_unsupported(
			catalog, events,
			"it is Intel's; the nearest event on AMD is ibs_op/cnt_ctl=1/, "
			"which 'hotmap mem' takes by itself");
	return add_unsupported(catalog, events, "it is not supported by this CPU%s", nearest ?: "");
}

static bool some_model_has(const char *name)
{
	g_autoptr(GPtrArray) models = libpfm_models();
	struct vendor_code code;

	for (guint i = models->len; i-- > 0;)
		if (libpfm_encode(models->pdata[i], name, &code) == LIBPFM_FOUND)
			return true;
	return false;
}

/* A sentence on where more vendor names come from, or an empty one. */
static const char *more_names(struct catalog *catalog, const char *lower_name)
{
	if (catalog->listed)
		return "";
	if (!catalog_model(catalog))
		return " libpfm4 does not know this CPU, so give its vendor's JSON list with "
		       "--event-list.";
	if (g_str_has_prefix(lower_name, "offcore_response"))
		return " libpfm4 builds these from parts, which 'hotmap list offcore' shows; "
		       "--event-list with Intel's JSON list gives all of Intel's names.";
	return "";
}

static bool add_missing_preset(struct catalog *catalog, const char *name, GPtrArray *events)
{
	g_autofree char *nearest = advice_nearest(catalog, name);

	return add_unsupported(catalog, events, "no event of this CPU counts that preset%s.%s",
			       nearest ?: "; 'hotmap list PAPI' has the others",
			       more_names(catalog, ""));
}

/* What follows the last colon, if a generic name or a raw code precedes it. */
static const char *stray_modifiers(const char *name)
{
	const char *colon = strrchr(name, ':');
	g_autofree char *stem = colon ? g_strndup(name, colon - name) : NULL;
	struct perf_event_attr attr;
	uint64_t code;

	return stem && (generic_find(stem, &attr) || terms_parse_raw_code(stem, &code)) ? colon + 1
											: NULL;
}

static bool refuse_tracepoint(struct catalog *catalog, const char *name, const char *hint,
			      GError **error)
{
	g_autoptr(GPtrArray) names = tracefs_names(catalog->machine);
	g_autofree char *nearest = nearest_hint(name, names);

	if (!names->len)
		return error_usage(error,
				   "there is no such event, or it is a tracepoint, whose list only "
				   "root can read; %s",
				   hint);
	return error_usage(error, "there is no such event or tracepoint; %s",
			   g_str_has_suffix(nearest, "?") ? nearest : hint);
}

bool catalog_find_name(struct catalog *catalog, const char *name, GPtrArray *events, GError **error)
{
	g_autofree char *lower = g_ascii_strdown(name, -1);

	if (catalog_try_name(catalog, name, events))
		return true;
	if (g_strv_contains(memory_aliases, lower))
		return add_missing_alias(catalog, lower, events);
	if (papi_find(name))
		return add_missing_preset(catalog, papi_find(name)->name, events);
	if (stray_modifiers(name))
		return modifiers_refuse(stray_modifiers(name), error);

	g_autofree char *hint = catalog_hint(catalog, name);
	const char *more = more_names(catalog, lower);
	const char *stop = *more && !g_str_has_suffix(hint, "?") ? "." : "";

	if (some_model_has(name))
		return add_unsupported(catalog, events,
				       "it is an event of other CPUs, not of this one (%s); %s%s%s",
				       catalog_model(catalog) ?: "model unknown", hint, stop, more);

	g_autofree char *advice = g_strconcat(hint, stop, more, NULL);

	if (strchr(name, ':') && !g_str_has_suffix(hint, "?"))
		return refuse_tracepoint(catalog, name, advice, error);
	return error_usage(error, "there is no such event; %s", advice);
}

/* "cpu" means every kind of core, and "imc" or "uncore_imc" means uncore_imc_0 and the rest. */
static bool pmu_answers_to(const struct pmu *pmu, const char *name)
{
	const char *own = pmu->name;

	if (g_str_equal(name, "cpu"))
		return pmu->is_core;
	if (g_str_has_prefix(own, "uncore_") && !g_str_has_prefix(name, "uncore_"))
		own += strlen("uncore_");
	if (g_ascii_strncasecmp(own, name, strlen(name)) != 0)
		return false;
	own += strlen(name);
	return !*own || (*own == '_' && own[1] && !own[1 + strspn(own + 1, "0123456789")]);
}

static bool apply_to_each(GPtrArray *events, guint first, const char *terms, GError **error)
{
	for (guint i = first; i < events->len; i++) {
		struct event *event = events->pdata[i];

		if (!event->unsupported && !terms_apply(event, terms, error))
			return false;
	}
	return true;
}

/* The first term if it is the name of an event from outside the PMU's folder; else NULL. */
static char *foreign_name(const struct pmu *pmu, const char *terms)
{
	g_autofree char *name = g_strstrip(g_strndup(terms, strcspn(terms, ",")));
	g_autofree char *format = pmu_lookup(pmu, "format", name, "");

	if (!pmu->is_core || !*name || strchr(name, '=') || format || pmu_has_event(pmu, name))
		return NULL;
	return g_steal_pointer(&name);
}

static bool add_pmu_event(struct catalog *catalog, const struct pmu *pmu, const char *terms,
			  GPtrArray *events, GError **error)
{
	g_autofree char *name = foreign_name(pmu, terms);
	g_autoptr(GPtrArray) named = events_create();
	guint first = events->len;

	if (!name)
		return terms_apply(add_event(catalog, pmu, events), terms, error);
	if (!catalog_find_name(catalog, name, named, error))
		return false;
	while (named->len) {
		g_autoptr(event) event = g_ptr_array_steal_index(named, 0);

		if (event->pmu == pmu || event->unsupported)
			g_ptr_array_add(events, g_steal_pointer(&event));
	}
	return apply_to_each(events, first, terms + strcspn(terms, ","), error);
}

static bool add_missing_pmu(struct catalog *catalog, const char *name, GPtrArray *events)
{
	const struct machine *machine = catalog->machine;
	bool samples_memory = (g_str_has_prefix(name, "ibs_") && machine->vendor == VENDOR_AMD) ||
			      (g_str_has_prefix(name, "arm_spe") && machine->vendor == VENDOR_ARM);
	struct obstacle obstacle = samples_memory ? obstacle_to_memory_sampling(machine)
						  : obstacle_to_counters(machine);

	if (obstacle.cause)
		return add_obstructed(catalog, events, obstacle);
	return add_unsupported(catalog, events,
			       "this machine has no %s PMU; 'hotmap list' shows what it has", name);
}

static bool refuse_pmu(const struct machine *machine, const char *name, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	for (guint i = 0; i < machine->pmus->len; i++)
		g_ptr_array_add(names, ((struct pmu *)machine->pmus->pdata[i])->name);

	g_autofree char *hint = nearest_hint(name, names);

	return error_usage(error, "there is no PMU '%s'; %s", name, hint);
}

bool catalog_find_terms(struct catalog *catalog, const char *pmu_name, const char *terms,
			GPtrArray *events, GError **error)
{
	const struct machine *machine = catalog->machine;
	g_autofree char *name = g_ascii_strdown(pmu_name, -1);
	guint first = events->len;
	bool answered = false;

	for (guint i = 0; i < machine->pmus->len; i++) {
		if (!pmu_answers_to(machine->pmus->pdata[i], name))
			continue;
		answered = true;
		if (!add_pmu_event(catalog, machine->pmus->pdata[i], terms, events, error))
			return false;
	}
	if (answered)
		return events->len > first ||
		       add_unsupported(catalog, events, "it is no event of the %s PMU", name);
	if (g_strv_contains(usual_pmus, name) || g_str_has_prefix(name, "uncore_") ||
	    g_str_has_prefix(name, "arm_spe"))
		return add_missing_pmu(catalog, name, events);
	/* As in "cycles/period=1000/". */
	if (catalog_try_name(catalog, pmu_name, events))
		return apply_to_each(events, first, terms, error);
	return refuse_pmu(machine, pmu_name, error);
}
