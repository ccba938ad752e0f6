/* Switches a profiler's perf events on and off from outside, so that a benchmark can take turns. */
#pragma once

#include <err.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/pidfd.h>
#include <unistd.h>

#define MOST_DESCRIPTORS 4096

struct borrowed_events {
	int fds[MOST_DESCRIPTORS];
	int count;
};

static inline void events_borrow(struct borrowed_events *events, int pid)
{
	int process = pidfd_open(pid, 0);

	for (int number = 0; number < MOST_DESCRIPTORS; number++) {
		char path[64], target[64] = "";

		snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, number);
		if (readlink(path, target, sizeof(target) - 1) < 0 ||
		    strcmp(target, "anon_inode:[perf_event]") != 0)
			continue;
		if ((events->fds[events->count++] = pidfd_getfd(process, number, 0)) < 0)
			err(1, "cannot borrow %s", path);
	}
}

static inline void events_switch(const struct borrowed_events *events, bool on)
{
	for (int i = 0; i < events->count; i++)
		if (ioctl(events->fds[i], on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0) <
		    0)
			err(1, "cannot switch an event");
}
