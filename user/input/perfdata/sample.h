/* The fields of the kernel's records, whose layout each event's attributes choose. */
#pragma once

#include "input/perfdata/recording.h"

/* A field that was not recorded is zero, or an empty cursor. */
struct recorded_sample {
	const struct recorded_event *event;
	uint64_t ip, time, address, period, latency, data_source, cgroup;
	uint32_t pid, tid, cpu;
	uint16_t mode; /* PERF_RECORD_MISC_KERNEL or one of its like */
	bool is_deferred;
	uint64_t cookie;	  /* if deferred; the chain then has only the kernel's frames */
	struct cursor user_chain; /* the rest, once deferred.h has found it */
	struct cursor group;	  /* for each member: its count, its id and perhaps its losses */
	struct cursor chain;	  /* addresses, innermost first, with markers between */
	struct cursor registers;  /* those of attr.sample_regs_user */
	const struct arch *arch;  /* whose they are; NULL if we do not know it */
	struct cursor stack;	  /* from the stack pointer up */
};

/* False if the record is too short, or belongs to no event. */
bool sample_parse(const struct recording *recording, const struct record *record,
		  struct recorded_sample *sample);
/* Of any of the kernel's records; 0 if it has none. */
uint64_t record_time(const struct recording *recording, const struct record *record);
/* Likewise, of one that is no sample. */
uint32_t record_tid(const struct recording *recording, const struct record *record);
