#include "output/export/pprof_sink.h"

#include "analysis/frame.h"
#include "base/word_hash.h"

#define CHUNK_BYTES (64 * 1024)

static void compress_packed(struct pprof_sink *sink)
{
	gzip_add(&sink->zip, sink->packed->data, sink->packed->len, sink->stream);
	g_byte_array_set_size(sink->packed, 0);
}

void pprof_sink_put(struct pprof_sink *sink, const Pprof__Profile *part)
{
	guint start = sink->packed->len;

	g_byte_array_set_size(sink->packed, start + pprof__profile__get_packed_size(part));
	pprof__profile__pack(part, sink->packed->data + start);
	if (sink->packed->len >= CHUNK_BYTES)
		compress_packed(sink);
}

int64_t pprof_sink_string(struct pprof_sink *sink, const char *text)
{
	void *index;

	if (!text)
		return 0;
	if (!g_hash_table_lookup_extended(sink->strings, text, NULL, &index)) {
		index = GUINT_TO_POINTER(g_hash_table_size(sink->strings));
		g_hash_table_insert(sink->strings, g_strdup(text), index);
		PPROF_APPEND(sink, string_table, (char *)text);
	}
	return GPOINTER_TO_UINT(index);
}

void pprof_sink_init(struct pprof_sink *sink, FILE *stream)
{
	*sink = (struct pprof_sink){
		.stream = stream,
		.packed = g_byte_array_new(),
		.strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.ids = g_hash_table_new(NULL, NULL),
		.functions = g_hash_table_new(word_hash, NULL),
		.stack_ids = g_array_new(false, false, sizeof(uint64_t)),
	};
	export_mappings_init(&sink->mappings);
	gzip_begin(&sink->zip);
	pprof_sink_string(sink, "");
}

static uint32_t known_id(struct pprof_sink *sink, const void *thing)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(sink->ids, thing));
}

static uint32_t new_id(struct pprof_sink *sink, const void *thing, uint32_t *count)
{
	g_hash_table_insert(sink->ids, (void *)thing, GUINT_TO_POINTER(++*count));
	return *count;
}

uint32_t pprof_sink_module(struct pprof_sink *sink, const struct module *module)
{
	Pprof__Module message = PPROF__MODULE__INIT;
	uint32_t id = known_id(sink, module);

	if (id || !module)
		return id;
	message.kind = (char *)pprof_module_kinds[module->kind];
	message.path = (char *)module->path;
	message.build_id = (char *)module->build_id;
	PPROF_SET(message, pid, module->pid);
	PPROF_APPEND(sink, module, &message);
	return new_id(sink, module, &sink->module_count);
}

static void put_mapping(struct pprof_sink *sink, const struct export_mapping *mapping)
{
	const struct module *module = mapping->module;
	Pprof__Mapping message = PPROF__MAPPING__INIT;

	PPROF_SET(message, id, mapping->id);
	PPROF_SET(message, memory_start, mapping->start);
	PPROF_SET(message, memory_limit, mapping->limit);
	PPROF_SET(message, file_offset, mapping->start - mapping->bias);
	PPROF_SET(message, filename, pprof_sink_string(sink, module ? module->path : NULL));
	PPROF_SET(message, build_id, pprof_sink_string(sink, module ? module->build_id : NULL));
	PPROF_SET(message, module, pprof_sink_module(sink, module));
	/* Otherwise pprof names the addresses again, from whatever has that path on its machine. */
	PPROF_SET(message, has_functions, true);
	PPROF_SET(message, has_filenames, true);
	PPROF_SET(message, has_line_numbers, true);
	PPROF_SET(message, has_inline_frames, true);
	PPROF_APPEND(sink, mapping, &message);
}

static uint32_t function_id(struct pprof_sink *sink, const struct source_line *line)
{
	Pprof__Function message = PPROF__FUNCTION__INIT;

	PPROF_SET(message, name, pprof_sink_string(sink, line->function));
	PPROF_SET(message, filename, pprof_sink_string(sink, line->file));

	void *pair = GSIZE_TO_POINTER(message.name << 32 | message.filename);
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(sink->functions, pair));

	if (id)
		return id;
	PPROF_SET(message, id, g_hash_table_size(sink->functions) + 1);
	g_hash_table_insert(sink->functions, pair, GUINT_TO_POINTER(message.id));
	PPROF_APPEND(sink, function, &message);
	return message.id;
}

static void put_location(struct pprof_sink *sink, Pprof__Location message,
			 const struct source_line *lines, uint32_t count)
{
	g_autofree Pprof__Line *items = g_new(Pprof__Line, count);
	g_autofree Pprof__Line **pointers = g_new(Pprof__Line *, count);

	for (uint32_t i = 0; i < count; i++) {
		pprof__line__init(pointers[i] = &items[i]);
		PPROF_SET(items[i], function_id, function_id(sink, &lines[i]));
		PPROF_SET(items[i], line, lines[i].line);
	}
	message.n_line = count;
	message.line = pointers;
	PPROF_APPEND(sink, location, &message);
}

static uint32_t location_id(struct pprof_sink *sink, const struct location *location)
{
	Pprof__Location message = PPROF__LOCATION__INIT;
	uint32_t id = known_id(sink, location);

	if (id)
		return id;

	g_autoptr(GString) name = g_string_new(NULL);

	location_append_name(location, 0, name);
	PPROF_SET(message, id, new_id(sink, location, &sink->location_count));
	PPROF_SET(message, mapping_id, export_mappings_add(&sink->mappings, location));
	PPROF_SET(message, address, location->address);
	PPROF_SET(message, nameless, !location->line_count);
	PPROF_SET(message, function_start, location->function_start);
	put_location(sink, message,
		     message.nameless ? &(struct source_line){ name->str } : location->lines,
		     location_frame_count(location));
	return message.id;
}

static uint32_t no_stack_id(struct pprof_sink *sink)
{
	Pprof__Location message = PPROF__LOCATION__INIT;

	if (!sink->no_stack_id) {
		sink->no_stack_id = ++sink->location_count;
		PPROF_SET(message, id, sink->no_stack_id);
		PPROF_SET(message, no_stack, true);
		put_location(sink, message, &(struct source_line){ "[no stack]" }, 1);
	}
	return sink->no_stack_id;
}

GArray *pprof_sink_stack(struct pprof_sink *sink, const struct stack *stack)
{
	g_array_set_size(sink->stack_ids, 0);
	do {
		uint64_t id = stack ? location_id(sink, stack->location) : no_stack_id(sink);

		g_array_append_val(sink->stack_ids, id);
	} while (stack && (stack = stack->caller));
	return sink->stack_ids;
}

uint32_t pprof_sink_object(struct pprof_sink *sink, const struct data_object *object)
{
	Pprof__Object message = PPROF__OBJECT__INIT;
	uint32_t id = known_id(sink, object);

	if (id || !object)
		return id;
	if (object->site) {
		GArray *site = pprof_sink_stack(sink, object->site);

		message.n_site_location_id = site->len;
		message.site_location_id = (uint64_t *)site->data;
	}
	message.kind = (char *)pprof_data_kinds[object->kind];
	message.name = (char *)object->name;
	PPROF_SET(message, module, pprof_sink_module(sink, object->module));
	PPROF_SET(message, size, object->size);
	PPROF_APPEND(sink, object, &message);
	return new_id(sink, object, &sink->object_count);
}

/* pprof takes the first mapping for the program. */
static int compare_mappings(const void *one, const void *other)
{
	bool is_program[2];

	for (int i = 0; i < 2; i++) {
		const struct module *module =
			(*(struct export_mapping *const *)(i ? other : one))->module;
		const char *name = module_short_name(module);

		is_program[i] = *name != '[' && module->kind == MODULE_FILE && !strstr(name, ".so");
	}
	return is_program[1] - is_program[0];
}

void pprof_sink_finish(struct pprof_sink *sink)
{
	g_ptr_array_sort(sink->mappings.list, compare_mappings);
	for (guint i = 0; i < sink->mappings.list->len; i++)
		put_mapping(sink, g_ptr_array_index(sink->mappings.list, i));
	compress_packed(sink);
	gzip_finish(&sink->zip, sink->stream);
	g_byte_array_unref(sink->packed);
	g_hash_table_unref(sink->strings);
	g_hash_table_unref(sink->ids);
	g_hash_table_unref(sink->functions);
	export_mappings_deinit(&sink->mappings);
	g_array_unref(sink->stack_ids);
}
