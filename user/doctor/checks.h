/* What works on a machine, and why not more. The checks change nothing, and need no privilege. */
#pragma once

#include "sys/machine.h"

enum health {
	HEALTH_GOOD,
	HEALTH_LIMITED, /* hotmap works, with less */
	HEALTH_BROKEN,	/* nothing can be sampled */
	HEALTH_NEUTRAL, /* a fact, or something that this kind of CPU never has */
};

extern const char *const health_names[];

struct finding {
	const char *check;
	enum health health;
	char *detail;
	const char *cure; /* NULL if nothing needs doing */
};

/* An array of struct finding, which owns their details. */
GArray *doctor_examine(const struct machine *machine);
