/*
 * The lines that `perf script` prints. Its -F option chooses the fields, and the text does not say
 * which: each is known by its shape, its place and the width to which perf pads it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* "COMM PID/TID [CPU] TIME: PERIOD EVENT: ...". What is absent is zero or NULL. */
struct script_sample {
	const char *comm;
	const char *event;
	char *frame;	    /* without call chains, the sampled place follows on the same line */
	const char *record; /* "PERF_RECORD_...", if the line is of another record than a sample */
	uint32_t pid, tid, cpu_plus_one;
	uint64_t time_ns, period;
	bool has_time;
	bool has_fields; /* any beside the comm, which could be any text */
};

/* "ADDRESS SYMBOL+0xOFFSET (FILE)". */
struct script_frame {
	uint64_t address;
	const char *symbol; /* NULL if absent or unknown, as is the next */
	const char *file;
	bool is_inlined;
};

/* "  FILE:LINE", which follows its frame under -F +srcline. */
struct script_source {
	const char *file; /* NULL if perf found none */
	uint32_t line;
	bool is_inlined;
};

/* Whether it has the shape of a line of a call chain. If `is_timed`, each sample has a time. */
bool script_line_is_frame(const char *line, bool is_timed);

/* Each changes the line, unless it returns false, and its result points into the line. */
void script_parse_sample(char *line, struct script_sample *sample);
bool script_parse_frame(char *line, struct script_frame *frame);
bool script_parse_source(char *line, struct script_source *source);
