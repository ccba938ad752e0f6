/* The samples with data in DRAM, by what the data is and how the code goes through it. */
#pragma once

#include "findings/inquiry.h"
#include "profile/translation.h"

struct dram_group {
	/* The name of the struct; or of the object, if that has its own; or of the field. */
	const char *subject;
	const struct layout *layout; /* or NULL */
	/* All that neither step nor stride are one group, of the kind that has most of its cost. */
	enum traversal_kind kind;
	bool is_dense; /* it steps through its data, and uses most of each line */
	uint32_t line_bytes;

	double cost, cost_by_kind[TRAVERSAL_COUNT];
	uint64_t samples;
	uint64_t scattered, in_order; /* of those, by the timer's probes of a line nearby */
	uint64_t bytes;		      /* about how much memory the addresses are spread over */
	GHashTable *fields;	      /* from a field to its number of samples */
	struct translation translation;
	/* Of the instruction that costs the most. */
	const struct sample_key *example;
	struct traversal traversal;
	double example_cost;
};

/* The array owns its struct dram_group, which point into the profile. The costliest is first. */
GPtrArray *dram_groups_find(const struct inquiry *inquiry);
/* The cost of all samples in the code around the example, which stands for its loop. */
double dram_group_loop_cost(const struct inquiry *inquiry, const struct dram_group *group);
