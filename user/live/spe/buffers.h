/*
 * SPE's events and their buffers. Each CPU has an AUX buffer, which the hardware fills, and a ring
 * with the kernel's records of mappings, threads and switches.
 */
#pragma once

#include "input/perfdata/order.h"
#include "input/spe/packets.h"
#include "target/scope.h"

/* The body of a PERF_RECORD_SAMPLE as the buffers give it. */
struct buffered_sample {
	struct spe_record record;
	uint64_t midr;
	uint32_t cpu;
	uint32_t event; /* its index in the array */
};

struct spe_buffers_options {
	GPtrArray *events; /* struct event, one for each SPE PMU */
	const struct scope *scope;
	bool data_mappings;
	uint64_t usual_bytes, most_bytes; /* of all buffers; more than usual only if it must be */
	struct recording *recording;	  /* gets the event that tells the records' layout */
};

struct spe_buffers;

/* It borrows all that the options point to. Nothing is sampled yet. */
struct spe_buffers *spe_buffers_create(const struct spe_buffers_options *options, GError **error);
void spe_buffers_destroy(struct spe_buffers *buffers);
uint64_t spe_buffers_bytes(const struct spe_buffers *buffers);
/* Whether the kernel samples only the target's processes, and only its cgroups. */
bool spe_buffers_follow_tasks(const struct spe_buffers *buffers);
bool spe_buffers_follow_cgroup(const struct spe_buffers *buffers);

void spe_buffers_start(struct spe_buffers *buffers);
void spe_buffers_stop(struct spe_buffers *buffers);
/* For when samples turn out to name their threads. */
void spe_buffers_end_switches(struct spe_buffers *buffers);

/* Call spe_buffers_are_due when this is readable. */
int spe_buffers_fd(const struct spe_buffers *buffers);
bool spe_buffers_are_due(struct spe_buffers *buffers);
/*
 * Empties them into `order` as one round. A PERF_RECORD_LOST comes at the start of its gap, and
 * has just the CPU. What the hardware lost is counted in `lost`.
 */
void spe_buffers_drain(struct spe_buffers *buffers, struct record_order *order, GTree *lost);
