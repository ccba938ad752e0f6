/* An SPE record as a sample of a profile, in a recording and in a live run alike. */
#pragma once

#include "data_source.h"
#include "input/perfdata/places.h"
#include "input/spe/packets.h"

struct spe_sample {
	struct recorded_sample recorded; /* the caller sets the period, and any cgroup */
	struct access_class access;
	bool has_thread;
};

/* `running` is the thread that perf's records have on the CPU at its time, or NULL. */
struct spe_sample spe_sample_of(const struct spe_record *record, uint32_t cpu, uint64_t midr,
				const struct processes *processes,
				const struct record_origin *running);
/* Its key, with as much as places->detail asks for. */
struct sample_key spe_sample_key(const struct spe_sample *sample, struct places *places,
				 const struct recording *recording);
void spe_sample_add(const struct spe_sample *sample, const struct sample_key *key,
		    const struct places *places);
