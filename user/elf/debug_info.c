#include "elf/debug_info.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "base/quantity.h"
#include "elf/dwarf_file.h"
#include "elf/spans.h"
#include "elf/split_dwarf.h"

/* Enough for a unit's header and its own DIE. */
#define UNIT_HEAD_BYTES KIB
#define MAX_DIE_DEPTH 192
#define MAX_ORIGIN_HOPS 8
#define NO_SCOPE UINT32_MAX
#define ATTRIBUTE_DISCRIMINATOR 0x2136 /* DW_AT_GNU_discriminator, which libdw does not name */
/* What libdw allocates, as measured. */
#define LIBDW_BYTES_PER_UNIT (2 * KIB)
#define LIBDW_BYTES_PER_LINE_BYTE 16

/* A function, or one inlined call. A scope comes after the one that it lies in. */
struct scope {
	uint32_t die;
	uint32_t parent; /* NO_SCOPE for a function */
};

struct unit {
	uint32_t offset; /* in .debug_info */
	uint32_t size;
	/* These are set when an address in it is first asked for. */
	GArray *scopes;
	GArray *spans;			/* of scopes */
	const struct split_unit *split; /* where the scopes are, if not in the unit itself */
	bool has_lines;
};

struct debug_info {
	struct dwarf_file *file; /* NULL if there is no usable DWARF */
	struct dwarf_file *alt_file;
	struct split_dwarf *split;
	GArray *units;	    /* from the first on, as far as was needed */
	GArray *listed;	    /* spans of unit offsets, by .debug_aranges */
	GArray *discovered; /* the same by the units themselves, once that list has failed */
	GHashTable *paths;
};

static bool add_span(struct debug_info *info, GArray *spans, struct span span)
{
	if (!dwarf_file_charge(info->file, sizeof(span)))
		return false;
	/* Code that the linker discarded is left at address 0. */
	if (span.start && span.start < span.end)
		g_array_append_val(spans, span);
	return true;
}

static bool add_spans_of(struct debug_info *info, GArray *spans, Dwarf_Die *die, uint32_t value)
{
	struct span span = { .value = value };
	ptrdiff_t next = 0;
	Dwarf_Addr base;

	while ((next = dwarf_ranges(die, next, &base, &span.start, &span.end)) > 0) {
		if (!add_span(info, spans, span))
			return false;
	}
	return true;
}

/* libdw's own reader of this section would visit every unit. */
static void read_address_list(struct debug_info *info)
{
	struct dwarf_file *file = info->file;
	struct cursor list =
		cursor_over(file->contents[PART_ARANGES], file->sections[PART_ARANGES].size);

	if (!dwarf_file_fill(file, PART_ARANGES, 0, list.left))
		return;
	while (list.left) {
		struct cursor set = cursor_split(&list, cursor_u32(&list));
		uint16_t version = cursor_u16(&set);
		struct span span = { .value = cursor_u32(&set) };
		uint8_t address_size = cursor_u8(&set);

		cursor_take(&set, 5); /* the segment size, and padding */
		while (version == 2 && address_size == sizeof(uint64_t) && set.left) {
			span.start = cursor_u64(&set);
			span.end = span.start + cursor_u64(&set);
			add_span(info, info->listed, span);
		}
	}
	spans_sort(info->listed);
}

static void clear_unit(void *data)
{
	struct unit *unit = data;

	g_clear_pointer(&unit->scopes, g_array_unref);
	g_clear_pointer(&unit->spans, g_array_unref);
}

static struct debug_info *debug_info_of(struct binary *binary)
{
	if (binary->debug_info)
		return binary->debug_info->file ? binary->debug_info : NULL;

	struct debug_info *info = binary->debug_info = g_new0(struct debug_info, 1);
	const struct image *image = binary_dwarf_image(binary);

	info->file = image ? dwarf_file_open(binary, image) : NULL;
	if (!info->file)
		return NULL;
	info->units = g_array_new(false, false, sizeof(struct unit));
	g_array_set_clear_func(info->units, clear_unit);
	info->listed = g_array_new(false, false, sizeof(struct span));
	info->paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	info->split = split_dwarf_create(info->file);
	read_address_list(info);
	if (binary_alt_image(binary))
		info->alt_file = dwarf_file_open(binary, binary->alt_image);
	if (info->alt_file && dwarf_file_fill_all(info->alt_file) &&
	    dwarf_file_charge(info->file, info->alt_file->bytes))
		dwarf_setalt(info->file->dwarf, info->alt_file->dwarf);
	else
		g_clear_pointer(&info->alt_file, dwarf_file_close);
	return info;
}

size_t debug_info_bytes(const struct debug_info *info)
{
	return info && info->file ? info->file->bytes : 0;
}

void debug_info_destroy(struct debug_info *info)
{
	if (!info)
		return;
	split_dwarf_destroy(info->split);
	dwarf_file_close(info->file);
	dwarf_file_close(info->alt_file);
	g_clear_pointer(&info->units, g_array_unref);
	g_clear_pointer(&info->listed, g_array_unref);
	g_clear_pointer(&info->discovered, g_array_unref);
	g_clear_pointer(&info->paths, g_hash_table_unref);
	g_free(info);
}

Dwarf *binary_dwarf(struct binary *binary)
{
	struct debug_info *info = debug_info_of(binary);

	return info && dwarf_file_fill_all(info->file) ? info->file->dwarf : NULL;
}

static uint64_t end_of_known_units(const struct debug_info *info)
{
	if (!info->units->len)
		return 0;

	const struct unit *last = &g_array_index(info->units, struct unit, info->units->len - 1);

	return (uint64_t)last->offset + last->size;
}

/* libdw finds a unit by reading the head of each before it, so those are filled in order. */
static bool add_next_unit(struct debug_info *info)
{
	struct unit unit = { .offset = end_of_known_units(info) };

	unit.size = dwarf_file_record_size(info->file, PART_INFO, unit.offset);
	if (!unit.size || !dwarf_file_charge(info->file, LIBDW_BYTES_PER_UNIT) ||
	    !dwarf_file_fill(info->file, PART_INFO, unit.offset, UNIT_HEAD_BYTES))
		return false;
	g_array_append_val(info->units, unit);
	return true;
}

static int compare_unit_with_offset(const void *a, const void *b)
{
	const struct unit *unit = a;
	uint32_t offset = *(const uint32_t *)b;

	return offset < unit->offset ? 1 : -(offset - unit->offset >= unit->size);
}

/* Fills the unit that holds the offset. The result moves when a later one is loaded. */
static struct unit *load_unit(struct debug_info *info, uint32_t offset)
{
	guint index;

	while (end_of_known_units(info) <= offset && add_next_unit(info))
		continue;
	if (!g_array_binary_search(info->units, &offset, compare_unit_with_offset, &index))
		return NULL;

	struct unit *unit = &g_array_index(info->units, struct unit, index);

	return dwarf_file_fill(info->file, PART_INFO, unit->offset, unit->size) ? unit : NULL;
}

static bool die_of_unit(struct debug_info *info, const struct unit *unit, Dwarf_Die *die)
{
	size_t header_size;
	Dwarf_Off next;

	return !dwarf_nextcu(info->file->dwarf, unit->offset, &next, &header_size, NULL, NULL,
			     NULL) &&
	       dwarf_offdie(info->file->dwarf, unit->offset + header_size, die);
}

bool binary_dwarf_is_readable(struct binary *binary)
{
	struct debug_info *info = debug_info_of(binary);
	const struct unit *first = info ? load_unit(info, 0) : NULL;
	Dwarf_Die die;

	return binary_hit_limit(binary) ||
	       (first && die_of_unit(info, first, &die) && dwarf_tag(&die) != DW_TAG_invalid);
}

/* Clang writes no .debug_aranges, and a program may mix its objects with GCC's. */
static void discover_addresses(struct debug_info *info)
{
	info->discovered = g_array_new(false, false, sizeof(struct span));
	for (size_t i = 0; i < info->units->len || add_next_unit(info); i++) {
		const struct unit *unit = &g_array_index(info->units, struct unit, i);
		Dwarf_Die die;

		if (die_of_unit(info, unit, &die) &&
		    !add_spans_of(info, info->discovered, &die, unit->offset))
			break;
	}
	spans_sort(info->discovered);
}

/* Fills the unit's line program, and the directory that libdw joins to its paths. */
static bool load_lines(struct debug_info *info, Dwarf_Die *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset))
		return false;
	dwarf_file_string(info->file, unit, DW_AT_comp_dir);

	uint64_t size = dwarf_file_record_size(info->file, PART_LINE, offset);

	return size && dwarf_file_charge(info->file, size * LIBDW_BYTES_PER_LINE_BYTE) &&
	       dwarf_file_fill(info->file, PART_LINE, offset, size);
}

struct scope_ranges {
	struct debug_info *info;
	struct unit *unit;
};

static bool add_scope_range(uint64_t start, uint64_t end, void *context)
{
	struct scope_ranges *scope = context;

	return add_span(scope->info, scope->unit->spans,
			(struct span){ start, end, scope->unit->scopes->len });
}

/* Adds the DIE if it has code, and returns the scope that its children lie in. */
static uint32_t add_scope(struct debug_info *info, struct unit *unit, Dwarf_Die *die,
			  uint32_t parent)
{
	int tag = dwarf_tag(die);
	struct scope scope = { dwarf_dieoffset(die), tag == DW_TAG_subprogram ? NO_SCOPE : parent };
	size_t span_count = unit->spans->len;

	if (tag != DW_TAG_subprogram && (tag != DW_TAG_inlined_subroutine || parent == NO_SCOPE))
		return parent;
	if (unit->split)
		split_unit_each_range(unit->split, die, add_scope_range,
				      &(struct scope_ranges){ info, unit });
	else
		add_spans_of(info, unit->spans, die, unit->scopes->len);
	if (unit->spans->len == span_count)
		return scope.parent;
	g_array_append_val(unit->scopes, scope);
	return unit->scopes->len - 1;
}

static void index_scopes(struct debug_info *info, struct unit *unit, Dwarf_Die *root)
{
	struct {
		Dwarf_Die die;
		uint32_t parent;
	} path[MAX_DIE_DEPTH] = { { .parent = NO_SCOPE } };
	const void *last = root->addr;
	int depth = dwarf_child(root, &path[0].die) ? -1 : 0;

	/* A sibling link that leads backwards is crafted, and would make the walk endless. */
	while (depth >= 0 && path[depth].die.addr > last) {
		uint32_t scope = add_scope(info, unit, &path[depth].die, path[depth].parent);

		last = path[depth].die.addr;
		if (depth + 1 < MAX_DIE_DEPTH &&
		    !dwarf_child(&path[depth].die, &path[depth + 1].die)) {
			path[++depth].parent = scope;
			continue;
		}
		while (depth >= 0 && dwarf_siblingof(&path[depth].die, &path[depth].die))
			depth--;
	}
	spans_sort(unit->spans);
}

static const struct unit *unit_at(struct debug_info *info, uint64_t address, Dwarf_Die *die)
{
	const struct span *span = spans_find(info->listed, address);

	if (!span && !info->discovered)
		discover_addresses(info);
	if (!span)
		span = spans_find(info->discovered, address);

	struct unit *unit = span ? load_unit(info, span->value) : NULL;

	if (!unit || !die_of_unit(info, unit, die))
		return NULL;
	if (!unit->scopes) {
		Dwarf_Die root = *die;

		unit->scopes = g_array_new(false, false, sizeof(struct scope));
		unit->spans = g_array_new(false, false, sizeof(struct span));
		unit->has_lines = load_lines(info, die);
		unit->split = split_dwarf_find(info->split, die);
		if (!unit->split || split_unit_enter(unit->split, &root))
			index_scopes(info, unit, &root);
	}
	return unit;
}

bool binary_unit_at(struct binary *binary, uint64_t address, Dwarf_Die *unit)
{
	struct debug_info *info = debug_info_of(binary);

	return info && unit_at(info, address, unit);
}

/* Moves to the DIE that this one is an instance or a definition of. */
static bool follow_origin(struct debug_info *info, Dwarf_Die *die)
{
	Dwarf_Attribute link;
	uint32_t offset;

	if (!dwarf_attr(die, DW_AT_abstract_origin, &link) &&
	    !dwarf_attr(die, DW_AT_specification, &link))
		return false;
	if (link.form == DW_FORM_ref_addr && dwarf_cu_getdwarf(link.cu) == info->file->dwarf) {
		memcpy(&offset, link.valp, sizeof(offset));
		if (!load_unit(info, offset))
			return false;
	}
	return link.form != DW_FORM_ref_sig8 && dwarf_formref_die(&link, die);
}

/* 0 if the DIE itself does not have it. */
static uint32_t number_of(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;

	return dwarf_formudata(dwarf_attr(die, name, &attribute), &number) ? 0 : number;
}

static void name_frame(struct debug_info *info, struct dwarf_file *file, Dwarf_Die die,
		       struct source_frame *frame)
{
	int hops = 0;

	do {
		if (!frame->function)
			frame->function = dwarf_file_string(file, &die, DW_AT_name);
		if (!frame->function_line)
			frame->function_line = number_of(&die, DW_AT_decl_line);
		if (!frame->linkage_name)
			frame->linkage_name =
				dwarf_file_string(file, &die, DW_AT_linkage_name)
					?: dwarf_file_string(file, &die, DW_AT_MIPS_linkage_name);
	} while (!(frame->function && frame->linkage_name) && ++hops < MAX_ORIGIN_HOPS &&
		 follow_origin(info, &die));
}

static const char *full_path(struct debug_info *info, Dwarf_Die *unit, const char *path)
{
	if (!path || strnlen(path, PATH_MAX) == PATH_MAX)
		return NULL;

	const char *directory = dwarf_file_string(info->file, unit, DW_AT_comp_dir);

	if (path[0] == '/' || !directory || directory[0] != '/')
		return path;

	g_autofree char *joined = g_build_filename(directory, path, NULL);
	const char *kept = g_hash_table_lookup(info->paths, joined);

	if (kept || !dwarf_file_charge(info->file, strlen(joined)))
		return kept;
	g_hash_table_add(info->paths, joined);
	return g_steal_pointer(&joined);
}

static struct source_frame place_of_address(struct debug_info *info, Dwarf_Die *unit,
					    uint64_t address)
{
	Dwarf_Line *line = dwarf_getsrc_die(unit, address);
	unsigned int discriminator;
	int number;

	if (!line || dwarf_lineno(line, &number) || dwarf_linediscriminator(line, &discriminator))
		return (struct source_frame){ 0 };
	return (struct source_frame){
		.file = full_path(info, unit, dwarf_linesrc(line, NULL, NULL)),
		.line = number,
		.discriminator = discriminator,
	};
}

static struct source_frame place_of_call(struct debug_info *info, Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) ||
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) ||
	    dwarf_getsrcfiles(unit, &files, NULL))
		return (struct source_frame){ 0 };
	return (struct source_frame){
		.file = full_path(info, unit, dwarf_filesrc(files, file, NULL, NULL)),
		.line = line,
		.discriminator = number_of(call, ATTRIBUTE_DISCRIMINATOR),
	};
}

size_t binary_source_frames(struct binary *binary, uint64_t address,
			    struct source_frame frames[MAX_SOURCE_FRAMES])
{
	struct debug_info *info = debug_info_of(binary);
	Dwarf_Die unit_die, die;
	const struct unit *found = info ? unit_at(info, address, &unit_die) : NULL;

	if (!found)
		return 0;

	const struct unit unit = *found; /* following an origin may move it */
	const struct span *span = spans_find(unit.spans, address);
	struct dwarf_file *file = unit.split ? split_unit_enter(unit.split, &die) : info->file;
	struct source_frame next = { 0 };
	size_t count = 0;

	if (unit.has_lines)
		next = place_of_address(info, &unit_die, address);
	if (!span || !file) {
		frames[0] = next;
		return next.file != NULL;
	}
	for (uint32_t index = span->value; index != NO_SCOPE;) {
		const struct scope *scope = &g_array_index(unit.scopes, struct scope, index);

		if (!dwarf_offdie(file->dwarf, scope->die, &die))
			return 0;
		name_frame(info, file, die, &next);
		/* Past the limit, the last place is left to the function that holds them all. */
		count = MIN(count + 1, MAX_SOURCE_FRAMES);
		frames[count - 1] = next;
		next = unit.has_lines ? place_of_call(info, &unit_die, &die)
				      : (struct source_frame){ 0 };
		index = scope->parent;
	}
	return count;
}
