/*
 * A recording's hardware trace. It lags behind the records that say what was mapped and who ran, so
 * those are set aside while the file is read, and played again beside the trace.
 */
#pragma once

#include "input/perfdata/container.h"
#include "input/perfdata/places.h"
#include "input/spe/clock.h"
#include "input/trace/pieces.h"
#include "input/trace/sideband.h"

struct traces;

/* It borrows both, and uses all of `places` but its processes. */
struct traces *traces_create(const struct recording *recording, const struct places *places);
void traces_destroy(struct traces *traces);

/* Takes any of perf's own records, as it lies in the file. */
bool traces_describe(struct traces *traces, const struct record *record, GError **error);
/* Takes the next bytes of the last RECORD_AUXTRACE. */
bool traces_add_bytes(struct traces *traces, const struct trace_bytes *bytes, GError **error);
/* Takes any of the kernel's records, in order of time. */
void traces_add_sideband(struct traces *traces, const struct record *record);

/*
 * Adds the instructions and calls, or the accesses, to the profile, and what could not be decoded
 * to `lost`, with a notice. Widens the span of time by the trace's own.
 */
bool traces_decode(struct traces *traces, const char *path, uint64_t *first_time,
		   uint64_t *last_time, GError **error);

/* The rest is for the decoder of each kind of trace. */

#define NO_CPU UINT32_MAX
/* A trace with no clock comes after all the records. */
#define NO_TIME UINT64_MAX

/* The trace of one CPU or one thread. */
struct trace_queue {
	uint32_t index;
	uint32_t cpu; /* or NO_CPU */
	uint32_t tid; /* on a CPU: until a record says whose turn it is */
	GArray *pieces;
	GArray *gaps; /* the positions at which the buffer was full */
	void *reader;
	uint64_t time; /* of the reader's next step */
};

struct traces {
	const struct recording *recording;
	struct places places; /* with processes of its own, as they were at the trace's time */
	const struct trace_kind *kind; /* NULL until the file has named one that we know */
	GArray *info;		       /* the words of its RECORD_AUXTRACE_INFO */
	struct tick_clock clock;
	uint64_t reference_ticks; /* a whole count from near the trace's time */
	bool is_per_cpu, is_of_snapshots, has_other_trace;
	struct sideband sideband;
	GHashTable *queues; /* by the CPU, or else by the TID past 32 bits */
	struct trace_queue *filling;
	struct trace_piece next_piece;
	int fd;	    /* of the pieces */
	FILE *copy; /* which is this file's, if the recording cannot be read twice */
	/* While decoding. */
	void *decoder;
	struct sideband_record *next_record;
	bool has_next_record;
};

struct trace_kind {
	uint32_t type; /* in RECORD_AUXTRACE_INFO */
	/* Sets what follows from `info`, before any of the trace is read. */
	void (*describe)(struct traces *traces);
	/* These two may be NULL. They see each PERF_RECORD_AUX, and each record that is played. */
	void (*take_flags)(struct traces *traces, uint64_t flags);
	void (*take_record)(struct traces *traces, const struct sideband_record *record);
	/* Around the decoding. Only `begin` may be NULL. */
	void (*begin)(struct traces *traces);
	void (*finish)(struct traces *traces, const char *path);
	/* Takes a step and sets the queue's time. It makes the reader, and ends it with false. */
	bool (*advance)(struct traces *traces, struct trace_queue *queue);
};

extern const struct trace_kind intel_pt_trace, spe_trace;

/* 0 past the end. */
static inline uint64_t traces_info(const struct traces *traces, uint64_t index)
{
	return index < traces->info->len ? g_array_index(traces->info, uint64_t, index) : 0;
}

static inline struct record sideband_as_record(const struct sideband_record *record)
{
	return (struct record){ { record->head.type, record->head.misc },
				cursor_over(record->body, record->head.size) };
}
