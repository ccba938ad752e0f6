/* What the writer and the reader of pprof agree on, beside the schema in pprof.proto. */
#pragma once

#include "pprof.pb-c.h"
#include "profile/listing.h"

/* Only a profile with a wait event is written as version 2. */
#define PPROF_FORMAT_VERSION 2

#define PPROF_SAMPLES "samples"
#define PPROF_LATENCY "latency"
#define PPROF_LATENCY_SAMPLES "latency_samples"

enum pprof_label {
	LABEL_PROCESS,
	LABEL_THREAD,
	LABEL_CGROUP,
	LABEL_UNIT, /* this and the next two follow from the cgroup, and are not read back */
	LABEL_CONTAINER_ID,
	LABEL_POD_UID,
	LABEL_NAMESPACE,
	LABEL_POD,
	LABEL_CONTAINER,
	LABEL_EVENT,
	LABEL_OP,
	LABEL_LEVEL,
	LABEL_STATE,
	LABEL_DATA,
	LABEL_FIELD,
	LABEL_RIVAL,
	LABEL_TRUNCATED,
	LABEL_TLB_MISS,
	LABEL_LOCKED,
	LABEL_DOUBTFUL,
	LABEL_MODIFIED,
	LABEL_NEXT_NODE,
	LABEL_POOLED,
	LABEL_SCATTERED,
	LABEL_IN_ORDER,
	LABEL_SMALL_PAGE,
	LABEL_HUGE_PAGE,
	LABEL_TRANSLATION_KNOWN,
	/* The rest have numbers for values. */
	LABEL_PID,
	LABEL_TID,
	LABEL_CPU,
	LABEL_NODE,
	LABEL_DATA_OFFSET,
	LABEL_PAGE, /* this and the next two are in the order of enum grain */
	LABEL_CACHELINE,
	LABEL_ADDRESS,
	LABEL_COUNT,
};

extern const char *const pprof_label_names[LABEL_COUNT];
/* The enum access_flag that a label stands for, or 0. */
extern const uint16_t pprof_label_flags[LABEL_COUNT];
extern const char *const pprof_rivals[RIVAL_COUNT];
extern const char *const pprof_traversal_kinds[TRAVERSAL_COUNT];
extern const char *const pprof_profile_kinds[PROFILE_MEMORY + 1];
extern const char *const pprof_module_kinds[MODULE_STATE + 1];
extern const char *const pprof_data_kinds[DATA_ANONYMOUS + 1];
