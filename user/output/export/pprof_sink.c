#include "output/export/pprof_sink.h"

#include "analysis/frame.h"
#include "base/word_hash.h"

#define CHUNK_BYTES (64 * 1024)
#define GZIP_WINDOW_BITS (16 + MAX_WBITS)
/* Most of the default level's gain, in a third of its time. */
#define GZIP_LEVEL 3

/* The locations of a module whose addresses are the same distance from their offsets. */
struct mapping {
	const struct module *module;
	uint64_t bias;
	uint64_t first_address;
	uint64_t last_address;
	uint32_t id;
};

static guint mapping_hash(const void *item)
{
	const struct mapping *mapping = item;

	return g_direct_hash(mapping->module) ^ mapping->bias ^ mapping->bias >> 32;
}

static gboolean mapping_equal(const void *one_item, const void *other_item)
{
	const struct mapping *one = one_item, *other = other_item;

	return one->module == other->module && one->bias == other->bias;
}

static void compress_packed(struct pprof_sink *sink, int flush)
{
	uint8_t chunk[CHUNK_BYTES];

	sink->zip.next_in = sink->packed->data;
	sink->zip.avail_in = sink->packed->len;
	do {
		sink->zip.next_out = chunk;
		sink->zip.avail_out = sizeof(chunk);
		deflate(&sink->zip, flush);
		fwrite(chunk, 1, sizeof(chunk) - sink->zip.avail_out, sink->stream);
	} while (!sink->zip.avail_out);
	g_byte_array_set_size(sink->packed, 0);
}

void pprof_sink_put(struct pprof_sink *sink, const Pprof__Profile *part)
{
	guint start = sink->packed->len;

	g_byte_array_set_size(sink->packed, start + pprof__profile__get_packed_size(part));
	pprof__profile__pack(part, sink->packed->data + start);
	if (sink->packed->len >= CHUNK_BYTES)
		compress_packed(sink, Z_NO_FLUSH);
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
		.mappings = g_hash_table_new(mapping_hash, mapping_equal),
		.mapping_list = g_ptr_array_new_with_free_func(g_free),
		.stack_ids = g_array_new(false, false, sizeof(uint64_t)),
	};
	if (deflateInit2(&sink->zip, GZIP_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, 8,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		g_error("out of memory");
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

static uint32_t mapping_id(struct pprof_sink *sink, const struct location *location)
{
	struct mapping wanted = { location->module, location->address - location->offset,
				  location->address, location->address,
				  sink->mapping_list->len + 1 };
	struct mapping *mapping = g_hash_table_lookup(sink->mappings, &wanted);

	if (!mapping) {
		mapping = g_memdup2(&wanted, sizeof(wanted));
		g_hash_table_add(sink->mappings, mapping);
		g_ptr_array_add(sink->mapping_list, mapping);
	}
	mapping->first_address = MIN(mapping->first_address, location->address);
	mapping->last_address = MAX(mapping->last_address, location->address);
	return mapping->id;
}

static void put_mapping(struct pprof_sink *sink, const struct mapping *mapping)
{
	const struct module *module = mapping->module;
	Pprof__Mapping message = PPROF__MAPPING__INIT;

	PPROF_SET(message, id, mapping->id);
	PPROF_SET(message, memory_start, mapping->first_address);
	PPROF_SET(message, memory_limit, MIN(mapping->last_address, UINT64_MAX - 1) + 1);
	PPROF_SET(message, file_offset, mapping->first_address - mapping->bias);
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
	PPROF_SET(message, mapping_id, mapping_id(sink, location));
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
		const struct module *module = (*(struct mapping *const *)(i ? other : one))->module;
		const char *name = module_short_name(module);

		is_program[i] = *name != '[' && module->kind == MODULE_FILE && !strstr(name, ".so");
	}
	return is_program[1] - is_program[0];
}

void pprof_sink_finish(struct pprof_sink *sink)
{
	g_ptr_array_sort(sink->mapping_list, compare_mappings);
	for (guint i = 0; i < sink->mapping_list->len; i++)
		put_mapping(sink, g_ptr_array_index(sink->mapping_list, i));
	compress_packed(sink, Z_FINISH);
	deflateEnd(&sink->zip);
	g_byte_array_unref(sink->packed);
	g_hash_table_unref(sink->strings);
	g_hash_table_unref(sink->ids);
	g_hash_table_unref(sink->functions);
	g_hash_table_unref(sink->mappings);
	g_ptr_array_unref(sink->mapping_list);
	g_array_unref(sink->stack_ids);
}
