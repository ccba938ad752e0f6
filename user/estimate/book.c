#include "estimate/book.h"

#include "x86/blame.h"
#include "x86/code.h"

/* Where functions start is kept for this many files. */
#define KEPT_FILES 16

struct recipe_book {
	GPtrArray *recipes;	  /* GBytes, by id from RECIPE_ID_FIRST */
	GHashTable *ids;	  /* of each of those */
	GHashTable *files;	  /* file id to struct x86_code */
	struct x86_code *current; /* of those, the only one that holds a decoded function */
	uint32_t capacity;
	size_t limit_bytes;
};

struct recipe_book *recipe_book_create(uint32_t capacity, size_t limit_bytes)
{
	struct recipe_book *book = g_new(struct recipe_book, 1);

	*book = (struct recipe_book){
		.recipes = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
		.ids = g_hash_table_new(g_bytes_hash, g_bytes_equal),
		.files = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)x86_code_destroy),
		.capacity = MIN(capacity, RECIPE_ID_LAST + 1 - RECIPE_ID_FIRST),
		.limit_bytes = limit_bytes,
	};
	return book;
}

void recipe_book_destroy(struct recipe_book *book)
{
	if (!book)
		return;
	g_hash_table_unref(book->files);
	g_hash_table_unref(book->ids);
	g_ptr_array_unref(book->recipes);
	g_free(book);
}

uint32_t recipe_book_next_id(const struct recipe_book *book)
{
	return RECIPE_ID_FIRST + book->recipes->len;
}

const struct recipe *recipe_book_get(const struct recipe_book *book, uint32_t id)
{
	return g_bytes_get_data(book->recipes->pdata[id - RECIPE_ID_FIRST], NULL);
}

/* RECIPE_ID_UNKNOWN if it is new and has no room. */
static uint32_t id_of(struct recipe_book *book, const struct recipe *recipe)
{
	if (!recipe_has_access(recipe))
		return RECIPE_ID_NO_ACCESS;

	g_autoptr(GBytes) bytes = g_bytes_new(recipe, sizeof(*recipe));
	uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(book->ids, bytes));

	if (id || book->recipes->len == book->capacity)
		return id;
	id = recipe_book_next_id(book);
	g_hash_table_insert(book->ids, bytes, GUINT_TO_POINTER(id));
	g_ptr_array_add(book->recipes, g_steal_pointer(&bytes));
	return id;
}

static struct x86_code *code_of(struct recipe_book *book, uint32_t file_id, struct binary *binary)
{
	struct x86_code *code = g_hash_table_lookup(book->files, GUINT_TO_POINTER(file_id));

	if (book->current && book->current != code)
		x86_code_rest(book->current);
	if (code)
		return book->current = code;
	if (g_hash_table_size(book->files) == KEPT_FILES)
		g_hash_table_remove_all(book->files);
	code = x86_code_create(binary, book->limit_bytes);
	g_hash_table_insert(book->files, GUINT_TO_POINTER(file_id), code);
	return book->current = code;
}

/* Writes the part of the function that lies in the page. False if the book is full. */
static bool write_function(struct recipe_book *book, const struct x86_function *function,
			   uint64_t page_address, struct recipe_page *page)
{
	bool whole = true;

	for (size_t i = 0; i < function->count; i++) {
		uint64_t at = function->instructions[i].address - page_address;

		if (at < PAGE_BYTES) {
			struct recipe recipe = x86_blame(function, &function->instructions[i]);

			page->ids[at] = id_of(book, &recipe);
			whole &= page->ids[at] != RECIPE_ID_UNKNOWN;
		}
	}
	return whole;
}

bool recipe_book_write_page(struct recipe_book *book, uint32_t file_id, struct binary *binary,
			    uint64_t offset, struct recipe_page *page)
{
	struct x86_code *code = code_of(book, file_id, binary);
	size_t decoded_bytes = 0;
	bool whole = true;

	*page = (struct recipe_page){};
	/* Functions that overlap, in a crafted file, must not each be decoded for one page. */
	for (size_t at = 0; at < PAGE_BYTES && decoded_bytes <= 2 * X86_MAX_FUNCTION_BYTES;) {
		const struct x86_function *function = NULL;
		uint64_t address;

		if (binary_address_of(binary, offset + at, &address))
			function = x86_code_function_at(code, binary, address);
		if (!function) {
			at++;
			continue;
		}
		decoded_bytes += function->size;
		whole &= write_function(book, function, address - at, page);
		at += MIN(function->address + function->size - address, PAGE_BYTES);
	}
	return whole;
}
