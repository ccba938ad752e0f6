/*
 * The processes of a live run of SPE. The kernel's records tell what changes. What was there before
 * is read from /proc when a process is first met, and again after records were lost.
 */
#pragma once

#include "input/perfdata/spe_sample.h"
#include "target/scope.h"

struct spe_tasks;

struct spe_tasks_options {
	const struct scope *scope;
	bool checks_ids, checks_cgroups; /* where the kernel samples more than the target */
	uint64_t most_bytes;		 /* past it, all is forgotten and read again */
};

/* It borrows the places' processes and binaries, and finds the files for the latter. */
struct spe_tasks *spe_tasks_create(const struct spe_tasks_options *options,
				   const struct places *places);
void spe_tasks_destroy(struct spe_tasks *tasks);

/* Takes any of the kernel's records, in order of time. */
void spe_tasks_follow(struct spe_tasks *tasks, const struct record *record,
		      struct record_origin origin);
/* Until the next switch there, it is not known which thread runs. */
void spe_tasks_lose_track(struct spe_tasks *tasks, uint32_t cpu);

enum spe_verdict {
	SPE_IN_TARGET,
	SPE_OUTSIDE_TARGET,
	SPE_THREAD_UNKNOWN,
};

/* Makes the sample of a record. If it is in the target, the places are ready for it. */
enum spe_verdict spe_tasks_judge(struct spe_tasks *tasks, const struct spe_record *record,
				 uint32_t cpu, uint64_t midr, struct spe_sample *sample);
/* False if the process has too many, or if this tick has no time left to read them. */
bool spe_tasks_know_mappings(const struct spe_tasks *tasks, uint32_t pid);
/* A few times a second. Only so much is read from /proc between two calls. */
void spe_tasks_tick(struct spe_tasks *tasks);
/* Between two windows: a process may have moved to another cgroup. */
void spe_tasks_refresh(struct spe_tasks *tasks);
