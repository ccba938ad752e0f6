/* A sample's key as the labels that pprof and OTLP carry, and back. */
#pragma once

#include "profile/cgroup_labels.h"
#include "profile/pprof.h"

struct sample_label {
	enum pprof_label name;
	const char *text; /* NULL for a number */
	uint64_t number;
};

/* Zero it, and use it for the samples of one profile. */
struct sample_labels {
	struct sample_label items[LABEL_COUNT];
	size_t count;
	const char *cgroup; /* the last sample's, and what it says */
	struct cgroup_labels owner;
};

/* Replaces the items by those of this sample. */
void sample_labels_fill(struct sample_labels *labels, const struct profile *profile,
			const struct sample_key *key);

/* What a sample's labels say. It borrows their texts. */
struct labelled {
	struct sample_key key;
	struct task task;
	const char *event;
	const char *data;
	const char *state;
};

void labelled_add(struct labelled *sample, const struct sample_label *label);

/* The index of the name among the names, or 0, which is "unknown" in every enum. */
#define PPROF_ENUM(names, name) ((name) ? MAX(NAME_INDEX(names, name), 0) : 0)

/* The name of the value that holds an event's weights. */
const char *pprof_weight_type(const struct profile_event *event);
