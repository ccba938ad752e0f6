/* The user-space side of bpf/memory/estimate.h: feeds it recipes, and reads its probes. */
#pragma once

#include "capture/budget.h"
#include "capture/files/mapped_files.h"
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

/* Answers MESSAGE_ESTIMATE: writes the recipes of the page that starts at this frame. */
void estimate_add_page(struct estimate *estimate, struct mapped_files *files, uint64_t frame);
/* Gives levels to an interval's timer samples, and drops those that --level leaves out. */
void estimate_finish(struct estimate *estimate, struct profile *profile);
/* Frees the room of the pages whose files were retired. */
void estimate_prune(struct estimate *estimate, const struct mapped_files *files);
