/* The fields of the kernel's records, whose layout each event's attributes choose. */
#pragma once

#include "input/perfdata/recording.h"

struct recorded_branch {
	uint64_t from, to;
	uint64_t flags;
};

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
	struct cursor branches;	  /* struct recorded_branch, newest first */
	struct cursor registers;  /* those of attr.sample_regs_user */
	const struct arch *arch;  /* whose they and the chain are; NULL if we do not know it */
	struct cursor stack;	  /* from the stack pointer up */
};

/* False if the record is too short, or belongs to no event. */
bool sample_parse(const struct recording *recording, const struct record *record,
		  struct recorded_sample *sample);
/* Of any of the kernel's records; 0 if it has none. */
uint64_t record_time(const struct recording *recording, const struct record *record);

struct record_origin {
	uint32_t pid, tid; /* 0 if they were not recorded */
	uint32_t cpu;	   /* UINT32_MAX if it was not */
};

/* Where a record that is no sample was written. */
struct record_origin record_origin(const struct recording *recording, const struct record *record);

static inline size_t sample_branch_count(const struct recorded_sample *sample)
{
	return sample->branches.left / sizeof(struct recorded_branch);
}

struct recorded_branch sample_branch(const struct recorded_sample *sample, size_t index);

/* Whether its branches are the calls that have not returned, as with --call-graph lbr. */
static inline bool sample_has_call_stack(const struct recorded_sample *sample)
{
	const struct perf_event_attr *attr = &sample->event->attr;

	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
	       attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}
