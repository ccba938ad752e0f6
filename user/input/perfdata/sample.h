/* The fields of the kernel's records, whose layout each event's attributes choose. */
#pragma once

#include "input/perfdata/recording.h"

/* A field that was not recorded is zero, or an empty cursor. */
struct recorded_sample {
	const struct recorded_event *event;
	uint64_t ip, time, address, period, latency, data_source, cgroup;
	uint32_t pid, tid, cpu;
	struct cursor group;	 /* for each member: its count, its id and perhaps its losses */
	struct cursor chain;	 /* addresses, innermost first, with markers between */
	struct cursor registers; /* those of attr.sample_regs_user, in a 64-bit process */
	struct cursor stack;	 /* from the stack pointer up */
};

/* False if the record is too short, or belongs to no event. */
bool sample_parse(const struct recording *recording, const struct record *record,
		  struct recorded_sample *sample);
/* Of any of the kernel's records; 0 if it has none. */
uint64_t record_time(const struct recording *recording, const struct record *record);
