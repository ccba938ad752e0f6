/* Writes a perf.data of one thread. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>

#define EVENT_ID 1

struct recording {
	FILE *file;
	struct perf_event_attr attr;
	uint32_t pid, cpu;
	uint64_t time;
};

/* The attributes get a sample_type of IDENTIFIER, IP, TID, TIME and CPU, beside what they have. */
void recording_begin(struct recording *recording, const char *path);
void recording_end(struct recording *recording);

void put_record(struct recording *recording, uint32_t type, uint16_t misc, const void *body,
		size_t size);
/* One of the kernel's, whose body is some words and perhaps a name. */
void put_sideband(struct recording *recording, uint32_t type, uint16_t misc, const uint64_t *words,
		  size_t count, const char *name);
/* A record for each mapping of code that the process has got since the last call. */
void put_new_mappings(struct recording *recording);

static inline uint64_t both_ids(const struct recording *recording)
{
	return (uint64_t)recording->pid << 32 | recording->pid;
}
