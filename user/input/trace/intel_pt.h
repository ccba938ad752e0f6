/* Decodes the Intel PT of one CPU or thread with libipt, from one timestamp to the next. */
#pragma once

#include "input/trace/flow.h"
#include "input/trace/pieces.h"

/* Each counts stretches of a trace, as nobody knows how many instructions those held. */
#define LOST_TRACE_GAP "trace-gap"
#define LOST_TRACE_OVERFLOW "trace-overflow"
#define LOST_TRACE_DAMAGED "trace-damaged"
#define LOST_TRACE_NO_BINARY "trace-binary-missing"
#define LOST_TRACE_NO_CODE "trace-code-missing"
#define LOST_TRACE_IN_KERNEL "trace-in-kernel"
#define LOST_TRACE_NO_DECODER "trace-decoder-missing"

#define PT_MOST_CODE_BYTES 15

struct code_bytes {
	struct traced_code code;
	const char *failure; /* one of the reasons above, or NULL */
	uint8_t size;
	uint8_t bytes[PT_MOST_CODE_BYTES];
};

/* What the decoders of one recording share. */
struct pt_setup {
	int fd;		    /* the pieces' file */
	const char *cpu_id; /* "GenuineIntel,6,78,3", or NULL */
	uint8_t mtc_frequency, nominal_ratio;
	uint32_t tsc_numerator, tsc_denominator; /* of the TSC over the crystal clock */
	bool is_of_snapshots;
	struct flow *flow;
	GTree *lost;
	/* The code at an address of the thread in hand. The result lasts until the next call. */
	const struct code_bytes *(*read_code)(uint64_t address, void *context);
	void *context;
};

struct pt_reader;

/* It borrows both. */
struct pt_reader *pt_reader_create(const struct pt_setup *setup, const GArray *pieces);
void pt_reader_destroy(struct pt_reader *reader);

/*
 * Gives the flow the steps of the thread that it has entered, up to the next place at which another
 * thread may run or mappings may have changed. Sets *tsc to the time there, or to 0 if the trace
 * has none. The first call gives no step. False at the end of the trace.
 */
bool pt_reader_advance(struct pt_reader *reader, uint64_t *tsc);
