/* A file, pipe or gzip stream whose first bytes can be looked at before it is read. */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/cleanup.h"
#include "base/error.h"

#define SOURCE_HEAD_BYTES 4096

struct input_source {
	FILE *stream; /* at its first byte, uncompressed */
	const uint8_t *head;
	size_t head_size; /* less than SOURCE_HEAD_BYTES only if that is all */
	GError *error;	  /* why the stream failed, if it did */
};

/* Takes over the file. */
struct input_source *input_source_open(FILE *file);
void input_source_close(struct input_source *source);
DEFINE_AUTOPTR(input_source, input_source_close)
