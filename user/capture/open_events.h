/* The open perf events of a run: where they are placed, and what they counted. */
#pragma once

#include "event/event.h"
#include "target/scope.h"

struct open_events;

/*
 * Opens each event, disabled, and attaches a program to those that sample: the second one if they
 * have branch records. BPF knows an event by its index in the array, which is borrowed.
 */
struct open_events *open_events_create(GPtrArray *events, const struct scope *scope, int program_fd,
				       int branch_program_fd, GError **error);
void open_events_destroy(struct open_events *opened);

void open_events_enable(struct open_events *opened);
void open_events_disable(struct open_events *opened);
/* Opens the events again on CPUs that came online, as going offline removes them. */
void open_events_follow_hotplug(struct open_events *opened);

/* An event's totals since it was opened. */
struct event_reading {
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint32_t places; /* the CPUs or threads that it is open on */
};

struct event_reading open_events_read(const struct open_events *opened, uint32_t event_index);
