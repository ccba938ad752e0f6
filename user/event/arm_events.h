/* The events that Arm's architecture numbers, and of which sysfs lists those that a core has. */
#pragma once

#include "data_source.h"
#include "event/event.h"

struct arm_event {
	const char *alias;
	uint16_t code;
	const char *description;
	const char *caveat; /* or NULL */
	struct access_rule rule;
};

/* NULL unless it is one that we know, on a PMU that lists it. */
const struct arm_event *arm_event_of(const struct event *event);
/* "" if we do not know the alias. */
const char *arm_event_describe(const char *alias);
/*
 * Makes a generic event the native one, if its PMU lists that. Before Linux 6.6 a generic event
 * cannot be opened on a chosen kind of core, and `branches` is one that Neoverse lacks.
 */
void arm_event_make_native(struct event *event);
