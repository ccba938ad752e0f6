#include "input/formats/pprof_file.h"

#include "input/formats/limits.h"
#include "input/formats/protobuf.h"
#include "input/formats/reader.h"

#define DAMAGED "its pprof data is damaged or cut off; copy or save the file again"

static bool fits_schema(const struct protobuf_field *field)
{
	const ProtobufCFieldDescriptor *known =
		protobuf_c_message_descriptor_get_field(&pprof__profile__descriptor, field->number);

	if (!field->number || field->number >> 29 || field->wire_type == 3 ||
	    field->wire_type == 4 || field->wire_type > PROTOBUF_C_WIRE_TYPE_32BIT)
		return false;
	return !known || known->type == PROTOBUF_C_TYPE_INT64 ||
	       field->wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
}

/* pprof has no magic number; but its first fields fit the schema, and hold bytes that text lacks.
 */
bool pprof_recognises(const uint8_t *head, size_t size)
{
	struct cursor cursor = cursor_over(head, size);
	struct protobuf_field field;
	unsigned int count = 0;

	for (; count < 8 && protobuf_next_field(&cursor, &field); count++)
		if (!fits_schema(&field) || (!count && field.number > 15))
			return false;
	return count && protobuf_is_binary(head, size);
}

static const ProtobufCFieldDescriptor *describe(const char *name)
{
	return protobuf_c_message_descriptor_get_field_by_name(&pprof__profile__descriptor, name);
}

bool pprof_file_index(struct pprof_file *file, GError **error)
{
	struct cursor cursor = cursor_over(file->bytes, file->size);
	uint32_t string_field = describe("string_table")->id;
	struct protobuf_field field;

	while (protobuf_next_field(&cursor, &field)) {
		if (!fits_schema(&field))
			return error_failed(error, DAMAGED);
		if (field.bytes && field.value > INPUT_MOST_RECORD_BYTES)
			return error_failed(
				error,
				"one of its parts is larger than %lu MiB, which is the limit",
				INPUT_MOST_RECORD_BYTES / MIB);
		if (field.number == string_field) {
			g_autofree char *text = g_strndup((const char *)field.bytes, field.value);

			g_ptr_array_add(file->strings, (void *)profile_string(file->profile, text));
		}
	}
	return (!cursor.failed && file->strings->len) || error_failed(error, DAMAGED);
}

bool pprof_file_visit(struct pprof_file *file, const char *name, pprof_visitor *visit,
		      GError **error)
{
	const ProtobufCFieldDescriptor *wanted = describe(name);
	struct cursor cursor = cursor_over(file->bytes, file->size);
	struct protobuf_field field;

	while (protobuf_next_field(&cursor, &field)) {
		if (field.number != wanted->id)
			continue;

		ProtobufCMessage *part = protobuf_c_message_unpack(wanted->descriptor, NULL,
								   field.value, field.bytes);

		if (!part)
			return error_failed(error, DAMAGED);

		bool taken = visit(file, part, error);

		protobuf_c_message_free_unpacked(part, NULL);
		if (!taken)
			return false;
		if (file->is_damaged)
			return error_failed(error,
					    "its pprof data is damaged: a %s refers to something "
					    "that is not there",
					    name);
	}
	return true;
}

int64_t pprof_file_number(const struct pprof_file *file, const char *name)
{
	struct cursor cursor = cursor_over(file->bytes, file->size);
	uint32_t wanted = describe(name)->id;
	struct protobuf_field field;
	int64_t number = 0;

	while (protobuf_next_field(&cursor, &field))
		if (field.number == wanted && !field.bytes)
			number = field.value;
	return number;
}

const void *pprof_file_item(struct pprof_file *file, const GPtrArray *items, uint64_t number)
{
	file->is_damaged |= number > items->len;
	return number && number <= items->len ? g_ptr_array_index(items, number - 1) : NULL;
}

const char *pprof_file_string(struct pprof_file *file, int64_t index)
{
	const char *text = pprof_file_item(file, file->strings, (uint64_t)index + 1);

	return text && *text ? text : NULL;
}

const void *pprof_file_find(struct pprof_file *file, GHashTable *by_id, uint64_t id)
{
	void *item = NULL;

	file->is_damaged |=
		!g_hash_table_lookup_extended(by_id, GSIZE_TO_POINTER(id), NULL, &item) && id;
	return item;
}
