/* The outer forms of perf.data: a file with a header and a trailer, or a pipe; plain or zstd. */
#pragma once

#include <stdio.h>

#include "input/perfdata/recording.h"

struct container_reader {
	/* The record lasts only for the call. */
	bool (*take)(const struct record *record, void *context, GError **error);
	void *context;
	/* Set to a phrase if the records end before they should. */
	const char *damage;
	bool skipped_trace; /* it has Intel PT or Arm SPE data */
};

/* Fills the recording from the header, then hands over each record as it lies in the file. */
bool container_read(FILE *stream, struct recording *recording, struct container_reader *reader,
		    GError **error);
