#include "input/formats/protobuf.h"

#include "input/formats/limits.h"

bool protobuf_next_field(struct cursor *cursor, struct protobuf_field *field)
{
	if (!cursor->left)
		return false;

	uint64_t tag = cursor_uleb128(cursor);

	*field = (struct protobuf_field){ tag >> 3, tag & 7 };
	if (field->wire_type == PROTOBUF_C_WIRE_TYPE_64BIT)
		field->value = cursor_u64(cursor);
	else if (field->wire_type == PROTOBUF_C_WIRE_TYPE_32BIT)
		field->value = cursor_u32(cursor);
	else
		field->value = cursor_uleb128(cursor);
	if (field->wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
		field->bytes = cursor_take(cursor, field->value);
	return !cursor->failed;
}

bool protobuf_is_binary(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (bytes[i] < '\t')
			return true;
	return false;
}

GByteArray *protobuf_read_all(FILE *stream, const char *format, GError **error)
{
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	uint8_t chunk[64 * KIB];

	for (size_t got; (got = fread(chunk, 1, sizeof(chunk), stream));) {
		if (bytes->len + got > INPUT_MOST_PPROF_BYTES) {
			error_failed(error,
				     "it holds more than %lu MiB of %s data, which is the limit",
				     INPUT_MOST_PPROF_BYTES / MIB, format);
			return NULL;
		}
		g_byte_array_append(bytes, chunk, got);
	}
	if (ferror(stream)) {
		error_errno(error, "cannot read it");
		return NULL;
	}
	return g_steal_pointer(&bytes);
}
