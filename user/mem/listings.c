#include "mem/listings.h"

#include "analysis/frame.h"
#include "analysis/inlines.h"
#include "analysis/measure.h"
#include "analysis/wait_site.h"
#include "base/text.h"
#include "elf/debug_info.h"
#include "elf/source_file.h"
#include "elf/symbols.h"
#include "mem/places.h"
#include "mem/traversals.h"
#include "symbol/demangle.h"

#define MAX_LISTINGS 10
#define MAX_INSTRUCTIONS 8192
#define MAX_SOURCE_FILES 32
#define MAX_LINE_BYTES 240

struct hot_function {
	const struct location *location; /* any in it */
	const char *name;
	uint64_t amount;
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

	return (one->amount < other->amount) - (one->amount > other->amount);
}

static const char *function_name(struct profile *profile, const struct location *location)
{
	if (location->line_count)
		return location->lines[location->line_count - 1].function;

	g_autoptr(GString) name = g_string_new(NULL);

	location_append_name(location, 0, name);
	return profile_string(profile, name->str);
}

static void add_heat(struct profile *profile, GPtrArray *functions, GHashTable *known,
		     const struct location *location, uint64_t amount, bool skids)
{
	if ((!location->line_count && !location->function_start) || !location->module ||
	    !location->module->binary)
		return;

	struct hot_function wanted = { location, function_name(profile, location) };
	struct hot_function *function = g_hash_table_lookup(known, &wanted);

	if (!function) {
		function = g_memdup2(&wanted, sizeof(wanted));
		g_hash_table_add(known, function);
		g_ptr_array_add(functions, function);
	}
	function->amount += amount;
	function->skids |= skids;
}

/* A saved profile serves each --inlines, so a sample counts for its leaf and for its own code. */
static GPtrArray *rank_functions(struct profile *profile)
{
	g_autoptr(GHashTable) known = g_hash_table_new(function_hash, function_equal);
	GPtrArray *functions = g_ptr_array_new_with_free_func(g_free);
	bool by_weight = weights_add_up(profile);

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		const struct stack *stack = sample_charged_stack(&sample->key);
		uint64_t amount = sample_amount(&sample->values, by_weight);

		if (!stack)
			continue;

		const struct location *own = inlines_charge(INLINES_OWN, stack).location;

		add_heat(profile, functions, known, stack->location, amount,
			 profile->kind == PROFILE_MEMORY && sample_skids(profile, &sample->key));
		if (own != stack->location)
			add_heat(profile, functions, known, own, amount, false);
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

/* The line's text, or NULL. `files` holds those that were read, by path. */
static const char *source_line(struct profile *profile, struct binary *binary, GHashTable *files,
			       const struct source_line *place)
{
	struct source_text *source = g_hash_table_lookup(files, place->file);

	if (!source && g_hash_table_size(files) < MAX_SOURCE_FILES) {
		source = source_text_read(profile, binary, place->file);
		g_hash_table_insert(files, (void *)place->file, source);
	}
	if (!source || place->line - 1 >= source->lines->len)
		return NULL;

	const char *line = g_ptr_array_index(source->lines, place->line - 1);
	g_autoptr(GString) text = g_string_new_len(line, strnlen(line, MAX_LINE_BYTES));

	g_string_replace(text, "\t", "    ", 0);
	return profile_string(profile, g_strchomp(text->str));
}

static struct listing_line make_line(struct profile *profile, struct binary *binary,
				     GHashTable *files, struct source_line place)
{
	if (!place.file)
		return (struct listing_line){};
	place.file = profile_string(profile, place.file);
	return (struct listing_line){ place.file, source_line(profile, binary, files, &place),
				      place.line };
}

static void add_lines(struct profile *profile, struct binary *binary, GHashTable *files,
		      struct listing_instruction *instruction)
{
	struct source_frame frames[MAX_SOURCE_FRAMES];
	struct source_line lines[MAX_SOURCE_FRAMES];
	struct location location = {
		.lines = lines,
		.line_count = binary_source_frames(binary, instruction->address, frames),
	};

	if (!location.line_count)
		return;
	for (uint32_t i = 0; i < location.line_count; i++)
		lines[i] =
			(struct source_line){ frames[i].function, frames[i].file, frames[i].line };

	uint32_t own = inlines_charge(INLINES_OWN, &(struct stack){ NULL, &location }).line;

	if (location.line_count > 1)
		instruction->outer =
			make_line(profile, binary, files, lines[location.line_count - 1]);
	if (own)
		instruction->own = make_line(profile, binary, files, lines[own]);

	struct listing_line inner = make_line(profile, binary, files, lines[0]);

	instruction->file = inner.file;
	instruction->source = inner.source;
	instruction->line = inner.line;
}

void listing_add_source(struct profile *profile, struct listing *listing, struct binary *binary)
{
	g_autoptr(GHashTable) files = g_hash_table_new_full(NULL, NULL, NULL, source_text_destroy);

	for (uint32_t i = 0; i < listing->instruction_count; i++)
		add_lines(profile, binary, files, &listing->instructions[i]);
}

/* With the name of the function that it calls or jumps to, as in "call 0x1030 <free@plt>". */
static char *instruction_text(struct binary *binary, const struct function_code *function,
			      const struct instruction *decoded)
{
	g_autofree char *text = function->decoder->disassemble(
		function->bytes + (decoded->address - function->address), decoded->length,
		decoded->address);
	struct symbol target;

	if (!text)
		return g_strdup("(bad)");
	if (!decoded->target || !binary_function_at(binary, decoded->target, &target) ||
	    target.start != decoded->target)
		return g_steal_pointer(&text);

	g_autofree char *name = demangle_or_copy(target.name);

	return g_strdup_printf("%s <%s%s>", text, name, target.is_stub ? "@plt" : "");
}

static void add_traversals(const struct profile *profile, struct listing *listing,
			   const struct function_code *function)
{
	for (guint i = 0; i < profile->locations->len; i++) {
		const struct location *location = profile->locations->pdata[i];
		const struct instruction *decoded =
			location->module == listing->module
				? function_code_at(function, location->address)
				: NULL;

		if (decoded)
			listing->instructions[decoded - function->instructions].traversal =
				traversal_of(function, decoded, profile->sizes.line_bytes);
	}
}

static void add_listing(struct profile *profile, const struct hot_function *hot, bool with_text)
{
	struct binary *binary = hot->location->module->binary;
	g_autoptr(function_code) function =
		binary_has_changed(binary)  ? NULL
		: hot->location->line_count ? location_decode_function(hot->location)
					    : location_decode_unnamed_function(hot->location);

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
		g_autofree char *text =
			with_text ? instruction_text(binary, function, decoded) : NULL;

		instruction->address = decoded->address;
		instruction->text = profile_string(profile, text ?: "");
		instruction->likely_access = access ? access->address : 0;
	}
	if (with_text)
		listing_add_source(profile, listing, binary);
	if (profile->kind == PROFILE_MEMORY)
		add_traversals(profile, listing, function);
	g_ptr_array_add(profile->listings, listing);
}

void listings_add(struct profile *profile, bool with_text)
{
	g_autoptr(GPtrArray) functions = rank_functions(profile);

	for (guint i = 0; i < MIN(functions->len, MAX_LISTINGS); i++)
		add_listing(profile, g_ptr_array_index(functions, i), with_text);
}
