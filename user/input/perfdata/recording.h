/* What a perf.data file says about itself: its events, and the machine that it comes from. */
#pragma once

#include <linux/perf_event.h>
#include <stdint.h>

#include "arch/arch.h"
#include "base/cursor.h"
#include "base/error.h"

#define RECORDING_MAX_EVENTS 4096

/* The kernel's newest record, and those that perf adds from 64 on. */
enum {
	RECORD_CALLCHAIN_DEFERRED = 22,
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE_INFO = 70,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_TIME_CONV = 79,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED_SIZED = 83,
	RECORD_SCHEDSTAT_DOMAIN = 86,
};

/* In a call chain, before a cookie; see deferred.h. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* Whether we know what a record of this type holds, if only to pass over it. */
static inline bool record_type_is_known(uint32_t type)
{
	return (type && type <= RECORD_CALLCHAIN_DEFERRED) ||
	       (type >= RECORD_ATTR && type <= RECORD_SCHEDSTAT_DOMAIN);
}

struct record {
	struct perf_event_header header;
	struct cursor body;
};

struct recorded_event {
	struct perf_event_attr attr; /* cut or padded to the size that we know */
	char *name;		     /* NULL if the file has none */
};

struct recording {
	GPtrArray *events;	  /* struct recorded_event */
	GHashTable *events_by_id; /* by the ids that samples carry */
	GHashTable *build_ids;	  /* from a path to lower-case hex */
	GHashTable *pmu_names;	  /* by type */
	GHashTable *cpu_nodes;	  /* from a CPU to its NUMA node plus one */
	const struct arch *arch;  /* of its kernel; NULL if we do not know that one */
	char *host, *release, *cpu_id;
	int64_t wall_clock_offset_ns; /* from a sample's time; 0 if not known */
	uint32_t line_bytes;	      /* of its first-level caches; 0 if not known */
	uint64_t mapping_bits;	      /* set in the start or the length of any process's mapping */
	bool has_vdso;
	bool is_directory; /* its samples are in other files */
};

void recording_init(struct recording *recording);
void recording_deinit(struct recording *recording);

/* `ids` holds 64-bit words. */
bool recording_add_event(struct recording *recording, struct cursor attr, struct cursor ids,
			 GError **error);
/* A section of the file's trailer, by its feature number. What is not understood is skipped. */
void recording_add_feature(struct recording *recording, uint64_t feature, struct cursor section);
/* Takes in a record that describes the recording, as in the pipe form, and ignores any other. */
bool recording_add_record(struct recording *recording, const struct record *record, GError **error);

/* Looks at a record for what it tells of the size of a page. */
void recording_note_mapping(struct recording *recording, const struct record *record);
/* Those of its machine, as far as it has told them; else its architecture's usual ones. */
struct memory_sizes recording_sizes(const struct recording *recording);

/* A new string, from a field of 20 bytes. */
char *recorded_build_id(const uint8_t *bytes, size_t size);
