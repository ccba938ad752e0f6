/* Whom to profile. Targets of different kinds intersect; none at all means every process. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct target {
	bool all;	    /* -a was given */
	GArray *pids;	    /* of int, in our PID namespace; never NULL, like the other lists */
	GArray *tids;	    /* of int */
	GPtrArray *cgroups; /* paths, as typed */
	GArray *cpus;	    /* of int */
	char **command;	    /* borrowed, or NULL */
	bool children;	    /* the descendants of `pids` too */
	bool idle;	    /* keep the idle task */
};

void target_init(struct target *target);
void target_deinit(struct target *target);

/* Whether the command is what is profiled, instead of only setting the duration. */
bool target_follows_command(const struct target *target);
/* A new phrase, such as "pid 4121" or "all processes on CPU 0,1". */
char *target_describe(const struct target *target);
