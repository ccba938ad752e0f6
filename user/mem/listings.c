#include "mem/listings.h"

#include "base/text.h"
#include "elf/debug_info.h"
#include "elf/source_file.h"
#include "mem/places.h"
#include "profile/listing.h"

#define MAX_LISTINGS 10
#define MAX_INSTRUCTIONS 8192
#define MAX_SOURCE_FILES 32
#define MAX_LINE_BYTES 240

struct hot_function {
	const struct location *location; /* any in it */
	const char *name;
	uint64_t samples;
	bool skids;
};

static guint function_hash(const void *item)
{
	return g_direct_hash(((const struct hot_function *)item)->name);
}

static gboolean function_equal(const void *one_item, const void *other_item)
{
	const struct hot_function *one = one_item, *other = other_item;

	return one->name == other->name && one->location->module == other->location->module;
}

static int compare_functions(const void *one_item, const void *other_item)
{
	const struct hot_function *one = *(void *const *)one_item;
	const struct hot_function *other = *(void *const *)other_item;

	return (one->samples < other->samples) - (one->samples > other->samples);
}

static GPtrArray *rank_functions(const struct profile *profile)
{
	g_autoptr(GHashTable) known = g_hash_table_new(function_hash, function_equal);
	GPtrArray *functions = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		const struct location *leaf =
			sample->key.stack ? sample->key.stack->location : NULL;

		if (!leaf || !leaf->line_count || !leaf->module->binary)
			continue;

		struct hot_function wanted = { leaf, leaf->lines[leaf->line_count - 1].function };
		struct hot_function *function = g_hash_table_lookup(known, &wanted);

		if (!function) {
			function = g_memdup2(&wanted, sizeof(wanted));
			g_hash_table_add(known, function);
			g_ptr_array_add(functions, function);
		}
		function->samples += sample->values.samples;
		function->skids |= sample_skids(profile, &sample->key);
	}
	g_ptr_array_sort(functions, compare_functions);
	return functions;
}

/* A source file, cut into lines where it lies. */
struct source_text {
	char *text;
	GPtrArray *lines;
};

static void source_text_destroy(void *item)
{
	struct source_text *source = item;

	g_ptr_array_unref(source->lines);
	g_free(source->text);
	g_free(source);
}

static struct source_text *source_text_read(struct profile *profile, struct binary *binary,
					    const char *path)
{
	bool is_newer = false;
	struct source_text *source = g_new0(struct source_text, 1);
	char *rest = source->text = binary_read_source(binary, path, &is_newer);

	if (is_newer)
		profile_add_note(profile,
				 "%s is newer than its program, so its lines may not match.", path);
	source->lines = g_ptr_array_new();
	if (rest)
		rest += text_mark_length(rest);
	while (rest && source->lines->len < 1000000)
		g_ptr_array_add(source->lines, strsep(&rest, "\n"));
	return source;
}

/* The line, or NULL. `files` holds those that were read, by path. */
static const char *source_line(struct profile *profile, struct binary *binary, GHashTable *files,
			       const struct listing_instruction *instruction)
{
	struct source_text *source = g_hash_table_lookup(files, instruction->file);

	if (!source && g_hash_table_size(files) < MAX_SOURCE_FILES) {
		source = source_text_read(profile, binary, instruction->file);
		g_hash_table_insert(files, (void *)instruction->file, source);
	}
	if (!source || instruction->line - 1 >= source->lines->len)
		return NULL;

	const char *line = g_ptr_array_index(source->lines, instruction->line - 1);
	g_autoptr(GString) text = g_string_new_len(line, strnlen(line, MAX_LINE_BYTES));

	g_string_replace(text, "\t", "    ", 0);
	return profile_string(profile, g_strchomp(text->str));
}

void listing_add_source(struct profile *profile, struct listing *listing, struct binary *binary)
{
	g_autoptr(GHashTable) files = g_hash_table_new_full(NULL, NULL, NULL, source_text_destroy);

	for (uint32_t i = 0; i < listing->instruction_count; i++) {
		struct listing_instruction *instruction = &listing->instructions[i];
		struct source_frame frames[MAX_SOURCE_FRAMES];

		if (binary_source_frames(binary, instruction->address, frames) && frames->file) {
			instruction->file = profile_string(profile, frames->file);
			instruction->line = frames->line;
			instruction->source = source_line(profile, binary, files, instruction);
		}
	}
}

static void add_listing(struct profile *profile, const struct hot_function *hot)
{
	struct binary *binary = hot->location->module->binary;
	g_autoptr(function_code) function =
		binary_has_changed(binary) ? NULL : location_decode_function(hot->location);

	if (!function || !function->count || function->count > MAX_INSTRUCTIONS)
		return;

	struct listing *listing = profile_allocate(profile, sizeof(*listing));

	listing->module = hot->location->module;
	listing->function = hot->name;
	listing->instruction_count = function->count;
	listing->instructions =
		profile_allocate(profile, function->count * sizeof(*listing->instructions));
	for (size_t i = 0; i < function->count; i++) {
		const struct instruction *decoded = &function->instructions[i];
		const struct instruction *access =
			hot->skids ? likely_access(function, decoded) : NULL;
		struct listing_instruction *instruction = &listing->instructions[i];
		g_autofree char *text = function->decoder->disassemble(
			function->bytes + (decoded->address - function->address), decoded->length,
			decoded->address);

		instruction->address = decoded->address;
		instruction->text = profile_string(profile, text ? text : "(bad)");
		instruction->likely_access = access ? access->address : 0;
	}
	listing_add_source(profile, listing, binary);
	g_ptr_array_add(profile->listings, listing);
}

void listings_add(struct profile *profile)
{
	g_autoptr(GPtrArray) functions = rank_functions(profile);

	for (guint i = 0; i < MIN(functions->len, MAX_LISTINGS); i++)
		add_listing(profile, g_ptr_array_index(functions, i));
}
