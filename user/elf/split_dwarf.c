#include "elf/split_dwarf.h"

#include <dwarf.h>

#include "base/cursor.h"
#include "base/notice.h"
#include "base/quantity.h"
#include "elf/safe_open.h"

#define MAX_INDEX_BYTES (64 * MIB)
#define MAX_INDEX_COLUMNS 16
#define MAX_TYPE_UNITS 65536 /* before the unit of code */
#define LIBDW_BYTES_PER_FILE (16 * KIB)
#define RNGLISTS_HEADER_BYTES 12
#define MAX_FORM_BYTES 10

struct split_unit {
	struct dwarf_file *skeletons;
	struct dwarf_file *file;
	struct dwarf_slice slices[PART_COUNT];
	uint64_t root; /* the offset of its DIE */
	/* The rest is the skeleton's. */
	uint64_t id;
	uint64_t base_address;
	uint64_t addresses_base; /* in .debug_addr */
	uint64_t ranges_base;	 /* in .debug_ranges or .debug_rnglists */
	uint16_t version;
	uint8_t address_size;
};

struct split_dwarf {
	struct dwarf_file *skeletons;
	GPtrArray *units;
	GPtrArray *files; /* struct dwarf_file */
	GPtrArray *images;
	bool sought_package;
	struct dwarf_file *package;
	GBytes *package_index;
};

struct split_dwarf *split_dwarf_create(struct dwarf_file *skeletons)
{
	struct split_dwarf split = {
		.skeletons = skeletons,
		.units = g_ptr_array_new_with_free_func(g_free),
		.files = g_ptr_array_new_with_free_func((GDestroyNotify)dwarf_file_close),
		.images = g_ptr_array_new_with_free_func((GDestroyNotify)image_close),
	};

	return g_memdup2(&split, sizeof(split));
}

void split_dwarf_destroy(struct split_dwarf *split)
{
	if (!split)
		return;
	g_ptr_array_unref(split->units);
	g_ptr_array_unref(split->files);
	g_ptr_array_unref(split->images);
	g_bytes_unref(split->package_index);
	g_free(split);
}

/* Takes over the image, which may be NULL. */
static struct dwarf_file *add_file(struct split_dwarf *split, struct image *image)
{
	if (!image)
		return NULL;
	g_ptr_array_add(split->images, image);
	if (!dwarf_file_charge(split->skeletons, image->bytes + LIBDW_BYTES_PER_FILE))
		return NULL;

	struct dwarf_file *file = dwarf_file_open_split(split->skeletons, image);

	if (file)
		g_ptr_array_add(split->files, file);
	return file;
}

static struct image *open_near(const struct binary *binary, const char *path)
{
	struct image *image = image_open(safe_open(binary->root_fd, path), NULL);

	return image || !binary->is_users_choice ? image : image_open(safe_open(-1, path), NULL);
}

static void open_package(struct split_dwarf *split)
{
	const struct binary *binary = split->skeletons->binary;
	const char *const places[][2] = { { "", binary->path },
					  { "", binary->debug_path },
					  { DEBUG_DIRECTORY, binary->path } };

	split->sought_package = true;
	for (size_t i = 0; i < G_N_ELEMENTS(places) && !split->package; i++) {
		if (!places[i][1])
			continue;

		int length = strlen(places[i][1]) -
			     (g_str_has_suffix(places[i][1], ".debug") ? strlen(".debug") : 0);
		g_autofree char *path =
			g_strdup_printf("%s%.*s.dwp", places[i][0], length, places[i][1]);
		struct image *image = open_near(binary, path);

		split->package = add_file(split, image);
		if (split->package)
			split->package_index =
				section_bytes(image, ".debug_cu_index", MAX_INDEX_BYTES, NULL);
	}
	if (split->package_index &&
	    !dwarf_file_charge(split->skeletons, g_bytes_get_size(split->package_index)))
		g_clear_pointer(&split->package_index, g_bytes_unref);
}

static uint64_t item_at(struct cursor table, uint64_t index, size_t size)
{
	cursor_take(&table, index * size);
	return cursor_number(&table, size);
}

/* The row of the ID, from 1, in the index's hash table; 0 if it has none. */
static uint32_t find_row(struct cursor ids, struct cursor rows, uint64_t slots, uint64_t id)
{
	uint64_t slot = id, step = id >> 32 | 1;

	for (uint64_t tries = 0; tries < MIN(slots, 4096); tries++, slot += step) {
		uint32_t row = item_at(rows, slot & (slots - 1), sizeof(uint32_t));

		if (!row || item_at(ids, slot & (slots - 1), sizeof(uint64_t)) == id)
			return row;
	}
	return 0;
}

/* PART_COUNT for a column that we do not read. Version 2 is GNU's, for DWARF 4. */
static enum dwarf_part part_of_column(uint32_t version, uint32_t column)
{
	switch (column) {
	case DW_SECT_INFO:
		return PART_INFO;
	case DW_SECT_ABBREV:
		return PART_ABBREV;
	case DW_SECT_STR_OFFSETS:
		return PART_STR_OFFSETS;
	default:
		return version == 5 && column == DW_SECT_RNGLISTS ? PART_RNGLISTS : PART_COUNT;
	}
}

static bool find_slices(GBytes *bytes, struct split_unit *unit)
{
	struct cursor index = cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	uint32_t version = cursor_u32(&index);
	uint64_t columns = cursor_u32(&index);
	uint64_t units = cursor_u32(&index);
	uint64_t slots = cursor_u32(&index);

	if ((version != 2 && version != 5) || columns > MAX_INDEX_COLUMNS)
		return false;

	struct cursor ids = cursor_split(&index, slots * sizeof(uint64_t));
	struct cursor rows = cursor_split(&index, slots * sizeof(uint32_t));
	struct cursor titles = cursor_split(&index, columns * sizeof(uint32_t));
	struct cursor offsets = cursor_split(&index, units * columns * sizeof(uint32_t));
	struct cursor sizes = cursor_split(&index, units * columns * sizeof(uint32_t));
	uint64_t row = index.failed ? 0 : find_row(ids, rows, slots, unit->id);

	if (!row || row > units)
		return false;
	for (uint64_t cell = (row - 1) * columns; cell < row * columns; cell++) {
		enum dwarf_part part = part_of_column(version, cursor_u32(&titles));

		if (part != PART_COUNT)
			unit->slices[part] =
				(struct dwarf_slice){ item_at(offsets, cell, sizeof(uint32_t)),
						      item_at(sizes, cell, sizeof(uint32_t)) };
	}
	return true;
}

/* Whether the slices hold a unit with the skeleton's ID. If so, it becomes the root. */
static bool find_root(struct split_unit *unit)
{
	Dwarf_CU *each = NULL;
	Dwarf_Die root;
	uint8_t type;
	uint64_t id;

	if (!dwarf_file_select(unit->file, unit->slices))
		return false;
	for (int i = 0; i < MAX_TYPE_UNITS &&
			!dwarf_get_units(unit->file->dwarf, each, &each, NULL, &type, &root, NULL);
	     i++) {
		if (type == DW_UT_type || type == DW_UT_split_type)
			continue;
		unit->root = dwarf_dieoffset(&root);
		return root.addr && !dwarf_cu_info(each, NULL, NULL, NULL, NULL, &id, NULL, NULL) &&
		       id == unit->id;
	}
	return false;
}

static bool find_in_package(struct split_dwarf *split, struct split_unit *unit)
{
	if (!split->sought_package)
		open_package(split);
	unit->file = split->package;
	return split->package_index && find_slices(split->package_index, unit) && find_root(unit);
}

/* A program may have thousands of these files, so each is read whole and closed. */
static bool find_in_file(struct split_dwarf *split, struct split_unit *unit, const char *path)
{
	struct image *image = open_near(split->skeletons->binary, path);

	unit->file = add_file(split, image);

	bool was_read = unit->file && dwarf_file_fill_all(unit->file);

	if (image)
		close_fd(&image->fd);
	for (int part = 0; was_read && part < PART_COUNT; part++)
		unit->slices[part] = (struct dwarf_slice){ 0, unit->file->sections[part].size };
	return was_read && find_root(unit);
}

/* Where the compiler wrote it; else the same relative to the binary, or beside it. */
static bool find_by_name(struct split_dwarf *split, struct split_unit *unit, Dwarf_Die *skeleton,
			 const char *name)
{
	const char *directory = dwarf_file_string(split->skeletons, skeleton, DW_AT_comp_dir);
	g_autofree char *near = g_path_get_dirname(split->skeletons->binary->path ?: "/");
	g_autofree char *last = g_path_get_basename(name);
	const char *const places[][2] = { { *name == '/' ? "/" : directory, name },
					  { near, name },
					  { near, last } };

	for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
		if (!places[i][0] || (i == 0 && *places[i][0] != '/'))
			continue;

		g_autofree char *path = g_build_filename(places[i][0], places[i][1], NULL);

		if (find_in_file(split, unit, path))
			return true;
	}
	return false;
}

/* As it is written: libdw would look for what it refers to in the wrong file. */
static uint64_t raw_value(const Dwarf_Attribute *attribute)
{
	struct cursor value = cursor_over(attribute ? attribute->valp : NULL, MAX_FORM_BYTES);

	switch (attribute ? attribute->form : 0) {
	case DW_FORM_data1:
	case DW_FORM_addrx1:
		return cursor_u8(&value);
	case DW_FORM_data2:
	case DW_FORM_addrx2:
		return cursor_u16(&value);
	case DW_FORM_addrx3:
		return cursor_number(&value, 3);
	case DW_FORM_data4:
	case DW_FORM_addrx4:
	case DW_FORM_sec_offset:
		return cursor_u32(&value);
	case DW_FORM_data8:
		return cursor_u64(&value);
	case DW_FORM_udata:
	case DW_FORM_addrx:
	case DW_FORM_GNU_addr_index:
	case DW_FORM_rnglistx:
		return cursor_uleb128(&value);
	default:
		return 0;
	}
}

static uint64_t either_value(Dwarf_Die *die, unsigned int standard, unsigned int gnu)
{
	Dwarf_Attribute attribute;

	return raw_value(dwarf_attr(die, standard, &attribute) ?: dwarf_attr(die, gnu, &attribute));
}

const struct split_unit *split_dwarf_find(struct split_dwarf *split, Dwarf_Die *skeleton)
{
	struct dwarf_file *skeletons = split->skeletons;
	const char *name = dwarf_file_string(skeletons, skeleton, DW_AT_dwo_name)
				   ?: dwarf_file_string(skeletons, skeleton, DW_AT_GNU_dwo_name);
	struct split_unit unit = { skeletons };
	Dwarf_Attribute low;

	if (!name ||
	    dwarf_cu_info(skeleton->cu, &unit.version, NULL, NULL, NULL, &unit.id,
			  &unit.address_size, NULL) ||
	    unit.address_size > sizeof(uint64_t))
		return NULL;
	unit.addresses_base = either_value(skeleton, DW_AT_addr_base, DW_AT_GNU_addr_base);
	unit.ranges_base = either_value(skeleton, DW_AT_rnglists_base, DW_AT_GNU_ranges_base);
	dwarf_formaddr(dwarf_attr(skeleton, DW_AT_low_pc, &low), &unit.base_address);
	if (find_in_package(split, &unit) || find_by_name(split, &unit, skeleton, name)) {
		g_ptr_array_add(split->units, g_memdup2(&unit, sizeof(unit)));
		return split->units->pdata[split->units->len - 1];
	}
	if (skeletons->binary->path && !binary_hit_limit(skeletons->binary))
		notice_once("%s: some of its split DWARF is missing, damaged or of another build, "
			    "so inlined frames are missing; put its .dwp or .dwo files beside it",
			    skeletons->binary->path);
	return NULL;
}

struct dwarf_file *split_unit_enter(const struct split_unit *unit, Dwarf_Die *root)
{
	return dwarf_file_select(unit->file, unit->slices) &&
			       dwarf_offdie(unit->file->dwarf, unit->root, root)
		       ? unit->file
		       : NULL;
}

/* From an offset to the end of one of the skeletons' sections that are read whole. */
static struct cursor skeleton_part(const struct split_unit *unit, enum dwarf_part part,
				   uint64_t offset)
{
	struct cursor cursor =
		cursor_over(unit->skeletons->contents[part], unit->skeletons->sections[part].size);

	cursor_take(&cursor, offset);
	return cursor;
}

static uint64_t address_at(const struct split_unit *unit, uint32_t index)
{
	return item_at(skeleton_part(unit, PART_ADDR, unit->addresses_base), index,
		       unit->address_size);
}

/* The list in DWARF 5 that DW_AT_ranges refers to. GCC before 11 leaves it with the skeleton. */
static struct cursor list_of(const struct split_unit *unit, const Dwarf_Attribute *ranges)
{
	const struct dwarf_slice *own = &unit->slices[PART_RNGLISTS];
	struct cursor lists =
		own->size
			? cursor_over(unit->file->contents[PART_RNGLISTS] + own->offset, own->size)
			: skeleton_part(unit, PART_RNGLISTS, 0);
	uint64_t offset = raw_value(ranges);

	if (ranges->form == DW_FORM_rnglistx) {
		cursor_take(&lists, own->size ? RNGLISTS_HEADER_BYTES : unit->ranges_base);
		offset = item_at(lists, (uint32_t)offset, sizeof(uint32_t));
	}
	cursor_take(&lists, offset);
	return lists;
}

/* The next entry of a list. One that only sets the base gives an empty range. False at the end. */
static bool next_range(const struct split_unit *unit, struct cursor *list, uint64_t *base,
		       uint64_t *start, uint64_t *end)
{
	size_t size = unit->address_size;

	if (unit->version < 5) {
		uint64_t first = cursor_number(list, size), second = cursor_number(list, size);
		bool sets_base = first == (size == sizeof(uint32_t) ? UINT32_MAX : UINT64_MAX);

		*base = sets_base ? second : *base;
		*start = sets_base ? 0 : *base + first;
		*end = sets_base ? 0 : *base + second;
		return (first || second) && !list->failed;
	}

	uint8_t kind = cursor_u8(list);

	*start = *end = 0;
	switch (kind) {
	case DW_RLE_base_addressx:
		*base = address_at(unit, cursor_uleb128(list));
		break;
	case DW_RLE_base_address:
		*base = cursor_number(list, size);
		break;
	case DW_RLE_offset_pair:
		*start = *base + cursor_uleb128(list);
		*end = *base + cursor_uleb128(list);
		break;
	case DW_RLE_startx_endx:
	case DW_RLE_startx_length:
		*start = address_at(unit, cursor_uleb128(list));
		*end = kind == DW_RLE_startx_endx ? address_at(unit, cursor_uleb128(list))
						  : *start + cursor_uleb128(list);
		break;
	case DW_RLE_start_end:
	case DW_RLE_start_length:
		*start = cursor_number(list, size);
		*end = kind == DW_RLE_start_end ? cursor_number(list, size)
						: *start + cursor_uleb128(list);
		break;
	default:
		return false;
	}
	return !list->failed;
}

static bool is_address_index(const Dwarf_Attribute *attribute)
{
	return attribute->form == DW_FORM_addrx || attribute->form == DW_FORM_GNU_addr_index ||
	       (attribute->form >= DW_FORM_addrx1 && attribute->form <= DW_FORM_addrx4);
}

void split_unit_each_range(const struct split_unit *unit, Dwarf_Die *die,
			   bool (*take)(uint64_t start, uint64_t end, void *context), void *context)
{
	Dwarf_Attribute low, high, ranges;
	uint64_t base = unit->base_address, start, end;

	if (dwarf_attr(die, DW_AT_low_pc, &low) && dwarf_attr(die, DW_AT_high_pc, &high) &&
	    is_address_index(&low)) {
		start = address_at(unit, raw_value(&low));
		end = is_address_index(&high) ? address_at(unit, raw_value(&high))
					      : start + raw_value(&high);
		take(start, end, context);
	} else if (dwarf_attr(die, DW_AT_ranges, &ranges)) {
		struct cursor list = unit->version < 5
					     ? skeleton_part(unit, PART_RANGES,
							     unit->ranges_base + raw_value(&ranges))
					     : list_of(unit, &ranges);

		while (next_range(unit, &list, &base, &start, &end) && take(start, end, context))
			continue;
	}
}
