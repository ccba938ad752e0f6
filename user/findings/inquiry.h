/* What the searches for each kind of finding share. */
#pragma once

#include "findings/findings.h"
#include "profile/listing.h"

/* Fewer samples than this are no evidence. */
#define LEAST_FINDING_SAMPLES 20

struct inquiry {
	const struct profile *profile;
	struct findings *findings;
	bool by_latency; /* costs are latencies, not weights */
	double cost;	 /* of all samples that count */
	/* From hardware, a smaller cost is too small a part of the run's time. Otherwise 0. */
	double least_cost;
	GHashTable *layouts; /* from a field to its struct layout */
};

/* Whether the sample is from the source that the findings rest on. */
bool inquiry_counts(const struct inquiry *inquiry, const struct sample_key *key);

static inline double inquiry_cost(const struct inquiry *inquiry, uint64_t weight,
				  uint64_t latency_cycles)
{
	return (double)(inquiry->by_latency ? latency_cycles : weight);
}

/* Whether so much is worth a finding of a kind that needs at least this share. */
bool inquiry_matters(const struct inquiry *inquiry, double cost, uint64_t samples, double share);
/* Takes the finding's texts. */
void inquiry_add(struct inquiry *inquiry, struct finding finding, double cost);

/* A new string: "sum_list (list.c:12)", in the program's own source if it can be. */
char *code_text_of(const struct stack *stack);
/* Whether the level lies beyond all caches. */
bool level_is_memory(enum level level);

void sharing_search(struct inquiry *inquiry);
/* Returns a new sentence on where most of the wait for DRAM is, or NULL if there is none. */
char *dram_search(struct inquiry *inquiry);
