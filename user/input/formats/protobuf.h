/* The fields of a protobuf message, one at a time and with no schema. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdio.h>

#include "base/cursor.h"
#include "base/error.h"

struct protobuf_field {
	uint64_t number;
	ProtobufCWireType wire_type;
	uint64_t value; /* or the length */
	const uint8_t *bytes;
};

/* False at the end, and then cursor->failed tells whether it was a clean one. */
bool protobuf_next_field(struct cursor *cursor, struct protobuf_field *field);
/* Whether it has a byte that text lacks, as nearly every message does. */
bool protobuf_is_binary(const uint8_t *bytes, size_t size);
/* The whole stream, within INPUT_MOST_PPROF_BYTES. The format's name is for the message. */
GByteArray *protobuf_read_all(FILE *stream, const char *format, GError **error);
