#include "count/open_counters.h"

#include <sys/ioctl.h>

#include "event/advice.h"

struct opening {
	struct counters *counters;
	enum placement placement;
	GArray *opened;
	guint first_here; /* the first one at the present place */
};

#define meter_at(opened, index) (&g_array_index(opened, struct open_counter, index))

static void clear_counter(void *one)
{
	close_fd(&((struct open_counter *)one)->fd);
}

/* A group cannot span PMUs, so each PMU's part of it has a leader of its own. */
static int leader_of(const struct opening *opening, const struct event *event, int cpu)
{
	for (guint i = opening->first_here; event->group && i < opening->opened->len; i++) {
		const struct open_counter *one = meter_at(opening->opened, i);
		const struct event *other = opening->counters->events->pdata[one->event];

		if (other->group == event->group && other->pmu == event->pmu && one->cpu == cpu)
			return one->fd;
	}
	return -1;
}

static bool open_counter(struct opening *opening, struct counter *counter, guint index, pid_t pid,
			 int cpu, GError **error)
{
	struct event *event = counter_event(opening->counters, counter, index);
	struct perf_event_attr *attr = &event->attr;
	enum placement placement = pid < 0 ? PLACE_ON_CPUS : opening->placement;
	int leader = leader_of(opening, event, cpu);
	g_autoptr(GError) refusal = NULL;

	attr->disabled = leader < 0;
	attr->pinned &= leader < 0;
	attr->enable_on_exec = leader < 0 && placement == PLACE_ON_COMMAND;
	attr->inherit = placement >= PLACE_ON_PROCESSES;
	attr->inherit_thread = placement == PLACE_ON_PROCESSES;

	struct open_counter one = { counter->first + index, cpu,
				    event_open(event, pid, cpu, leader, 0, &refusal),
				    !attr->disabled || attr->enable_on_exec };

	if (one.fd >= 0) {
		g_array_append_val(opening->opened, one);
	} else if (errno == EMFILE || errno == ENFILE) {
		g_propagate_error(error, g_steal_pointer(&refusal));
		return false;
	} else if (errno != ESRCH) {
		if (leader < 0 || errno != EINVAL)
			advice_extend(opening->counters->catalog, event, &refusal);
		counter->problem = g_strdup(event_error_cause(event, refusal));
	}
	return true;
}

static bool open_uncore(struct opening *opening, struct counter *counter, guint index,
			GError **error)
{
	const GArray *cpus = counter_event(opening->counters, counter, index)->cpus;

	for (guint i = 0; i < cpus->len && !counter->problem; i++)
		if (!open_counter(opening, counter, index, -1, g_array_index(cpus, int, i), error))
			return false;
	return true;
}

static bool open_at(struct opening *opening, int place, bool with_uncore, GError **error)
{
	struct counters *counters = opening->counters;
	int cpu = opening->placement == PLACE_ON_CPUS ? place : -1;

	opening->first_here = opening->opened->len;
	for (guint i = 0; i < counters->list->len; i++) {
		struct counter *counter = counter_at(counters, i);

		for (guint j = 0; j < counter->count && !counter->problem; j++) {
			const struct event *event = counter_event(counters, counter, j);

			if (event_is_uncore(event)) {
				if (with_uncore && !open_uncore(opening, counter, j, error))
					return false;
			} else if ((cpu < 0 || event_runs_on(event, cpu)) &&
				   !open_counter(opening, counter, j, cpu < 0 ? place : -1, cpu,
						 error)) {
				return false;
			}
		}
	}
	return true;
}

GArray *open_counters_create(struct counters *counters, enum placement placement,
			     const GArray *places, GError **error)
{
	g_autoptr(GArray) opened = g_array_new(false, false, sizeof(struct open_counter));
	struct opening opening = { counters, placement, opened };

	g_array_set_clear_func(opened, clear_counter);
	for (guint i = 0; i < places->len; i++)
		if (!open_at(&opening, g_array_index(places, int, i), i == 0, error))
			return NULL;
	return g_steal_pointer(&opened);
}

void open_counters_start(const GArray *opened)
{
	for (guint i = 0; i < opened->len; i++)
		if (!meter_at(opened, i)->starts_itself)
			ioctl(meter_at(opened, i)->fd, PERF_EVENT_IOC_ENABLE, 0);
}

/*
 * An event that follows a task on a hybrid CPU is enabled all the time, but runs only on its own
 * kind of core. That is no multiplexing. So the time is shared out among the kinds, in proportion
 * to how long each ran; and an event that lacks a kind cannot be scaled at all.
 */
static void share_time_among_cores(const struct counters *counters, const struct counter *counter,
				   struct reading *gains)
{
	const struct event *event = counter_event(counters, counter, 0);
	uint64_t enabled_ns = gains[0].enabled_ns, running_ns = 0;
	bool covers = counter_covers_cores(counters, counter);

	if (!event_is_core(event) || event->machine->core_pmus->len < 2)
		return;
	for (guint i = 0; i < counter->count; i++)
		running_ns += gains[i].running_ns;
	if (covers && !running_ns)
		return;
	for (guint i = 0; i < counter->count; i++)
		gains[i].enabled_ns =
			covers ? (long double)enabled_ns * gains[i].running_ns / running_ns
			       : gains[i].running_ns;
}

struct reading open_counter_take_gain(struct open_counter *one)
{
	struct reading now, last = one->last;

	/* A pinned event that lost its counter reads as empty. */
	if (read(one->fd, &now, sizeof(now)) != sizeof(now))
		return (struct reading){ .enabled_ns = 1 };
	one->last = now;
	return (struct reading){ now.count - last.count, now.enabled_ns - last.enabled_ns,
				 now.running_ns - last.running_ns };
}

void open_counters_read(GArray *opened, bool only_uncore, bool by_cpu, bool by_any_key,
			struct count_rows *counts)
{
	const struct counters *counters = counts->counters;
	g_autofree struct reading *of_tasks = g_new0(struct reading, counters->events->len);
	bool follows_tasks = false;

	for (guint i = 0; i < opened->len; i++) {
		struct open_counter *one = meter_at(opened, i);
		bool uncore = event_is_uncore(counters->events->pdata[one->event]);
		struct row_key key = { .cpu_plus_one = by_cpu ? one->cpu + 1 : 0,
				       .kind = uncore && by_any_key ? ROW_SOCKETS : ROW_TASKS };

		if (only_uncore && !uncore)
			continue;

		struct reading gain = open_counter_take_gain(one);

		follows_tasks |= one->cpu < 0;
		reading_add(one->cpu < 0 ? &of_tasks[one->event]
					 : &count_rows_get(counts, &key)->readings[one->event],
			    &gain);
	}
	if (!follows_tasks)
		return;

	struct count_row *row = count_rows_get(counts, &(struct row_key){});

	for (guint i = 0; i < counters->list->len; i++)
		share_time_among_cores(counters, counter_at(counters, i),
				       &of_tasks[counter_at(counters, i)->first]);
	for (guint i = 0; i < counters->events->len; i++)
		reading_add(&row->readings[i], &of_tasks[i]);
}
