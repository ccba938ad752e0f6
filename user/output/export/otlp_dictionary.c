/* Joined protobuf messages read as one, so each entry is packed at once, and known by its bytes. */
#include "output/export/otlp_dictionary.h"

#include "output/export/mappings.h"
#include "profile/pprof.h"

#define TRACE_ID_BYTES 16
#define SPAN_ID_BYTES 8

struct table {
	GHashTable *indexes; /* by an entry's GBytes */
	GByteArray *packed;
};

struct otlp_dictionary {
	struct table locations, functions, strings, attributes, stacks;
	struct export_mappings mappings;
	GHashTable *known; /* the indexes of the profile's locations and stacks, by address */
};

/* A dictionary with this one entry. */
#define ENTRY(field, item)                                                                         \
	(&(Otlp__Dictionary){ PROTOBUF_C_MESSAGE_INIT(&otlp__dictionary__descriptor),              \
			      .n_##field = 1, .field = &(typeof(item)){ item } })
#define INTERN(dictionary, field, item) intern(&(dictionary)->field, ENTRY(field, item))

static void append(GByteArray *packed, const Otlp__Dictionary *entry)
{
	guint start = packed->len;

	g_byte_array_set_size(packed, start + otlp__dictionary__get_packed_size(entry));
	otlp__dictionary__pack(entry, packed->data + start);
}

static int32_t intern(struct table *table, const Otlp__Dictionary *entry)
{
	guint start = table->packed->len;
	void *index;

	append(table->packed, entry);

	g_autoptr(GBytes) bytes =
		g_bytes_new(table->packed->data + start, table->packed->len - start);

	if (g_hash_table_lookup_extended(table->indexes, bytes, NULL, &index)) {
		g_byte_array_set_size(table->packed, start);
	} else {
		index = GUINT_TO_POINTER(g_hash_table_size(table->indexes));
		g_hash_table_insert(table->indexes, g_steal_pointer(&bytes), index);
	}
	return GPOINTER_TO_INT(index);
}

/* The protocol wants an empty entry first. */
static void table_init(struct table *table, const Otlp__Dictionary *empty)
{
	table->indexes = g_hash_table_new_full(g_bytes_hash, g_bytes_equal,
					       (GDestroyNotify)g_bytes_unref, NULL);
	table->packed = g_byte_array_new();
	intern(table, empty);
}

struct otlp_dictionary *otlp_dictionary_create(void)
{
	struct otlp_dictionary *dictionary = g_new(struct otlp_dictionary, 1);
	Otlp__Location location = OTLP__LOCATION__INIT;
	Otlp__Function function = OTLP__FUNCTION__INIT;
	Otlp__Attribute attribute = OTLP__ATTRIBUTE__INIT;
	Otlp__Stack stack = OTLP__STACK__INIT;

	table_init(&dictionary->locations, ENTRY(locations, &location));
	table_init(&dictionary->functions, ENTRY(functions, &function));
	table_init(&dictionary->strings, ENTRY(strings, (char *)""));
	table_init(&dictionary->attributes, ENTRY(attributes, &attribute));
	table_init(&dictionary->stacks, ENTRY(stacks, &stack));
	export_mappings_init(&dictionary->mappings);
	dictionary->known = g_hash_table_new(NULL, NULL);
	return dictionary;
}

int32_t otlp_dictionary_string(struct otlp_dictionary *dictionary, const char *text)
{
	return text ? INTERN(dictionary, strings, (char *)text) : 0;
}

Otlp__Value otlp_value(const char *text, uint64_t number)
{
	Otlp__Value value = OTLP__VALUE__INIT;

	value.kind_case = text ? OTLP__VALUE__KIND_TEXT : OTLP__VALUE__KIND_NUMBER;
	if (text)
		value.text = (char *)text;
	else
		value.number = number;
	return value;
}

void otlp_attributes_add(const struct otlp_attributes *attributes, const char *key,
			 Otlp__Value value)
{
	Otlp__Attribute message = OTLP__ATTRIBUTE__INIT;

	message.key = otlp_dictionary_string(attributes->dictionary, key);
	message.value = &value;

	int32_t index = INTERN(attributes->dictionary, attributes, &message);

	g_array_append_val(attributes->indexes, index);
}

void otlp_attributes_add_text(const struct otlp_attributes *attributes, const char *key,
			      const char *text)
{
	if (text)
		otlp_attributes_add(attributes, key, otlp_value(text, 0));
}

void otlp_attributes_add_number(const struct otlp_attributes *attributes, const char *key,
				uint64_t number)
{
	if (number)
		otlp_attributes_add(attributes, key, otlp_value(NULL, number));
}

static int32_t function_index(struct otlp_dictionary *dictionary, const struct source_line *line)
{
	Otlp__Function message = OTLP__FUNCTION__INIT;

	message.name = otlp_dictionary_string(dictionary, line->function);
	message.filename = otlp_dictionary_string(dictionary, line->file);
	return INTERN(dictionary, functions, &message);
}

/* The conventions' word for the kind of code, or NULL if we do not know it. */
static const char *frame_type(const struct module *module)
{
	static const char *const runtimes[][2] = {
		{ "[python]", "cpython" },
		{ "[java]", "jvm" },
		{ "[v8]", "v8js" },
	};

	for (size_t i = 0; module->kind == MODULE_JIT && i < G_N_ELEMENTS(runtimes); i++)
		if (g_strcmp0(module->path, runtimes[i][0]) == 0)
			return runtimes[i][1];
	if (module->kind == MODULE_KERNEL)
		return "kernel";
	return module->kind == MODULE_FILE ? "native" : NULL;
}

static int32_t location_index(struct otlp_dictionary *dictionary, const struct location *location)
{
	int32_t index = GPOINTER_TO_INT(g_hash_table_lookup(dictionary->known, location));

	if (index)
		return index;

	Otlp__Location message = OTLP__LOCATION__INIT;
	g_autofree Otlp__Line *lines = g_new(Otlp__Line, location->line_count);
	g_autofree Otlp__Line **pointers = g_new(Otlp__Line *, location->line_count);
	g_autoptr(GArray) indexes = g_array_new(false, false, sizeof(int32_t));
	struct otlp_attributes attributes = { dictionary, indexes };

	for (uint32_t i = 0; i < location->line_count; i++) {
		otlp__line__init(pointers[i] = &lines[i]);
		lines[i].function = function_index(dictionary, &location->lines[i]);
		lines[i].line = location->lines[i].line;
	}
	if (location->module) {
		message.mapping = export_mappings_add(&dictionary->mappings, location);
		otlp_attributes_add_text(&attributes, OTLP_FRAME_TYPE,
					 frame_type(location->module));
	}
	otlp_attributes_add_number(&attributes, OTLP_FUNCTION_START, location->function_start);
	message.address = location->address;
	message.n_lines = location->line_count;
	message.lines = pointers;
	message.n_attributes = indexes->len;
	message.attributes = (int32_t *)indexes->data;
	index = INTERN(dictionary, locations, &message);
	g_hash_table_insert(dictionary->known, (void *)location, GINT_TO_POINTER(index));
	return index;
}

int32_t otlp_dictionary_stack(struct otlp_dictionary *dictionary, const struct stack *stack)
{
	int32_t index = GPOINTER_TO_INT(g_hash_table_lookup(dictionary->known, stack));

	if (index || !stack)
		return index;

	Otlp__Stack message = OTLP__STACK__INIT;
	g_autoptr(GArray) locations = g_array_new(false, false, sizeof(int32_t));

	for (const struct stack *at = stack; at; at = at->caller) {
		index = location_index(dictionary, at->location);
		g_array_append_val(locations, index);
	}
	message.n_locations = locations->len;
	message.locations = (int32_t *)locations->data;
	index = INTERN(dictionary, stacks, &message);
	g_hash_table_insert(dictionary->known, (void *)stack, GINT_TO_POINTER(index));
	return index;
}

static void append_mapping(struct otlp_dictionary *dictionary, GByteArray *packed,
			   const struct export_mapping *mapping)
{
	const struct module *module = mapping->module;
	Otlp__Mapping message = OTLP__MAPPING__INIT;
	g_autoptr(GArray) indexes = g_array_new(false, false, sizeof(int32_t));
	struct otlp_attributes attributes = { dictionary, indexes };

	otlp_attributes_add_text(&attributes, OTLP_BUILD_ID, module->build_id);
	otlp_attributes_add_text(&attributes, OTLP_MODULE_KIND, pprof_module_kinds[module->kind]);
	otlp_attributes_add_number(&attributes, OTLP_MODULE_PID, module->pid);
	message.memory_start = mapping->start;
	message.memory_limit = mapping->limit;
	message.file_offset = mapping->start - mapping->bias;
	message.filename = otlp_dictionary_string(dictionary, module->path);
	message.n_attributes = indexes->len;
	message.attributes = (int32_t *)indexes->data;
	append(packed, ENTRY(mappings, &message));
}

/* Frees the table. */
static void append_table(GByteArray *packed, struct table *table)
{
	g_hash_table_unref(table->indexes);
	g_byte_array_append(packed, table->packed->data, table->packed->len);
	g_byte_array_unref(table->packed);
}

void otlp_dictionary_finish(struct otlp_dictionary *dictionary, FILE *stream)
{
	g_autoptr(GByteArray) packed = g_byte_array_new();
	Otlp__PackedRequest request = OTLP__PACKED_REQUEST__INIT;
	Otlp__Mapping no_mapping = OTLP__MAPPING__INIT;
	Otlp__Link no_link = OTLP__LINK__INIT;
	uint8_t zeros[TRACE_ID_BYTES] = {};

	/* Some decoders take only IDs of the full length. */
	no_link.trace_id = (ProtobufCBinaryData){ TRACE_ID_BYTES, zeros };
	no_link.span_id = (ProtobufCBinaryData){ SPAN_ID_BYTES, zeros };
	append(packed, ENTRY(mappings, &no_mapping));
	for (guint i = 0; i < dictionary->mappings.list->len; i++)
		append_mapping(dictionary, packed, dictionary->mappings.list->pdata[i]);
	append_table(packed, &dictionary->locations);
	append_table(packed, &dictionary->functions);
	append(packed, ENTRY(links, &no_link));
	append_table(packed, &dictionary->strings);
	append_table(packed, &dictionary->attributes);
	append_table(packed, &dictionary->stacks);
	request.dictionary = (ProtobufCBinaryData){ packed->len, packed->data };
	otlp_write_message(&request.base, stream);
	export_mappings_deinit(&dictionary->mappings);
	g_hash_table_unref(dictionary->known);
	g_free(dictionary);
}

struct stream_buffer {
	ProtobufCBuffer base;
	FILE *stream;
};

static void append_to_stream(ProtobufCBuffer *buffer, size_t size, const uint8_t *data)
{
	if (size)
		fwrite(data, 1, size, ((struct stream_buffer *)buffer)->stream);
}

void otlp_write_message(const ProtobufCMessage *message, FILE *stream)
{
	struct stream_buffer buffer = { { append_to_stream }, stream };

	protobuf_c_message_pack_to_buffer(message, &buffer.base);
}
