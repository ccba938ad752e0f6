/* The outer forms of perf.data: a file with a header and a trailer, or a pipe; plain or zstd. */
#pragma once

#include <stdio.h>

#include "input/perfdata/recording.h"

/* A part of the hardware trace that follows a RECORD_AUXTRACE. */
struct trace_bytes {
	const uint8_t *bytes;
	size_t size;
	int fd; /* a file that has them at file_offset; -1 if they cannot be read again */
	uint64_t file_offset;
};

struct container_reader {
	/* The record lasts only for the call. */
	bool (*take)(const struct record *record, void *context, GError **error);
	bool (*take_trace)(const struct trace_bytes *bytes, void *context, GError **error);
	void *context;
	/* Set to a phrase if the records end before they should. */
	const char *damage;
};

/* Fills the recording from the header, then hands over each record as it lies in the file. */
bool container_read(FILE *stream, struct recording *recording, struct container_reader *reader,
		    GError **error);
