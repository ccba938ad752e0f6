#include "count/counters.h"

#include "event/advice.h"
#include "event/terms.h"
#include "sys/support.h"

#define USUAL_EVENTS                                                                               \
	"task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches,"     \
	"branch-misses,L1-dcache-loads,L1-dcache-load-misses,"
#define LAST_LEVEL_EVENTS "LLC-loads,LLC-load-misses"

void counters_note(struct counters *counters, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	g_ptr_array_add(counters->notes, g_strdup_vprintf(format, arguments));
	va_end(arguments);
}

bool event_is_uncore(const struct event *event)
{
	return event->pmu && event->pmu->is_uncore;
}

bool counter_covers_cores(const struct counters *counters, const struct counter *counter)
{
	const struct event *event = counter_event(counters, counter, 0);

	return !event->pmu || !event->pmu->is_core || event->machine->core_pmus->len < 2 ||
	       (!event->part_of_sum && counter->count == event->machine->core_pmus->len);
}

static void clear_counter(void *data)
{
	struct counter *counter = data;

	g_free(counter->problem);
	g_free(counter->scope);
}

/* Linux refuses a precise event that takes no samples. */
static void note_precision(struct counters *counters, const struct event *event)
{
	bool counts_ops;

	if (event->attr.precise_ip)
		counters_note(counters, "%s: p is for sampling%s, and is ignored in a count.",
			      event->name,
			      advice_ibs_for(event, &counts_ops) ? ", which IBS would do" : "");
}

static void add_event(struct counters *counters, guint index)
{
	struct event *event = counters->events->pdata[index];

	if (!index || ((struct event *)counters->events->pdata[index - 1])->item != event->item) {
		struct counter counter = { event->name, index,
					   .unit = event_is_clock(event) ? "ns" : event->unit };

		counter.problem = g_strdup(event->unsupported)
					  ?: advice_against_counting(counters->catalog, event);
		if (!counter.problem)
			note_precision(counters, event);
		g_array_append_val(counters->list, counter);
	}
	counter_at(counters, counters->list->len - 1)->count++;
	event->attr.precise_ip = event->least_precise = 0;
	event->attr.sample_period = event->attr.freq = 0;
	event->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
}

static const char *usual_events(const struct machine *machine)
{
	const struct pmu *pmu = machine->core_pmus->len ? machine->core_pmus->pdata[0] : NULL;

	/* No generic name stands for arm64's L2. */
	if (pmu && pmu_has_event(pmu, "l2d_cache") && pmu_has_event(pmu, "l2d_cache_refill"))
		return USUAL_EVENTS "l2d_cache,l2d_cache_refill," LAST_LEVEL_EVENTS;
	return USUAL_EVENTS LAST_LEVEL_EVENTS;
}

struct counters *counters_create(struct catalog *catalog, const GPtrArray *texts, GError **error)
{
	g_autoptr(counters) counters = g_new0(struct counters, 1);

	counters->catalog = catalog;
	counters->events = events_create();
	counters->notes = g_ptr_array_new_with_free_func(g_free);
	counters->list = g_array_new(false, false, sizeof(struct counter));
	g_array_set_clear_func(counters->list, clear_counter);
	for (guint i = 0; i < MAX(texts->len, 1); i++)
		if (!catalog_parse(catalog,
				   texts->len ? texts->pdata[i] : usual_events(catalog->machine),
				   counters->events, error))
			return NULL;
	for (guint i = 0; i < counters->events->len; i++)
		add_event(counters, i);
	if (counters->list->len <= COUNTERS_MAX)
		return g_steal_pointer(&counters);
	error_usage(error, "at most %d events can be counted at once; name fewer", COUNTERS_MAX);
	return NULL;
}

void counters_destroy(struct counters *counters)
{
	g_array_unref(counters->list);
	g_ptr_array_unref(counters->events);
	g_ptr_array_unref(counters->notes);
	g_free(counters);
}

void counters_limit_to_privilege(struct counters *counters)
{
	const struct machine *machine = counters->catalog->machine;
	struct obstacle obstacle = obstacle_to_events(machine, false, true);
	bool limited = false;

	if (!obstacle.cause || obstacle_to_events(machine, false, false).cause)
		return;
	for (guint i = 0; i < counters->events->len; i++) {
		struct event *event = counters->events->pdata[i];

		if (event->user_only || event->kernel_only || event_is_uncore(event))
			continue;
		modifiers_apply(event, "u");
		limited = true;
	}
	if (limited)
		counters_note(counters, "Only user code is counted: %s; %s.", obstacle.cause,
			      obstacle.cure);
}

static char *describe_scope(const struct counters *counters, const struct counter *counter,
			    const char *whom)
{
	const struct event *event = counter_event(counters, counter, 0);
	/* The kernel's clocks heed the modifiers only when they sample. */
	const char *modes = event_is_clock(event) || event->user_only == event->kernel_only
				    ? "user and kernel"
			    : event->user_only ? "user only"
					       : "kernel only";

	if (event_is_uncore(event))
		return g_strdup("whole sockets, whatever runs there");
	if (!counter_covers_cores(counters, counter))
		return g_strdup_printf("%s, %s, on %s only", whom, modes, event->pmu->name);
	return g_strdup_printf("%s, %s", whom, modes);
}

static const char *caveat_of(const struct counters *counters, const struct event *event)
{
	if (event_is_clock(event) && strchr(event->name, ':'))
		return "a clock counts user and kernel time, whatever its modifiers";
	if (event->user_only && (event_is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
				 event_is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS)))
		return "it happens in the kernel, so in user code it counts 0";
	return event->part_of_sum ? NULL : advice_caveat(counters->catalog, event);
}

/* Counters with the same problem share one note, which the first of them gives. */
static void note_problem(struct counters *counters, guint index)
{
	const char *problem = counter_at(counters, index)->problem;
	g_autoptr(GString) names = g_string_new(NULL);

	for (guint i = 0; i < counters->list->len; i++) {
		if (g_strcmp0(counter_at(counters, i)->problem, problem) != 0)
			continue;
		if (i < index)
			return;
		g_string_append_printf(names, "%s%s", names->len ? ", " : "",
				       counter_at(counters, i)->name);
	}
	counters_note(counters, "Cannot count %s: %s%s", names->str, problem,
		      strchr(".?", problem[strlen(problem) - 1]) ? "" : ".");
}

bool counters_describe(struct counters *counters, const char *whom, GError **error)
{
	guint first_note = counters->notes->len;
	bool any = false;

	if (counter_at(counters, 0)->scope)
		return true;
	for (guint i = 0; i < counters->list->len; i++) {
		struct counter *counter = counter_at(counters, i);
		const struct event *event = counter_event(counters, counter, 0);
		const char *caveat = caveat_of(counters, event);

		counter->scope = describe_scope(counters, counter, whom);
		if (counter->problem) {
			note_problem(counters, i);
			continue;
		}
		any = true;
		if (event->meaning)
			counters_note(counters, "%s is %s here.", counter->name, event->meaning);
		if (caveat)
			counters_note(counters, "%s: %s.", counter->name, caveat);
	}
	if (any)
		return true;

	g_autoptr(GString) why = g_string_new(NULL);

	for (guint i = first_note; i < counters->notes->len; i++)
		g_string_append_printf(why, "%s%s", why->len ? " " : "",
				       (char *)counters->notes->pdata[i]);
	return error_failed(error, "%s", why->str);
}
