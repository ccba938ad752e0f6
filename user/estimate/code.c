#include "estimate/code.h"

#include <stdlib.h>

#include "elf/go_table.h"
#include "elf/symbols.h"
#include "stack.h"
#include "unwind/sources.h"

#define ENTRY_BYTES 256

struct file_code {
	GArray *described; /* struct cfi_function, by address; NULL if there is no .eh_frame */
};

struct code_store {
	GHashTable *files;     /* from a file's id to struct file_code */
	GHashTable *functions; /* from FRAME_OF_FILE of its start to struct function_code */
	size_t file_bytes, function_bytes;
	size_t cache_bytes, frame_data_bytes;
};

static void file_code_destroy(struct file_code *code)
{
	g_clear_pointer(&code->described, g_array_unref);
	g_free(code);
}

struct code_store *code_store_create(size_t cache_bytes, size_t frame_data_bytes)
{
	struct code_store *store = g_new(struct code_store, 1);

	*store = (struct code_store){
		.files = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)file_code_destroy),
		.functions = g_hash_table_new_full(NULL, NULL, NULL,
						   (GDestroyNotify)function_code_destroy),
		.cache_bytes = cache_bytes,
		.frame_data_bytes = frame_data_bytes,
	};
	return store;
}

void code_store_destroy(struct code_store *store)
{
	if (!store)
		return;
	g_hash_table_unref(store->files);
	g_hash_table_unref(store->functions);
	g_free(store);
}

/* A table that has passed its half of the room starts afresh. */
static void keep(const struct code_store *store, GHashTable *table, size_t *used_bytes,
		 uint64_t key, void *value, size_t bytes)
{
	if (*used_bytes > store->cache_bytes / 2) {
		g_hash_table_remove_all(table);
		*used_bytes = 0;
	}
	*used_bytes += bytes + ENTRY_BYTES;
	g_hash_table_insert(table, GSIZE_TO_POINTER(key), value);
}

static const struct file_code *code_of(struct code_store *store, uint32_t file_id,
				       struct binary *binary)
{
	struct file_code *code = g_hash_table_lookup(store->files, GUINT_TO_POINTER(file_id));
	struct sources sources;

	if (code)
		return code;
	code = g_new0(struct file_code, 1);
	if (sources_init(&sources, binary, false, store->frame_data_bytes) &&
	    sources.each[0].functions)
		code->described = g_array_ref(sources.each[0].functions);
	sources_deinit(&sources);
	keep(store, store->files, &store->file_bytes, file_id, code,
	     code->described ? code->described->len * sizeof(struct cfi_function) : 0);
	return code;
}

static int compare_with_range(const void *key, const void *element)
{
	const struct cfi_function *function = element;
	uint64_t address = *(const uint64_t *)key;

	return address < function->start ? -1 : address - function->start >= function->size;
}

static const struct cfi_function *described_at(const struct file_code *code, uint64_t address)
{
	if (!code->described || !code->described->len)
		return NULL;
	return bsearch(&address, code->described->data, code->described->len,
		       sizeof(struct cfi_function), compare_with_range);
}

/* Unwind data comes first, as it survives stripping and is quicker to load than symbols. */
static bool find_bounds(const struct file_code *code, struct binary *binary, uint64_t address,
			struct symbol *bounds)
{
	const struct cfi_function *described = described_at(code, address);
	const struct go_table *go_table;
	struct go_function go;

	if (described) {
		*bounds = (struct symbol){ .start = described->start, .size = described->size };
		return true;
	}
	go_table = binary_go_table(binary);
	if (go_table && go_function_at(go_table, address, &go)) {
		*bounds = (struct symbol){ .start = go.start, .size = go.end - go.start };
		return true;
	}
	return binary_function_at(binary, address, bounds);
}

const struct function_code *code_store_function_at(struct code_store *store, uint32_t file_id,
						   struct binary *binary, uint64_t address)
{
	const struct arch_decoder *decoder = binary_arch(binary)->decoder;
	g_autofree uint8_t *bytes = NULL;
	struct function_code *function;
	struct symbol bounds;
	uint64_t offset;

	if (!decoder || !find_bounds(code_of(store, file_id, binary), binary, address, &bounds) ||
	    address - bounds.start >= bounds.size || bounds.size > FUNCTION_MAX_BYTES ||
	    !binary_offset_of(binary, bounds.start, &offset))
		return NULL;

	uint64_t key = FRAME_OF_FILE(file_id, offset);

	function = g_hash_table_lookup(store->functions, GSIZE_TO_POINTER(key));
	if (function)
		return function;
	bytes = g_malloc(bounds.size);
	if (!binary_read(binary, offset, bytes, bounds.size))
		return NULL;
	function = function_code_decode(decoder, bytes, bounds.size, bounds.start);
	keep(store, store->functions, &store->function_bytes, key, function,
	     function->size + function->count * sizeof(*function->instructions));
	return function;
}
