/*
 * An event on each CPU is fair to tasks that live for less than a period, but it interrupts the
 * tasks outside the target too. One that follows a thread spares those, but starts each new thread
 * with a full period. So threads are followed only at rates at which a period is short and the
 * interrupts would be felt. A cgroup's events have both merits.
 */
#include "capture/open_events.h"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/notice.h"
#include "base/quantity.h"
#include "sys/cpus.h"

#define UNFELT_HZ 250
#define FOLLOW_ATTEMPTS 3
/* Far longer than a sample takes. */
#define MOST_STAGGER_NS 200000

enum placement {
	ON_CPUS,
	ON_CGROUPS,
	ON_THREADS,
	NOWHERE,
};

struct event_fd {
	uint32_t event_index;
	int cpu; /* -1 if it follows a thread */
	int leader_fd;
	int fd;
};

struct open_events {
	GPtrArray *events;
	const struct scope *scope;
	int program_fd, branch_program_fd;
	bool enabled;
	GArray *open;		      /* struct event_fd */
	enum placement *placements;   /* for each event */
	struct event_reading *closed; /* for each event: what its closed descriptors had counted */
	GHashTable *cpu_marks;	      /* for each CPU that has events, its hotplug_mark */
};

static void clear_event_fd(void *item)
{
	struct event_fd *one = item;

	close_fd(&one->fd);
	close_fd(&one->leader_fd);
}

static void switch_event_fd(const struct event_fd *one, unsigned long request)
{
	ioctl(one->leader_fd >= 0 ? one->leader_fd : one->fd, request, PERF_IOC_FLAG_GROUP);
}

static void prepare(struct event *event, uint32_t index, enum placement placement,
		    const struct target *target)
{
	bool follows_command = target_follows_command(target);
	bool inherit = placement == ON_THREADS && !target->tids->len;

	for (struct event *each = event; each; each = each->leader) {
		each->attr.disabled = true;
		each->attr.inherit = inherit;
		each->attr.inherit_thread = inherit && !follows_command;
	}
	event->attr.sig_data = index;
	event->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	event->attr.exclude_idle = false;
}

/* On failure errno says why. */
static bool open_one(struct open_events *opened, uint32_t index, pid_t pid, int cpu, GError **error)
{
	struct event *event = opened->events->pdata[index];
	enum placement placement = opened->placements[index];
	unsigned long flags = placement == ON_CGROUPS ? PERF_FLAG_PID_CGROUP : 0;
	autoclose int leader_fd = -1;

	prepare(event, index, placement, opened->scope->target);
	if (event->leader) {
		leader_fd = event_open(event->leader, pid, cpu, -1, flags, error);
		if (leader_fd < 0)
			return false;
	}

	autoclose int fd = event_open(event, pid, cpu, leader_fd, flags, error);
	int program_fd = event_has_branches(event) ? opened->branch_program_fd : opened->program_fd;

	if (fd < 0)
		return false;
	if (!event->counted_only && ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd) < 0)
		return error_errno(error, "cannot attach BPF to event %s%s", event->name,
				   errno == ENOENT ? " (the kernel needs CONFIG_EVENT_TRACING)"
						   : "");

	struct event_fd one = { index, cpu, g_steal_fd(&leader_fd), g_steal_fd(&fd) };

	g_array_append_val(opened->open, one);
	if (opened->enabled)
		switch_event_fd(&one, PERF_EVENT_IOC_ENABLE);
	return true;
}

static bool open_on_cpu(struct open_events *opened, uint32_t index, int cpu, GError **error)
{
	const GArray *cgroups = opened->scope->cgroup_fds;

	if (opened->placements[index] == ON_THREADS || opened->placements[index] == NOWHERE ||
	    !event_runs_on(opened->events->pdata[index], cpu))
		return true;
	if (opened->placements[index] == ON_CPUS)
		return open_one(opened, index, -1, cpu, error);
	for (guint i = 0; i < cgroups->len; i++)
		if (!open_one(opened, index, g_array_index(cgroups, int, i), cpu, error))
			return false;
	return true;
}

/* A thread born meanwhile may or may not have inherited the event, so that spoils the attempt. */
static bool try_threads(struct open_events *opened, uint32_t index)
{
	g_autoptr(GArray) tids = scope_threads(opened->scope);
	struct rlimit descriptors;

	getrlimit(RLIMIT_NOFILE, &descriptors);
	if ((uint64_t)tids->len * opened->events->len > descriptors.rlim_cur / 4)
		return false;
	for (guint i = 0; i < tids->len; i++)
		if (!open_one(opened, index, g_array_index(tids, int, i), -1, NULL) &&
		    errno != ESRCH)
			return false;
	return scope_has_no_new_threads(opened->scope, tids);
}

static bool is_felt(const struct event *event)
{
	if (event->attr.freq)
		return event->attr.sample_freq > UNFELT_HZ;
	return !event_is_clock(event) || event->attr.sample_period < NS_PER_SECOND / UNFELT_HZ;
}

static bool open_on_cpus(struct open_events *opened, uint32_t index, const GArray *cpus,
			 GError **error)
{
	for (guint i = 0; i < cpus->len; i++)
		if (!open_on_cpu(opened, index, g_array_index(cpus, int, i), error))
			return false;
	return true;
}

/* A total is the target's alone only if the event follows it. */
static bool try_command(struct open_events *opened, uint32_t index)
{
	struct event *event = opened->events->pdata[index];

	return event->counted_only && target_follows_command(opened->scope->target) &&
	       open_one(opened, index, child_pid(opened->scope->child), -1, NULL);
}

/* BPF filters whatever the placement, so the CPUs can always stand in for a narrower one. */
static bool place_event(struct open_events *opened, uint32_t index, const GArray *cpus,
			GError **error)
{
	const struct target *target = opened->scope->target;
	const struct event *event = opened->events->pdata[index];
	/* A child would start with a whole period, and a short one would never be sampled. */
	bool names_tasks = (target->pids->len && !target->children) || target->tids->len;
	guint before = opened->open->len;

	opened->placements[index] =
		event->samples_from || event->waits || event_is_tracepoint(event) ? NOWHERE
										  : ON_THREADS;
	if (opened->placements[index] == NOWHERE || try_command(opened, index))
		return true;
	for (int i = 0;
	     i < FOLLOW_ATTEMPTS && names_tasks && !event->per_cpu_only && is_felt(event); i++) {
		if (try_threads(opened, index))
			return true;
		g_array_set_size(opened->open, before);
	}
	opened->placements[index] = ON_CGROUPS;
	if (target->cgroups->len && !event->per_cpu_only && open_on_cpus(opened, index, cpus, NULL))
		return true;
	g_array_set_size(opened->open, before);
	opened->placements[index] = ON_CPUS;
	return open_on_cpus(opened, index, cpus, error);
}

/* A CPU's topology folder is made anew each time that it comes online. */
static void *hotplug_mark(int cpu)
{
	g_autofree char *path = g_strdup_printf("/sys/devices/system/cpu/cpu%d/topology", cpu);
	struct stat status;

	return GSIZE_TO_POINTER(stat(path, &status) == 0 ? status.st_ino : 1);
}

static GArray *wanted_cpus(const struct target *target)
{
	GArray *cpus = cpus_online();

	for (guint i = cpus->len; target->cpus->len && i-- > 0;)
		if (!cpus_contain(target->cpus, g_array_index(cpus, int, i)))
			g_array_remove_index(cpus, i);
	return cpus;
}

struct open_events *open_events_create(GPtrArray *events, const struct scope *scope, int program_fd,
				       int branch_program_fd, GError **error)
{
	struct open_events *opened = g_new(struct open_events, 1);
	g_autoptr(GArray) cpus = wanted_cpus(scope->target);

	*opened = (struct open_events){
		.events = events,
		.scope = scope,
		.program_fd = program_fd,
		.branch_program_fd = branch_program_fd,
		.open = g_array_new(false, false, sizeof(struct event_fd)),
		.placements = g_new0(enum placement, events->len),
		.closed = g_new0(struct event_reading, events->len),
		.cpu_marks = g_hash_table_new(NULL, NULL),
	};
	g_array_set_clear_func(opened->open, clear_event_fd);
	for (guint i = 0; i < cpus->len; i++) {
		int cpu = g_array_index(cpus, int, i);

		g_hash_table_insert(opened->cpu_marks, GINT_TO_POINTER(cpu), hotplug_mark(cpu));
	}
	for (guint i = 0; i < events->len; i++) {
		if (!place_event(opened, i, cpus, error)) {
			open_events_destroy(opened);
			return NULL;
		}
	}
	if (!cpus->len)
		notice("no CPU of -C is online; sampling starts when one is");
	return opened;
}

void open_events_destroy(struct open_events *opened)
{
	g_array_unref(opened->open);
	g_hash_table_unref(opened->cpu_marks);
	g_free(opened->placements);
	g_free(opened->closed);
	g_free(opened);
}

/*
 * Clocks that start together stay in step. The timer's samples would then never see another CPU
 * write to their line, as that CPU would be in a sample too. So the starts are spread over a
 * period.
 */
static uint64_t stagger_ns(const struct open_events *opened)
{
	for (guint i = 0; i < opened->events->len && opened->open->len > 1; i++) {
		const struct event *event = opened->events->pdata[i];

		if (event->source != SOURCE_TIMER)
			continue;

		uint64_t period_ns = event->attr.freq ? NS_PER_SECOND / event->attr.sample_freq
						      : event->attr.sample_period;

		return MIN(period_ns / opened->open->len, MOST_STAGGER_NS);
	}
	return 0;
}

/* A sleep would be far too coarse. */
static void spin_for(uint64_t ns)
{
	for (int64_t end = g_get_monotonic_time() + ns / 1000; g_get_monotonic_time() < end;)
		;
}

static void switch_all(struct open_events *opened, bool on)
{
	uint64_t gap_ns = on ? stagger_ns(opened) : 0;

	opened->enabled = on;
	for (guint i = 0; i < opened->open->len; i++) {
		spin_for(i ? gap_ns : 0);
		switch_event_fd(&g_array_index(opened->open, struct event_fd, i),
				on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE);
	}
}

void open_events_enable(struct open_events *opened)
{
	switch_all(opened, true);
}

void open_events_disable(struct open_events *opened)
{
	switch_all(opened, false);
}

static void add_reading(struct event_reading *sum, const struct event_fd *one)
{
	uint64_t values[3];

	if (read(one->fd, values, sizeof(values)) != sizeof(values))
		return;
	sum->count += values[0];
	sum->enabled_ns += values[1];
	sum->running_ns += values[2];
	sum->places++;
}

struct event_reading open_events_read(const struct open_events *opened, uint32_t event_index)
{
	struct event_reading sum = opened->closed[event_index];

	for (guint i = 0; i < opened->open->len; i++)
		if (g_array_index(opened->open, struct event_fd, i).event_index == event_index)
			add_reading(&sum, &g_array_index(opened->open, struct event_fd, i));
	return sum;
}

static void reopen_cpu(struct open_events *opened, int cpu)
{
	for (guint i = opened->open->len; i-- > 0;) {
		struct event_fd *one = &g_array_index(opened->open, struct event_fd, i);

		if (one->cpu == cpu) {
			add_reading(&opened->closed[one->event_index], one);
			g_array_remove_index_fast(opened->open, i);
		}
	}
	for (guint i = 0; i < opened->events->len; i++) {
		g_autoptr(GError) error = NULL;

		if (!open_on_cpu(opened, i, cpu, &error) && errno != ENODEV)
			notice("CPU %d came online, but is not sampled: %s", cpu, error->message);
		if (error && errno == ENODEV)
			g_hash_table_remove(opened->cpu_marks, GINT_TO_POINTER(cpu));
	}
}

void open_events_follow_hotplug(struct open_events *opened)
{
	g_autoptr(GArray) cpus = wanted_cpus(opened->scope->target);

	for (guint i = 0; i < cpus->len; i++) {
		int cpu = g_array_index(cpus, int, i);
		void *mark = hotplug_mark(cpu);

		if (g_hash_table_lookup(opened->cpu_marks, GINT_TO_POINTER(cpu)) != mark) {
			g_hash_table_insert(opened->cpu_marks, GINT_TO_POINTER(cpu), mark);
			reopen_cpu(opened, cpu);
		}
	}
}
