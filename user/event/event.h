/* Perf events: what the user named, resolved for this machine, and opened. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "base/error.h"
#include "profile/profile.h"

/* One event on one PMU. On a hybrid CPU a name gives one for each kind of core. */
struct event {
	char *name; /* as the user spelt it */
	struct perf_event_attr attr;
	GArray *cpus; /* of int: the only CPUs where it opens; NULL for all */
	struct event
		*leader; /* owned; to be opened first, as a plain counter that leads its group */
	uint8_t least_precise; /* event_open steps attr.precise_ip down as far as this */
	bool per_cpu_only;     /* it cannot follow a task or a cgroup */
	/* What the user asked for. Where attr cannot say it, or skid defeats it, BPF filters. */
	bool user_only;
	bool kernel_only;
	uint32_t least_latency;
	bool counted_only; /* not sampled: only its total is read */
	/* What its samples mean. */
	enum source source; /* SOURCE_NONE unless it samples memory */
	enum op op;	    /* implied by the event, for samples with no data source */
	enum level level;
	bool patched_ip; /* the sample's IP comes from PEBS or IBS, not from the interrupt */
};

void event_destroy(struct event *event);
bool event_runs_on(const struct event *event, int cpu);

/*
 * perf_event_open, close-on-exec. It lowers attr.precise_ip to what is granted. On failure it
 * returns -1 with errno set, and an error that gives the cause and the cure.
 */
int event_open(struct event *event, pid_t pid, int cpu, int group_fd, unsigned long flags,
	       GError **error);
/* A new phrase for profile_event.detail, true once the event was opened. */
char *event_describe(const struct event *event);
