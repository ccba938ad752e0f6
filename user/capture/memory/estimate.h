/* The user-space side of bpf/memory/estimate.h: feeds it recipes, and reads its probes. */
#pragma once

#include "capture/memory/late_accesses.h"
#include "capture/options.h"

struct estimate;
struct sampler_bpf;

/* What the timer source takes for each possible CPU. */
size_t estimate_bytes_per_cpu(void);
/* Before the load, and only if the sampler estimates. Counts its maps in the budget. */
void estimate_configure(struct sampler_bpf *bpf, struct budget *budget);

/* Calibrates the probe. */
struct estimate *estimate_create(struct sampler_bpf *bpf, const struct capture_options *options,
				 const struct budget *budget, GError **error);
void estimate_destroy(struct estimate *estimate);

/* It takes MESSAGE_ESTIMATE. */
struct late_accesses *estimate_late_accesses(const struct estimate *estimate);
/* Gives levels to an interval's timer samples, and drops those that --level or --op leaves out. */
void estimate_finish(struct estimate *estimate, struct profile *profile);
