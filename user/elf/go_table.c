/*
 * The layouts are those of runtime/symtab.go and runtime/runtime2.go. The table is found through
 * the runtime's `moduledata`, since an external linker may merge its section into another.
 */
#include "elf/go_table.h"

#include "base/cursor.h"
#include "base/quantity.h"
#include "elf/internal.h"
#include "elf/section.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3
#define MAX_SEARCHED_BYTES (256 * MIB)
#define MAX_TABLE_BYTES (256 * MIB)
#define MAX_RECORD_BYTES (2 * KIB)
#define MAX_RUN_BYTES 10
#define MAX_NAME_BYTES (16 * KIB)
/* Bounds the work for one function, whose runs of values may be shared with all others. */
#define MAX_RUNS 262144
#define INLINE_TREES_TO_CHECK 16

struct slice {
	uint64_t address, length, capacity;
};

struct module_data {
	uint64_t header;
	struct slice names, unit_files, files, values, records, index;
	uint64_t find_table, min_pc, max_pc, text;
	uint64_t rest[24]; /* differs between versions; one of them is the base of function data */
};

struct record {
	uint32_t entry, name, argument_bytes, defer_return;
	uint32_t sp_values, file_values, line_values, pcdata_count, first_unit_file;
};

/* A large program's table has tens of megabytes, so a page is read only when it is needed. */
struct pages {
	struct section section;
	size_t filled_bytes;
	uint8_t contents[];
};

struct go_table {
	struct binary *binary;
	struct pages *pages; /* NULL if there is no table */
	struct cursor names, unit_files, files, values, records;
	size_t function_count;
	uint64_t text;
	uint64_t function_data; /* 0 if it is not known */
	bool is_1_18;
	uint8_t code_unit; /* in bytes, of the length of a run */
};

/* A record, with the parts whose place depends on the version. */
struct details {
	struct record record;
	uint8_t flags;
	uint32_t inline_values; /* 0 if nothing was inlined */
	uint32_t inline_tree;
};

static struct cursor from(struct cursor cursor, uint64_t offset)
{
	cursor_take(&cursor, offset);
	return cursor;
}

/* Up to `size` bytes from an offset in one of the table's parts. */
static struct cursor fetch(const struct go_table *table, struct cursor part, uint64_t offset,
			   size_t size)
{
	struct pages *pages = table->pages;
	struct cursor cursor = from(part, offset);

	if (cursor.failed)
		return cursor;
	cursor.left = MIN(cursor.left, size);

	uint64_t start = cursor.at - pages->contents, end = start + cursor.left;
	uint64_t cost = section_fill_cost(&pages->section, start, end);

	if (cost && !section_fill(&pages->section, pages->contents, start, end))
		return (struct cursor){ .failed = true };
	pages->filled_bytes += cost;
	return cursor;
}

static uint32_t word_at(const struct go_table *table, struct cursor words, uint64_t index)
{
	words = fetch(table, words, index * sizeof(uint32_t), sizeof(uint32_t));

	uint32_t word = cursor_u32(&words);

	return words.failed ? UINT32_MAX : word;
}

static const char *string_at(const struct go_table *table, struct cursor strings, uint64_t offset)
{
	const char *text = NULL;

	for (size_t size = 256; !text && size <= MAX_NAME_BYTES; size *= 8) {
		struct cursor cursor = fetch(table, strings, offset, size);

		text = cursor_string(&cursor);
	}
	return text;
}

static bool read_at(struct binary *binary, uint64_t address, void *buffer, size_t size)
{
	uint64_t offset;

	return binary_offset_of(binary, address, &offset) &&
	       binary_read(binary, offset, buffer, size);
}

static bool read_details(const struct go_table *table, uint32_t offset, struct details *details)
{
	struct cursor cursor = fetch(table, table->records, offset, MAX_RECORD_BYTES);
	const void *record = cursor_take(&cursor, sizeof(details->record));

	if (!record)
		return false;
	memcpy(&details->record, record, sizeof(details->record));
	cursor_take(&cursor, table->is_1_18 ? 1 : 5); /* the first line, and the function's kind */
	details->flags = cursor_u8(&cursor);
	cursor_take(&cursor, 1);

	size_t funcdata_count = cursor_u8(&cursor);
	struct cursor pcdata = cursor_split(&cursor, details->record.pcdata_count * 4UL);
	struct cursor funcdata = cursor_split(&cursor, funcdata_count * 4);

	details->inline_values = word_at(table, pcdata, PCDATA_INLINE_INDEX);
	details->inline_tree = word_at(table, funcdata, FUNCDATA_INLINE_TREE);
	if (details->inline_values == UINT32_MAX || details->inline_tree == UINT32_MAX)
		details->inline_values = 0;
	return !cursor.failed;
}

size_t go_function_count(const struct go_table *table)
{
	return table->function_count;
}

/* The records begin with an index: for each function, its start and where its record is. */
static uint64_t start_of(const struct go_table *table, size_t index)
{
	return table->text + word_at(table, table->records, 2 * index);
}

bool go_function_get(const struct go_table *table, size_t index, struct go_function *function)
{
	uint32_t record = word_at(table, table->records, 2 * index + 1);
	struct details details;

	if (index >= table->function_count || !read_details(table, record, &details))
		return false;
	*function = (struct go_function){
		.name = string_at(table, table->names, details.record.name),
		.start = start_of(table, index),
		.end = start_of(table, index + 1),
		.flags = details.flags,
		.record = record,
	};
	return function->name && function->start < function->end;
}

bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *function)
{
	size_t low = 0, high = table->function_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (start_of(table, middle) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && go_function_get(table, low - 1, function) && address < function->end;
}

/* Steps through a value that changes with the address: pairs of a change and a length. */
struct runs {
	const struct go_table *table;
	uint64_t offset; /* of the next, or 0 */
	uint64_t start, end, limit;
	int32_t value;
	uint32_t count;
};

static struct runs runs_of(const struct go_table *table, const struct go_function *function,
			   uint32_t offset)
{
	return (struct runs){
		.table = table,
		.offset = offset,
		.end = function->start,
		.limit = function->end,
		.value = -1,
	};
}

static bool next_run(struct runs *runs)
{
	struct cursor cursor = fetch(runs->table, runs->table->values, runs->offset, MAX_RUN_BYTES);
	uint32_t change = cursor_uleb128(&cursor);
	uint32_t length = cursor_uleb128(&cursor);

	if (!runs->offset || (!change && runs->count) || cursor.failed || !length ||
	    runs->end >= runs->limit || ++runs->count > MAX_RUNS)
		return false;
	runs->value = (int32_t)(runs->value + (-(change & 1) ^ (change >> 1)));
	runs->offset = cursor.at - runs->table->values.at;
	runs->start = runs->end;
	runs->end = MIN(runs->start + (uint64_t)length * runs->table->code_unit, runs->limit);
	return true;
}

/* -1 if there is none. */
static int32_t value_at(const struct go_table *table, const struct go_function *function,
			uint32_t offset, uint64_t address)
{
	for (struct runs runs = runs_of(table, function, offset); next_run(&runs);) {
		if (address < runs.end)
			return runs.value;
	}
	return -1;
}

void go_function_each_sp_offset(const struct go_table *table, const struct go_function *function,
				go_sp_visitor *visit, void *context)
{
	struct details details;

	if (!read_details(table, function->record, &details))
		return;
	for (struct runs runs = runs_of(table, function, details.record.sp_values);
	     next_run(&runs);)
		visit(runs.start, runs.end, runs.value, context);
}

/* The name of an inlined function, and an address whose source line is that of the call. */
static const char *read_inlined_call(const struct go_table *table,
				     const struct go_function *function, uint32_t tree,
				     uint32_t index, uint64_t *call)
{
	size_t size = table->is_1_18 ? 20 : 16;
	uint32_t fields[2];

	if (!read_at(table->binary,
		     table->function_data + tree + index * size + (table->is_1_18 ? 12 : 4), fields,
		     sizeof(fields)))
		return NULL;
	*call = function->start + fields[1];

	/* A name starts where another ends. */
	const char *before = fields[0] ? string_at(table, table->names, fields[0] - 1) : NULL;

	return before && !*before && *call < function->end
		       ? string_at(table, table->names, fields[0])
		       : NULL;
}

size_t go_source_frames(const struct go_table *table, uint64_t address,
			struct source_frame frames[MAX_SOURCE_FRAMES])
{
	struct go_function function;
	struct details details;
	size_t count = 0;

	/* Padding and C code have no lines. */
	if (!go_function_at(table, address, &function) ||
	    !read_details(table, function.record, &details) ||
	    value_at(table, &function, details.record.line_values, address) < 0)
		return 0;
	for (bool is_inlined = true; is_inlined; count++) {
		int32_t file = value_at(table, &function, details.record.file_values, address);
		int32_t line = value_at(table, &function, details.record.line_values, address);
		int32_t call = value_at(table, &function, details.inline_values, address);
		uint64_t unit_file = (uint64_t)details.record.first_unit_file + file;
		const char *name = NULL;

		if (call >= 0 && table->function_data && count + 1 < MAX_SOURCE_FRAMES)
			name = read_inlined_call(table, &function, details.inline_tree, call,
						 &address);
		is_inlined = name;
		frames[count] = (struct source_frame){ .function = name ?: function.name };
		/* In a call that could not be read, the line would be another function's. */
		if (file >= 0 && line > 0 && (is_inlined || call < 0)) {
			frames[count].file = string_at(
				table, table->files, word_at(table, table->unit_files, unit_file));
			frames[count].line = line;
		}
	}
	return count;
}

static bool inline_trees_make_sense(const struct go_table *table)
{
	size_t checked = 0;

	for (size_t i = 0; i < table->function_count && checked < INLINE_TREES_TO_CHECK; i++) {
		struct go_function function;
		struct details details;
		uint64_t call;

		if (!go_function_get(table, i, &function) ||
		    !read_details(table, function.record, &details))
			return false;
		if (!details.inline_values)
			continue;
		if (!read_inlined_call(table, &function, details.inline_tree, 0, &call))
			return false;
		checked++;
	}
	return true;
}

/* Its place in `moduledata` moves from release to release, so each field is tried. */
static void find_function_data(struct go_table *table, const struct module_data *module)
{
	for (size_t i = 0; i < G_N_ELEMENTS(module->rest); i++) {
		table->function_data = module->rest[i];
		if (inline_trees_make_sense(table))
			return;
	}
	table->function_data = 0;
}

static struct cursor part_of(const struct go_table *table, const struct module_data *module,
			     struct slice slice, size_t element_size)
{
	struct cursor all = cursor_over(table->pages->contents, table->pages->section.size);
	struct cursor part = from(all, slice.address - module->header);

	part.left = MIN(part.left, slice.length * element_size);
	return part;
}

static void load_table(struct go_table *table, const struct module_data *module)
{
	uint64_t size = module->records.address + module->records.length - module->header;
	uint64_t offset;

	if (size > MAX_TABLE_BYTES || !binary_offset_of(table->binary, module->header, &offset))
		return;
	table->pages = g_try_malloc0(sizeof(*table->pages) + size);
	if (!table->pages)
		return;
	table->pages->section =
		(struct section){ table->binary->image, .offset = offset, .size = size };
	table->names = part_of(table, module, module->names, 1);
	table->unit_files = part_of(table, module, module->unit_files, sizeof(uint32_t));
	table->files = part_of(table, module, module->files, 1);
	table->values = part_of(table, module, module->values, 1);
	table->records = part_of(table, module, module->records, 1);
	table->function_count = MIN(module->index.length - 1, table->records.left / 8);
	table->text = module->text;
	find_function_data(table, module);
}

static bool is_module_data(struct go_table *table, const struct module_data *module)
{
	struct {
		uint32_t magic;
		uint8_t zeros[2], code_unit, word_bytes;
	} header;

	if (module->names.address - module->header > 128 || !module->names.length ||
	    module->names.length != module->names.capacity ||
	    module->index.address != module->records.address || !module->index.length ||
	    !read_at(table->binary, module->header, &header, sizeof(header)) || !header.code_unit)
		return false;
	table->is_1_18 = header.magic == MAGIC_1_18;
	table->code_unit = header.code_unit;
	return header.magic == MAGIC_1_18 || header.magic == MAGIC_1_20;
}

static bool search_section(struct go_table *table, const Elf64_Shdr *section)
{
	uint64_t words[8 * KIB];
	const size_t step = sizeof(words) - sizeof(struct module_data);
	uint64_t size = section ? MIN(section->sh_size, MAX_SEARCHED_BYTES) : 0;

	for (uint64_t at = 0; at < size; at += step) {
		size_t bytes = MIN(sizeof(words), size - at);

		memset(words, 0, sizeof(words));
		if (!binary_read(table->binary, section->sh_offset + at, words, bytes))
			return false;
		for (size_t i = 0; i < MIN(step, bytes) / sizeof(*words); i++) {
			const struct module_data *module = (const struct module_data *)&words[i];

			if (is_module_data(table, module)) {
				load_table(table, module);
				return true;
			}
		}
	}
	return false;
}

struct go_table *binary_go_table(struct binary *binary)
{
	if (!binary->go_table) {
		binary->go_table = g_new0(struct go_table, 1);
		binary->go_table->binary = binary;
		/* Go 1.26 gave it a section of its own. */
		if (!search_section(binary->go_table, image_section(binary->image, ".go.module")))
			search_section(binary->go_table,
				       image_section(binary->image, ".noptrdata"));
	}
	return binary->go_table->pages ? binary->go_table : NULL;
}

size_t go_table_bytes(const struct go_table *table)
{
	return table && table->pages ? table->pages->filled_bytes : 0;
}

void go_table_destroy(struct go_table *table)
{
	if (table && table->pages) {
		section_deinit(&table->pages->section);
		g_free(table->pages);
	}
	g_free(table);
}
