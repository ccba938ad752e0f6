/* Opens events, and turns the kernel's few error numbers into a cause and a cure. */
#include <sched.h>

#include "base/text.h"
#include "event/event.h"
#include "sys/support.h"

#define REFUSAL "cannot use the event "

static char *phrase(struct obstacle obstacle)
{
	return g_strdup_printf("%s; %s", obstacle.cause, obstacle.cure);
}

static char *explain_denial(const struct event *event, pid_t pid, unsigned long flags)
{
	struct obstacle obstacle =
		obstacle_to_events(event->machine, pid == -1 || flags & PERF_FLAG_PID_CGROUP,
				   !event->attr.exclude_kernel);

	if (obstacle.cause)
		return phrase(obstacle);
	if (pid > 0 && !(flags & PERF_FLAG_PID_CGROUP))
		return g_strdup_printf("we may not watch task %d; run as its owner or as root",
				       pid);
	return g_strdup("a seccomp filter or a security module forbids perf_event_open; give a "
			"container CAP_PERFMON and CAP_BPF, or run on its host");
}

static char *explain_breakpoint(const struct machine *machine, int code)
{
	if (!vendor_is_x86(machine->vendor))
		return g_strdup(
			code == ENOSPC
				? "all breakpoint registers are in use; watch fewer addresses"
				: "this CPU cannot watch that; try 8 bytes at a multiple of 8, for "
				  "w or rw");
	if (code == ENOSPC)
		return g_strdup("all four breakpoint registers are in use; watch fewer addresses");
	return g_strdup("x86 watches 1, 2, 4 or 8 bytes at an address that is a multiple of that "
			"length, for w, rw or x, and never for r alone");
}

/* The kernel does not say what it disliked, so this goes from the likeliest cause down. */
static char *explain_refusal(const struct event *event, int code, int group_fd)
{
	const struct perf_event_attr *attr = &event->attr;
	const struct machine *machine = event->machine;
	uint64_t most_hz = machine_sysctl(machine, "perf_event_max_sample_rate", INT64_MAX);
	struct obstacle counters = obstacle_to_counters(machine);
	struct obstacle precision = obstacle_to_memory_sampling(machine);

	if (attr->freq && attr->sample_freq > most_hz)
		return g_strdup_printf("%s Hz is over the kernel's limit of %s; give a lower -F, "
				       "or raise kernel.perf_event_max_sample_rate with sysctl",
				       COUNT_TEXT(attr->sample_freq), COUNT_TEXT(most_hz));
	if (attr->type == PERF_TYPE_BREAKPOINT)
		return explain_breakpoint(machine, code);
	if (event_is_core(event) && counters.cause)
		return phrase(counters);
	if (event_has_branches(event) && obstacle_to_branches(machine).cause)
		return phrase(obstacle_to_branches(machine));
	if (event_has_branches(event) && event->pmu && pmu_has_event(event->pmu, BRS_EVENT))
		return g_strdup("this CPU has branch records only for " BRS_EVENT
				", at a period over 16; leave out -e and -F");
	if (attr->precise_ip && machine->vendor == VENDOR_AMD && !precision.cause)
		return g_strdup("on AMD only cycles, r076 and r0c1 are precise, through IBS; use "
				"one of them, or leave out the p modifier");
	if (attr->precise_ip && precision.cause)
		return g_strdup_printf(
			"it cannot be precise, as %s; leave out the p modifier, or %s",
			precision.cause, precision.cure);
	if (attr->precise_ip && code != ENOENT)
		return g_strdup("this CPU cannot sample it precisely; leave out the p modifier");
	if (event->pmu && !event->pmu->is_core && !event_is_ibs(event)) {
		if (attr->sample_period)
			return g_strdup_printf("the %s PMU counts but cannot sample; use 'hotmap "
					       "stat'",
					       event->pmu->name);
		if (attr->exclude_user || attr->exclude_kernel)
			return g_strdup_printf(
				"the %s PMU cannot tell user from kernel code; leave "
				"out the u or k modifier, which needs root",
				event->pmu->name);
	}
	if (group_fd >= 0 && code == EINVAL && machine->vendor == VENDOR_POWER)
		return g_strdup("another event of its group needs the same counter, or disagrees "
				"with it about prefetches; split the group");
	if (group_fd >= 0 && code == EINVAL)
		return g_strdup("its group needs more counters than the CPU has, or mixes PMUs; "
				"split the group");
	if (attr->sample_period && code == EOPNOTSUPP)
		return g_strdup("this PMU has no interrupt to sample with; use -e cpu-clock");
	return g_strdup("it is not supported by this CPU or kernel; 'hotmap list' shows what is");
}

static char *explain(const struct event *event, int code, pid_t pid, int cpu, int group_fd,
		     unsigned long flags)
{
	switch (code) {
	case EACCES:
	case EPERM:
		return explain_denial(event, pid, flags);
	case ESRCH:
		return g_strdup_printf("task %d has exited", pid);
	case EMFILE:
	case ENFILE:
		return g_strdup("too many files are open; raise the limit with 'ulimit -n'");
	case ENOSYS:
		return g_strdup("this kernel or sandbox has no perf events; use a kernel with "
				"CONFIG_PERF_EVENTS");
	case EBUSY:
		return g_strdup("another profiler has the PMU to itself; stop that one first");
	case ENODEV:
		return cpu >= 0 ? g_strdup_printf("CPU %d is offline, or lacks this event", cpu)
				: explain_refusal(event, code, group_fd);
	case ENOENT:
	case EINVAL:
	case ENOSPC:
	case ENXIO:
	case EOPNOTSUPP:
		return explain_refusal(event, code, group_fd);
	default:
		return g_strdup_printf("%s; 'hotmap doctor' may say why", g_strerror(code));
	}
}

static int open_most_precise(struct event *event, pid_t pid, int cpu, int group_fd,
			     unsigned long flags)
{
	struct perf_event_attr attr = event->attr;
	int fd;

	while ((fd = event->machine->open_event(&attr, pid, cpu, group_fd, flags)) < 0) {
		if (attr.precise_ip <= event->least_precise ||
		    (errno != EOPNOTSUPP && errno != EINVAL && errno != ENOENT))
			return -1;
		attr.precise_ip--;
	}
	if (attr.precise_ip != event->attr.precise_ip) {
		event->attr.precise_ip = attr.precise_ip;
		event->patched_ip &= attr.precise_ip > 0;
	}
	return fd;
}

int event_open(struct event *event, pid_t pid, int cpu, int group_fd, unsigned long flags,
	       GError **error)
{
	int fd = event->unsupported ? -1
				    : open_most_precise(event, pid, cpu, group_fd,
							flags | PERF_FLAG_FD_CLOEXEC);
	int code = event->unsupported ? ENOENT : errno;

	if (fd >= 0)
		return fd;
	if (error) {
		g_autofree char *why = event->unsupported
					       ? g_strdup(event->unsupported)
					       : explain(event, code, pid, cpu, group_fd, flags);

		error_failed(error, REFUSAL "%s: %s", event->name, why);
	}
	errno = code;
	return -1;
}

const char *event_error_cause(const struct event *event, const GError *error)
{
	g_autofree char *start = g_strconcat(REFUSAL, event->name, ": ", NULL);

	return error->message + (g_str_has_prefix(error->message, start) ? strlen(start) : 0);
}

/* Disabled, so that a trial takes no sample. */
static int open_idle(struct event *event, int group_fd, GError **error)
{
	int cpu = event->cpus		? g_array_index(event->cpus, int, 0)
		  : event->per_cpu_only ? sched_getcpu()
					: -1;
	bool was_disabled = event->attr.disabled;

	event->attr.disabled = true;

	int fd = event_open(event, event->per_cpu_only ? -1 : 0, cpu, group_fd, 0, error);

	event->attr.disabled = was_disabled;
	return fd;
}

bool event_try(struct event *event, GError **error)
{
	autoclose int leader_fd = event->leader ? open_idle(event->leader, -1, error) : -1;

	if (event->leader && leader_fd < 0)
		return false;

	autoclose int fd = open_idle(event, leader_fd, error);

	return fd >= 0;
}
