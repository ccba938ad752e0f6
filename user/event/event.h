/* Perf events: what the user named, resolved for this machine, and opened. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/error.h"
#include "profile/profile.h"
#include "sys/machine.h"

/* One event on one PMU. On a hybrid CPU a name gives one for each kind of core. */
struct event {
	char *name; /* as the user spelt it */
	struct perf_event_attr attr;
	GArray *cpus; /* of int: the only CPUs where it opens; NULL for all */
	/* Owned; to be opened first, as a plain counter that leads its group. */
	struct event *leader;
	uint8_t least_precise; /* event_open steps attr.precise_ip down as far as this */
	bool per_cpu_only;     /* it cannot follow a task or a cgroup */
	/* What the user asked for. Where attr cannot say it, or skid defeats it, BPF filters. */
	bool user_only;
	bool kernel_only;
	uint32_t least_latency;
	bool counted_only; /* not sampled: only its total is read */
	/* If set, it is not opened, and gets the samples that this one takes in user code. */
	const struct event *samples_from;
	/* `off-cpu` and `wall` are not opened: the scheduler's hooks measure them. */
	bool waits;
	bool divides_running_time; /* the timer that gives `wall` its running stacks */
	/* What its samples mean. */
	enum source source; /* SOURCE_NONE unless it samples memory */
	enum op op;	    /* implied by the event, for samples with no data source */
	enum level level;
	bool patched_ip; /* the sample's IP comes from the PMU, not from the interrupt */
	/* Where it came from. */
	const struct machine *machine;
	const struct pmu *pmu; /* NULL for the kernel's own events, and without a PMU */
	unsigned int item;     /* the same for all the events that one name gave */
	unsigned int group;    /* the same for all that stood in one pair of braces; else 0 */
	char *unsupported;     /* why it is known not to work here, and what to use */
	char *meaning;	       /* the native events that it was read as, if its name hides them */
	bool part_of_sum;      /* the name stands for a sum or difference of several events */
	bool subtracted;
	/* A count times the scale is in this unit; NULL for plain counts. */
	char *unit;
	double scale;
};

/* An event with no attributes yet. The machine must outlive it. */
struct event *event_create(const struct machine *machine, const struct pmu *pmu);
void event_destroy(struct event *event);
DEFINE_AUTOPTR(event, event_destroy)
/* An empty array that owns its events. */
GPtrArray *events_create(void);

static inline enum profile_kind event_profile_kind(const struct event *event)
{
	return event->source == SOURCE_NONE ? PROFILE_STACKS : PROFILE_MEMORY;
}

static inline bool event_has_branches(const struct event *event)
{
	return event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK;
}

bool event_runs_on(const struct event *event, int cpu);

/*
 * perf_event_open, close-on-exec. It lowers attr.precise_ip to what is granted. On failure it
 * returns -1 with errno set, and an error that gives the cause and the cure.
 */
int event_open(struct event *event, pid_t pid, int cpu, int group_fd, unsigned long flags,
	       GError **error);
/* A new phrase for profile_event.detail, true once the event was opened. */
char *event_describe(const struct event *event);
/* The part of such an error that does not name the event. */
const char *event_error_cause(const struct event *event, const GError *error);
/* Opens it, with its leader, and closes it again. As event_open, it sets errno. */
bool event_try(struct event *event, GError **error);

/* Whether the CPU's own counters count it. */
bool event_is_core(const struct event *event);
bool event_is_ibs(const struct event *event);
bool event_is_spe(const struct event *event);
/* Whether it follows instructions that a POWER CPU marks. */
bool event_is_marked(const struct event *event);
bool event_is_software(const struct event *event, enum perf_sw_ids id);
bool event_is_tracepoint(const struct event *event);
bool event_is_clock(const struct event *event);
/* Page faults and breakpoints, whose samples have an address. */
bool event_is_fault(const struct event *event);
/* Whether it is a PERF_TYPE_HARDWARE or PERF_TYPE_HW_CACHE event with this config, on any PMU. */
bool event_is_generic(const struct event *event, uint32_t type, uint32_t config);
/* Whether it has the code of that name in its PMU's sysfs folder. */
bool event_is_alias(const struct event *event, const char *alias);
/* The code that the CPU is given for it. False for a generic event of which sysfs does not tell. */
bool event_native_code(const struct event *event, uint64_t *config);
