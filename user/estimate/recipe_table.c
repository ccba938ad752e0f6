#include "estimate/recipe_table.h"

#include "estimate/code.h"

/* Where functions start is kept for this many files. */
#define KEPT_FILES 16

struct recipe_table {
	GPtrArray *recipes;	   /* GBytes, by id from RECIPE_ID_FIRST */
	GHashTable *ids;	   /* of each of those */
	GHashTable *files;	   /* file id to struct file_code */
	struct file_code *current; /* of those, the only one that holds a decoded function */
	uint32_t capacity;
	size_t limit_bytes;
};

struct recipe_table *recipe_table_create(uint32_t capacity, size_t limit_bytes)
{
	struct recipe_table *table = g_new(struct recipe_table, 1);

	*table = (struct recipe_table){
		.recipes = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
		.ids = g_hash_table_new(g_bytes_hash, g_bytes_equal),
		.files = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)file_code_destroy),
		.capacity = MIN(capacity, RECIPE_ID_LAST + 1 - RECIPE_ID_FIRST),
		.limit_bytes = limit_bytes,
	};
	return table;
}

void recipe_table_destroy(struct recipe_table *table)
{
	if (!table)
		return;
	g_hash_table_unref(table->files);
	g_hash_table_unref(table->ids);
	g_ptr_array_unref(table->recipes);
	g_free(table);
}

uint32_t recipe_table_next_id(const struct recipe_table *table)
{
	return RECIPE_ID_FIRST + table->recipes->len;
}

const struct recipe *recipe_table_get(const struct recipe_table *table, uint32_t id)
{
	return g_bytes_get_data(table->recipes->pdata[id - RECIPE_ID_FIRST], NULL);
}

static bool recipe_has_access(const struct recipe *recipe)
{
	for (int i = 0; i < recipe->way_count; i++)
		if (recipe->ways[i].op != OP_NONE)
			return true;
	return false;
}

/* RECIPE_ID_UNKNOWN if it is new and has no room. */
static uint32_t id_of(struct recipe_table *table, const struct recipe *recipe)
{
	if (!recipe_has_access(recipe))
		return RECIPE_ID_NO_ACCESS;

	g_autoptr(GBytes) bytes = g_bytes_new(recipe, sizeof(*recipe));
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(table->ids, bytes));

	if (id || table->recipes->len == table->capacity)
		return id;
	id = recipe_table_next_id(table);
	g_hash_table_insert(table->ids, bytes, GUINT_TO_POINTER(id));
	g_ptr_array_add(table->recipes, g_steal_pointer(&bytes));
	return id;
}

static struct file_code *code_of(struct recipe_table *table, uint32_t file_id,
				 struct binary *binary)
{
	struct file_code *code = g_hash_table_lookup(table->files, GUINT_TO_POINTER(file_id));

	if (table->current && table->current != code)
		file_code_rest(table->current);
	if (code)
		return table->current = code;
	if (g_hash_table_size(table->files) == KEPT_FILES)
		g_hash_table_remove_all(table->files);
	code = file_code_create(binary, table->limit_bytes);
	g_hash_table_insert(table->files, GUINT_TO_POINTER(file_id), code);
	return table->current = code;
}

/* Writes the part of the function that lies in the page. False if the table is full. */
static bool write_function(struct recipe_table *table, const struct function_code *function,
			   uint64_t page_address, struct recipe_page *page)
{
	bool whole = true;

	for (size_t i = 0; i < function->count; i++) {
		uint64_t at = function->instructions[i].address - page_address;

		if (at < PAGE_BYTES) {
			struct recipe recipe =
				function->decoder->blame(function, &function->instructions[i]);

			page->ids[at] = id_of(table, &recipe);
			whole &= page->ids[at] != RECIPE_ID_UNKNOWN;
		}
	}
	return whole;
}

bool recipe_table_write_page(struct recipe_table *table, uint32_t file_id, struct binary *binary,
			     uint64_t offset, struct recipe_page *page)
{
	struct file_code *code = code_of(table, file_id, binary);
	size_t decoded_bytes = 0;
	bool whole = true;

	*page = (struct recipe_page){};
	/* Functions that overlap, in a crafted file, must not each be decoded for one page. */
	for (size_t at = 0; at < PAGE_BYTES && decoded_bytes <= 2 * FUNCTION_MAX_BYTES;) {
		const struct function_code *function = NULL;
		uint64_t address;

		if (binary_address_of(binary, offset + at, &address))
			function = file_code_function_at(code, binary, address);
		if (!function) {
			at++;
			continue;
		}
		decoded_bytes += function->size;
		whole &= write_function(table, function, address - at, page);
		at += MIN(function->address + function->size - address, PAGE_BYTES);
	}
	return whole;
}
