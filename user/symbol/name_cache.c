#include "symbol/name_cache.h"

#include "elf/go_table.h"
#include "elf/symbols.h"
#include "symbol/demangle.h"
#include "symbol/function_starts.h"

#define BYTES_PER_ITEM 48 /* in a hash table, and the allocator's overhead */

struct name_cache {
	struct binary *binary;
	GHashTable *names; /* struct code_name, by its address */
	GHashTable *strings;
	struct function_starts starts;
	size_t bytes;
	size_t limit_bytes;
	bool lacked_memory; /* then DWARF is not tried again */
};

struct name_cache *name_cache_create(struct binary *binary, size_t limit_bytes)
{
	struct name_cache *cache = g_new0(struct name_cache, 1);

	cache->binary = binary;
	cache->limit_bytes = limit_bytes;
	binary_limit_memory(binary, limit_bytes);
	cache->names = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
	cache->strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return cache;
}

void name_cache_destroy(struct name_cache *cache)
{
	g_hash_table_unref(cache->names);
	g_hash_table_unref(cache->strings);
	function_starts_deinit(&cache->starts);
	g_free(cache);
}

/* Takes over the text, which may be NULL. */
static const char *keep(struct name_cache *cache, char *text)
{
	const char *kept = text ? g_hash_table_lookup(cache->strings, text) : NULL;

	if (kept || !text) {
		g_free(text);
		return kept;
	}
	g_hash_table_add(cache->strings, text);
	cache->bytes += strlen(text) + BYTES_PER_ITEM;
	return text;
}

/* A linkage name is better only if it is mangled: otherwise it is an alias such as __GI_memset. */
static char *name_of_frame(const struct source_frame *frame)
{
	return (frame->linkage_name ? demangle(frame->linkage_name) : NULL)
		       ?: g_strdup(frame->function && *frame->function ? frame->function : NULL);
}

static char *name_of_symbol(const struct symbol *symbol)
{
	g_autofree char *name = demangle_or_copy(symbol->name);

	return symbol->is_stub ? g_strconcat(name, "@plt", NULL) : g_steal_pointer(&name);
}

/* When the units that were read fill the limit, they make room for the next. */
static size_t read_dwarf(struct name_cache *cache, uint64_t address, struct source_frame *frames)
{
	for (int try = 0; try < 2 && !cache->lacked_memory; try++) {
		size_t count = binary_source_frames(cache->binary, address, frames);

		if (!binary_hit_limit(cache->binary))
			return count;
		binary_trim(cache->binary);
	}
	cache->lacked_memory = true;
	return 0;
}

/* Returns how many frames there are, and the last one's name if a symbol gives it. */
static size_t describe(struct name_cache *cache, uint64_t address, struct source_frame *frames,
		       char **symbol_name)
{
	const struct go_table *go = binary_go_table(cache->binary);
	size_t count = go ? go_source_frames(go, address, frames) : 0;
	struct symbol symbol = { 0 };

	cache->lacked_memory |= cache->bytes > cache->limit_bytes;
	if (count && cache->bytes > cache->limit_bytes) {
		frames[0] = (struct source_frame){ .function = frames[count - 1].function };
		return 1;
	}
	if (count)
		return count;

	bool had_room = !binary_hit_limit(cache->binary);

	if (binary_function_at(cache->binary, address, &symbol))
		*symbol_name = name_of_symbol(&symbol);
	/* If the symbols alone fill the limit, to make room would read them again for each address.
	 */
	cache->lacked_memory |= had_room && binary_hit_limit(cache->binary);
	count = symbol.is_stub ? 0 : read_dwarf(cache, address, frames);
	if (!count)
		frames[count++] = (struct source_frame){ 0 };
	return count;
}

const struct code_name *name_cache_get(struct name_cache *cache, uint64_t address)
{
	struct code_name *name = g_hash_table_lookup(cache->names, &address);

	if (name)
		return name;

	struct source_frame frames[MAX_SOURCE_FRAMES];
	char *outer = NULL;
	size_t count = describe(cache, address, frames, &outer);
	size_t size = sizeof(*name) + count * sizeof(*name->lines);

	outer = outer ?: name_of_frame(&frames[count - 1]);
	name = g_malloc0(size);
	name->address = address;
	for (size_t i = 0; outer && i < count; i++) {
		const char *function =
			keep(cache, i + 1 < count ? name_of_frame(&frames[i]) : outer);

		if (function)
			name->lines[name->line_count++] = (struct source_line){
				function, keep(cache, g_strdup(frames[i].file)), frames[i].line
			};
	}
	if (!name->line_count)
		name->function_start = function_starts_find(&cache->starts, cache->binary, address,
							    cache->limit_bytes);
	g_hash_table_add(cache->names, name);
	cache->bytes += size + BYTES_PER_ITEM;
	return name;
}

bool name_cache_lacked_memory(const struct name_cache *cache)
{
	return cache->lacked_memory;
}

size_t name_cache_bytes(const struct name_cache *cache)
{
	return cache->bytes + function_starts_bytes(&cache->starts);
}
