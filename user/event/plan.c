#include "base/text.h"
#include "event/advice.h"
#include "event/planner.h"
#include "event/terms.h"
#include "profile/names.h"
#include "sys/spe.h"
#include "sys/support.h"

#define STACKS_HZ 99
#define MEMORY_TIMER_HZ 499
/* Each gives a busy core a few thousand samples a second. Primes keep out of step with loops. */
#define TAGGED_LOAD_PERIOD 10007
#define ACCESS_PERIOD 200003
#define LAST_LEVEL_MISS_PERIOD 10007
#define L1_MISS_PERIOD 100003
#define IBS_PERIOD 1000016
#define SPE_PERIOD (2053 * SPE_PERIOD_STEP)
/* Some hundred a second, as each brings 16 branches. */
#define BRS_PERIOD 2000003

#define IBS_LEAST_PERIOD 144
#define IBS_PERIOD_STEP 16
#define PEBS_LEAST_LATENCY 3
#define SPE_MOST_LATENCY 4095
#define TIMER_LEAST_PERIOD_NS 10000

#define ACCESS_FIELDS (PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_WEIGHT)

void planner_note(struct planner *planner, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);

	g_autofree char *note = g_strdup_vprintf(format, arguments);

	va_end(arguments);
	if (!g_ptr_array_find_with_equal_func(planner->plan->notes, note, g_str_equal, NULL))
		g_ptr_array_add(planner->plan->notes, g_steal_pointer(&note));
}

/* The kernel would do this itself. Doing it here lets IBS's own rules be applied. */
static void forward_to_ibs(struct planner *planner, struct event *event)
{
	bool counts_ops;
	const struct pmu *ibs = advice_ibs_for(event, &counts_ops);

	if (!ibs)
		return;
	event->pmu = ibs;
	event->per_cpu_only = true;
	event->attr.type = ibs->type;
	event->attr.config = 0;
	if (counts_ops)
		terms_apply(event, "cnt_ctl=1", NULL);
	planner_note(planner, "On AMD, %s is served by IBS, as ibs_op/cnt_ctl=%d/.", event->name,
		     counts_ops);
}

/* Whether few loads end there. */
static bool is_past_own_caches(enum level level)
{
	return level > LEVEL_L3 && level != LEVEL_L1_MISS;
}

static uint64_t default_period(const struct event *event)
{
	switch (event->source) {
	case SOURCE_PEBS:
		if (event_is_alias(event, "mem-loads") || is_past_own_caches(event->level))
			return TAGGED_LOAD_PERIOD;
		return ACCESS_PERIOD;
	case SOURCE_IBS:
		return IBS_PERIOD;
	case SOURCE_SPE:
		return SPE_PERIOD;
	case SOURCE_MARKED:
		return TAGGED_LOAD_PERIOD;
	case SOURCE_COUNTERS:
		return is_past_own_caches(event->level) ? LAST_LEVEL_MISS_PERIOD : L1_MISS_PERIOD;
	case SOURCE_FAULTS:
		return 1;
	default:
		if (event_is_alias(event, BRS_EVENT))
			return BRS_PERIOD;
		/* A rate makes no sense for events that come in bursts, or hardly at all. */
		return event->attr.type == PERF_TYPE_BREAKPOINT || event_is_tracepoint(event) ||
		       (event->attr.type == PERF_TYPE_SOFTWARE && !event_is_clock(event));
	}
}

static void set_rate(struct planner *planner, struct event *event, bool among_counters)
{
	const struct sampling_request *request = planner->request;
	struct perf_event_attr *attr = &event->attr;
	/* Beside counters, -c is a number of misses and cannot be the timer's nanoseconds too. */
	uint64_t period = among_counters && event->source == SOURCE_TIMER ? 0 : request->period;

	if (attr->sample_period)
		return;
	attr->freq = !period && (request->frequency_hz || !default_period(event));
	if (!attr->freq) {
		attr->sample_period = period ?: default_period(event);
		return;
	}

	uint64_t most_hz = machine_sysctl(planner->machine, "perf_event_max_sample_rate", INT_MAX);
	uint64_t usual_hz = event->source == SOURCE_TIMER
				    ? request->memory_timer_hz ?: MEMORY_TIMER_HZ
				    : STACKS_HZ;

	attr->sample_freq = request->frequency_hz ?: MIN(usual_hz, most_hz);
}

/* The kernel would round these in silence, and each weight would then be wrong. */
static void round_period(struct planner *planner, struct event *event)
{
	uint64_t asked = event->attr.sample_period, period = asked;

	if (event_is_ibs(event))
		period = MAX(asked - asked % IBS_PERIOD_STEP, IBS_LEAST_PERIOD);
	else if (event_is_spe(event))
		period = spe_period(asked, pmu_capability(event->pmu, "min_interval"));
	else if (event_is_clock(event))
		period = MAX(asked, TIMER_LEAST_PERIOD_NS);
	if (event->attr.freq || period == asked)
		return;
	event->attr.sample_period = period;
	planner_note(planner, "%s cannot have a period of %s, and uses %s.", event->name,
		     COUNT_TEXT(asked), COUNT_TEXT(period));
}

/* IBS refuses every exclude bit on some kernels, so BPF does all its filtering. */
static void prepare_ibs(struct planner *planner, struct event *event)
{
	struct perf_event_attr *attr = &event->attr;

	attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = false;
	attr->exclude_idle = attr->exclude_host = attr->exclude_guest = false;
	attr->precise_ip = event->least_precise = 0;
	event->least_latency = planner->request->least_latency;
}

/* The hardware's least latency holds for stores too, so it is used only where there are none. */
static bool prepare_spe(struct planner *planner, struct event *event, GError **error)
{
	const struct sampling_request *request = planner->request;
	g_autoptr(GString) terms = g_string_new("ts_enable=1");

	if (request->kind != PROFILE_MEMORY)
		return error_usage(error, "SPE records no stacks; sample it with 'hotmap mem'");
	if (event->attr.freq) {
		event->attr.freq = false;
		event->attr.sample_period = SPE_PERIOD;
		planner_note(planner, "SPE has no rate; -c N makes it follow one operation in N.");
	}
	if (request->op || !(event->attr.config & SPE_TYPE_FILTERS))
		g_string_append_printf(terms, ",load_filter=%d,store_filter=%d",
				       request->op != OP_STORE, request->op != OP_LOAD);
	if (request->op == OP_LOAD && request->least_latency)
		g_string_append_printf(terms, ",min_latency=%u",
				       MIN(request->least_latency, SPE_MOST_LATENCY));
	event->least_latency = request->least_latency;
	/* A trial on a whole CPU would fail while another profiler follows a task. */
	event->per_cpu_only = false;
	return terms_apply(event, terms->str, error);
}

static bool prepare_load_latency(struct planner *planner, struct event *event, GError **error)
{
	uint32_t cycles = planner->request->least_latency;
	g_autofree char *term = g_strdup_printf("ldlat=%u", MAX(cycles, PEBS_LEAST_LATENCY));

	if (pmu_has_event(event->pmu, "mem-loads-aux")) {
		event->leader = event_create(event->machine, event->pmu);
		event->leader->name = g_strdup("mem-loads-aux");
		event->leader->attr.exclude_user = event->attr.exclude_user;
		event->leader->attr.exclude_kernel = event->attr.exclude_kernel;
		event->leader->attr.exclude_guest = event->attr.exclude_guest;
		if (!terms_apply(event->leader, event->leader->name, error))
			return false;
	}
	return (!cycles && event->attr.config1) || terms_apply(event, term, error);
}

static bool prepare_pebs(struct planner *planner, struct event *event, GError **error)
{
	bool loads = event_is_alias(event, "mem-loads");

	if (loads || event_is_alias(event, "mem-stores") || event->source == SOURCE_PEBS) {
		if (!event->attr.precise_ip) {
			event->attr.precise_ip = 2;
			planner_note(planner,
				     "%s gives no data unless it is precise, so it is "
				     "sampled as if with pp.",
				     event->name);
		}
		event->least_precise = 1;
	}
	/* Otherwise records pile up in the PEBS buffer, and BPF sees only the last of each pile. */
	event->attr.wakeup_events = event->attr.precise_ip > 0;
	return !loads || prepare_load_latency(planner, event, error);
}

/* The drivers of arm64 and POWER take any precise level, and heed none. */
static void prepare_without_pebs(struct planner *planner, struct event *event)
{
	if (event_is_marked(event))
		event->least_latency = event->op == OP_STORE ? 0 : planner->request->least_latency;
	else if (event->least_precise)
		planner_note(planner, "%s cannot be precise on this CPU, and its IP skids.",
			     event->name);
	event->attr.precise_ip = event->least_precise = 0;
}

/* BPF counts out the period. */
static bool prepare_tracepoint(struct planner *planner, struct event *event, GError **error)
{
	if (event->user_only || event->kernel_only)
		return error_usage(error, "%s takes no modifiers; -U and -K choose its frames",
				   event->name);
	if (!event->attr.freq)
		return true;
	event->attr.freq = false;
	event->attr.sample_period = 1;
	planner_note(planner, "%s has no rate, and is sampled at every hit; -c N takes every Nth.",
		     event->name);
	return true;
}

static bool prepare(struct planner *planner, struct event *event, GError **error)
{
	struct perf_event_attr *attr = &event->attr;

	if (event->source == SOURCE_TIMER && !has_timer_source(planner->machine))
		return error_failed(error,
				    "the timer source cannot decode this CPU's instructions; leave "
				    "out --source and -e to use what it has");
	if (event_is_tracepoint(event) && !prepare_tracepoint(planner, event, error))
		return false;
	if (event_is_spe(event) && !prepare_spe(planner, event, error))
		return false;
	round_period(planner, event);
	if (event_is_ibs(event))
		prepare_ibs(planner, event);
	else if (!event_is_core(event))
		attr->precise_ip = event->least_precise = 0;
	else if (!vendor_is_x86(planner->machine->vendor))
		prepare_without_pebs(planner, event);
	else if (!prepare_pebs(planner, event, error))
		return false;
	event->patched_ip = attr->precise_ip || event_is_ibs(event);
	/* Without it, a program that takes stacks cannot attach to a precise event. */
	if (event->patched_ip)
		attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	/* BPF then finds the IP that the PMU saved. A hypervisor's would look like a program's. */
	if (event_is_core(event) && planner->machine->vendor == VENDOR_POWER) {
		attr->sample_type |= PERF_SAMPLE_IP;
		attr->exclude_hv = event->patched_ip = true;
	}
	if (event->source == SOURCE_PEBS || event->source == SOURCE_IBS ||
	    event->source == SOURCE_MARKED)
		attr->sample_type |= ACCESS_FIELDS;
	/* PERF_SAMPLE_PERIOD would make every fault a sample, whatever the period. */
	if (event->source == SOURCE_FAULTS)
		attr->sample_type |= PERF_SAMPLE_ADDR;
	/* The kernel gives the branches the event's own modes. */
	if (planner->request->branches && event_is_core(event) && !event_is_ibs(event)) {
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY;
	}
	return true;
}

static bool try(struct planner *planner, struct event *event, GError **error)
{
	unsigned int asked = event->attr.precise_ip;
	bool any_level = !event->least_precise;

	if (!event_try(event, error)) {
		advice_extend(planner->catalog, event, error);
		return false;
	}
	if (!event->patched_ip)
		event->attr.sample_type &= ~PERF_SAMPLE_CALLCHAIN;
	if (event->attr.precise_ip < asked && !any_level)
		planner_note(planner, "%s was granted precise level %d, not %u.", event->name,
			     (int)event->attr.precise_ip, asked);
	return true;
}

bool planner_adopt(struct planner *planner, GPtrArray *events, GError **error)
{
	const GPtrArray *adopted = planner->plan->events;
	bool among_counters =
		adopted->len && ((struct event *)adopted->pdata[0])->source == SOURCE_COUNTERS;

	for (guint i = 0; i < events->len; i++) {
		struct event *event = events->pdata[i];

		if (event->waits)
			continue;
		if (!event->counted_only) {
			set_rate(planner, event, among_counters);
			if (!prepare(planner, event, error)) {
				errno = 0;
				return false;
			}
		}
		if (!try(planner, event, error))
			return false;
	}
	while (events->len)
		g_ptr_array_add(planner->plan->events, g_ptr_array_steal_index(events, 0));
	return true;
}

static bool check_memory_event(struct planner *planner, struct event *event, GError **error)
{
	enum source wanted = planner->request->source;

	if (event->unsupported)
		return event_try(event, error);
	if (!memory_plan_classify(event))
		return error_usage(error,
				   "the event %s says nothing about memory; sample it with "
				   "'hotmap record'",
				   event->name);
	if (wanted && wanted != event->source)
		return error_usage(error,
				   "the event %s belongs to the source %s, not %s; leave out "
				   "--source",
				   event->name, source_names[event->source], source_names[wanted]);
	return true;
}

static void note_meaning(struct planner *planner, const struct event *event)
{
	const char *caveat = advice_caveat(planner->catalog, event);

	if (event->meaning)
		planner_note(planner, "%s is %s here.", event->name, event->meaning);
	if (caveat)
		planner_note(planner, "%s: %s.", event->name, caveat);
}

static gboolean is_wait_event(const void *event, const void *unused)
{
	return ((const struct event *)event)->waits;
}

/* `wall` is `off-cpu` and a timer. */
static bool complete_waits(struct planner *planner, GPtrArray *events, GError **error)
{
	guint index;

	if (!g_ptr_array_find_with_equal_func(events, NULL, is_wait_event, &index))
		return true;

	struct event *waits = events->pdata[index];

	for (guint i = index + 1; i < events->len; i++)
		if (is_wait_event(events->pdata[i], NULL))
			return error_usage(error,
					   "give one of off-cpu and wall, once; wall includes "
					   "off-cpu");
	if (waits->user_only || waits->kernel_only)
		return error_usage(error, "%s takes no modifiers; -U and -K choose its frames",
				   waits->name);
	g_clear_pointer(&waits->unsupported, g_free);
	if (!g_str_equal(waits->name, "wall"))
		return true;
	if (!catalog_parse(planner->catalog, "cpu-clock", events, error))
		return false;

	struct event *timer = events->pdata[events->len - 1];

	g_free(timer->name);
	timer->name = g_strdup(waits->name);
	timer->divides_running_time = true;
	return true;
}

static bool plan_named_events(struct planner *planner, GError **error)
{
	const struct sampling_request *request = planner->request;
	g_autoptr(GPtrArray) events = events_create();

	for (guint i = 0; i < request->event_texts->len; i++)
		if (!catalog_parse(planner->catalog, request->event_texts->pdata[i], events, error))
			return false;
	for (guint i = 0; i < events->len; i++) {
		struct event *event = events->pdata[i];

		/* perf's users name the leader of mem-loads, which we add ourselves. */
		if (event->group && events->len > 1 && event_is_alias(event, "mem-loads-aux")) {
			g_ptr_array_remove_index(events, i--);
			continue;
		}
		if (event->part_of_sum)
			return error_usage(
				error,
				"%s is %s, which can be counted but not sampled; name one "
				"of its parts",
				event->name, event->meaning);
		if (event_is_spe(event) ? event->item != ((struct event *)events->pdata[0])->item
					: event_is_spe(events->pdata[0]))
			return error_usage(error, "SPE cannot share a run with another event; give "
						  "one -e");
		note_meaning(planner, event);
		forward_to_ibs(planner, event);
		if (request->kind == PROFILE_MEMORY && !check_memory_event(planner, event, error))
			return false;
	}
	return complete_waits(planner, events, error) && planner_adopt(planner, events, error);
}

static bool plan_event(struct planner *planner, const char *name, GError **error)
{
	g_autoptr(GPtrArray) events = events_create();

	return catalog_parse(planner->catalog, name, events, error) &&
	       planner_adopt(planner, events, error);
}

static bool plan_default(struct planner *planner, GError **error)
{
	if (planner->request->branches)
		return plan_event(planner,
				  pmu_has_event(planner->machine->core_pmus->pdata[0], BRS_EVENT)
					  ? BRS_EVENT
					  : "cycles",
				  error);
	return (planner->machine->core_pmus->len &&
		!obstacle_to_interrupts(planner->machine).cause &&
		plan_event(planner, "cycles", NULL)) ||
	       plan_event(planner, "cpu-clock", error);
}

static bool plan_events(struct planner *planner, GError **error)
{
	const struct sampling_request *request = planner->request;

	if (request->default_beside_waits && request->event_texts->len == 1 &&
	    g_str_equal(request->event_texts->pdata[0], "off-cpu") && !plan_default(planner, error))
		return false;
	if (request->event_texts && request->event_texts->len)
		return plan_named_events(planner, error);
	if (request->kind == PROFILE_MEMORY)
		return memory_plan_choose(planner, error);
	return plan_default(planner, error);
}

/* Refuses what no event could give. */
static bool check_request(const struct planner *planner, GError **error)
{
	const struct sampling_request *request = planner->request;
	struct obstacle obstacle = obstacle_to_branches(planner->machine);

	for (guint i = 0; request->event_texts && i < request->event_texts->len; i++)
		if (g_str_has_prefix(request->event_texts->pdata[i], "intel_pt"))
			return error_usage(error,
					   request->kind == PROFILE_MEMORY
						   ? "Intel PT carries no data addresses, so it "
						     "says nothing about memory; leave out -e"
						   : "Intel PT is a trace, and has no samples; "
						     "record it with '" PT_COMMAND
						     "', and give perf.data to 'hotmap report'");
	if (request->branches && request->kind == PROFILE_MEMORY)
		return error_usage(error,
				   "-b is for profiles of stacks; give it to 'hotmap record'");
	return !request->branches || !obstacle.cause ||
	       error_failed(error, "-b: %s; %s", obstacle.cause, obstacle.cure);
}

static bool check_branches(const struct planner *planner, GError **error)
{
	for (guint i = 0; i < planner->plan->events->len; i++)
		if (event_has_branches(planner->plan->events->pdata[i]))
			return true;
	return !planner->request->branches ||
	       error_usage(error, "-b: only the CPU's own counters have branch records; leave out "
				  "-e, or name one such as cycles");
}

struct sampling_plan *sampling_plan_create(const struct sampling_request *request, GError **error)
{
	const struct machine *machine = request->machine ?: machine_host();
	g_autoptr(catalog) catalog = catalog_create(machine, NULL, request->event_list, error);
	g_autoptr(sampling_plan) plan = g_new0(struct sampling_plan, 1);
	struct planner planner = { request, machine, catalog, plan };

	plan->events = events_create();
	plan->notes = g_ptr_array_new_with_free_func(g_free);
	if (!catalog || !check_request(&planner, error) || !plan_events(&planner, error) ||
	    !check_branches(&planner, error))
		return NULL;
	if (request->kind == PROFILE_MEMORY)
		memory_plan_conclude(&planner);
	return g_steal_pointer(&plan);
}

static bool can_share(const struct event *shared, const struct event *timer)
{
	return event_is_software(shared, PERF_COUNT_SW_CPU_CLOCK) && !shared->kernel_only &&
	       (!shared->user_only || timer->user_only) && shared->attr.freq == timer->attr.freq &&
	       shared->attr.sample_period == timer->attr.sample_period;
}

void sampling_plan_share_timer(const struct sampling_plan *stacks, struct sampling_plan *memory)
{
	for (guint i = 0; i < memory->events->len; i++) {
		struct event *timer = memory->events->pdata[i];

		for (guint j = 0; j < stacks->events->len && timer->source == SOURCE_TIMER; j++) {
			if (can_share(stacks->events->pdata[j], timer)) {
				timer->samples_from = stacks->events->pdata[j];
				return;
			}
		}
	}
}

void sampling_plan_destroy(struct sampling_plan *plan)
{
	if (!plan)
		return;
	g_ptr_array_unref(plan->events);
	g_ptr_array_unref(plan->notes);
	g_free(plan);
}
