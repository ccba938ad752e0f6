/* The open perf events of a run: where they are placed, and what they counted. */
#pragma once

#include "capture/scope.h"
#include "event/event.h"

struct taps;

/*
 * Opens each event, disabled, and attaches the program to those that sample. BPF knows an event by
 * its index in the array, which is borrowed.
 */
struct taps *taps_open(GPtrArray *events, const struct scope *scope, int program_fd,
		       GError **error);
void taps_close(struct taps *taps);

void taps_enable(struct taps *taps);
void taps_disable(struct taps *taps);
/* Opens the events again on CPUs that came online, as going offline removes them. */
void taps_follow_hotplug(struct taps *taps);

/* An event's totals since it was opened. */
struct tap_reading {
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns;
	uint32_t places; /* the CPUs or threads that it is open on */
};

struct tap_reading taps_read(const struct taps *taps, uint32_t event_index);
