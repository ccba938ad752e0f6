#include "elf/dwarf_file.h"

#include <sys/mman.h>

#include "base/cursor.h"
#include "base/page.h"
#include "base/quantity.h"

#define MAX_SECTION_BYTES UINT32_MAX
#define MAX_STRING_BYTES (16 * KIB)
#define LENGTH_IS_64_BITS UINT32_MAX

static const char part_names[PART_COUNT + 1][20] = {
	[PART_INFO] = ".debug_info",	     [PART_LINE] = ".debug_line",
	[PART_STR] = ".debug_str",	     [PART_ARANGES] = ".debug_aranges",
	[PART_TYPES] = ".debug_types",	     [PART_LOC] = ".debug_loc",
	[PART_LOCLISTS] = ".debug_loclists", [PART_ABBREV] = ".debug_abbrev",
	[PART_LINE_STR] = ".debug_line_str", [PART_STR_OFFSETS] = ".debug_str_offsets",
	[PART_ADDR] = ".debug_addr",	     [PART_RANGES] = ".debug_ranges",
	[PART_RNGLISTS] = ".debug_rnglists",
};

/* The start of the stand-in. */
struct headers {
	Elf64_Ehdr file;
	Elf64_Shdr none;
	Elf64_Shdr names;
	Elf64_Shdr parts[PART_COUNT];
	char name_text[sizeof(part_names)];
};

static size_t room_for(size_t size)
{
	return (size / page_bytes() + 2) * page_bytes();
}

static void write_headers(struct dwarf_file *file, const struct image *image)
{
	struct headers *headers = (struct headers *)file->memory;
	size_t offset = room_for(sizeof(*headers));

	headers->file = image->header;
	/* DWARF states its own size of an address. */
	headers->file.e_ident[EI_CLASS] = ELFCLASS64;
	headers->file.e_shentsize = sizeof(Elf64_Shdr);
	headers->file.e_type = ET_DYN;
	headers->file.e_phoff = headers->file.e_phnum = 0;
	headers->file.e_shoff = offsetof(struct headers, none);
	headers->file.e_shnum = 2 + PART_COUNT;
	headers->file.e_shstrndx = 1;
	headers->names = (Elf64_Shdr){
		.sh_name = PART_COUNT * sizeof(*part_names),
		.sh_type = SHT_STRTAB,
		.sh_offset = offsetof(struct headers, name_text),
		.sh_size = sizeof(part_names),
	};
	memcpy(headers->name_text, part_names, sizeof(part_names));
	for (int part = 0; part < PART_COUNT; part++) {
		headers->parts[part] = (Elf64_Shdr){
			.sh_name = part * sizeof(*part_names),
			.sh_type = file->sections[part].size ? SHT_PROGBITS : SHT_NOBITS,
			.sh_offset = offset,
			.sh_size = file->sections[part].size,
			.sh_addralign = 1,
		};
		file->contents[part] = file->memory + offset;
		offset += room_for(file->sections[part].size);
	}
}

/* Of a .dwo or .dwp file, only these parts are read. */
static bool is_split_part(enum dwarf_part part)
{
	return part == PART_INFO || part == PART_STR || part == PART_ABBREV ||
	       part == PART_STR_OFFSETS || part == PART_RNGLISTS;
}

static struct dwarf_file *reserve(struct binary *binary, const struct image *image, bool is_split)
{
	g_autoptr(dwarf_file) file = g_new0(struct dwarf_file, 1);

	file->binary = binary;
	file->reserved_bytes = room_for(sizeof(struct headers));
	for (int part = 0; part < PART_COUNT; part++) {
		g_autofree char *name = g_strconcat(part_names[part], is_split ? ".dwo" : "", NULL);

		if (!is_split || is_split_part(part))
			section_init(&file->sections[part], image, name);
		if (file->sections[part].size > MAX_SECTION_BYTES)
			return NULL;
		file->reserved_bytes += room_for(file->sections[part].size);
	}

	void *memory = mmap(NULL, file->reserved_bytes, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return NULL;
	file->memory = memory;
	madvise(memory, file->reserved_bytes, MADV_NOHUGEPAGE);
	write_headers(file, image);
	return g_steal_pointer(&file);
}

static bool start_libdw(struct dwarf_file *file)
{
	file->elf = elf_memory((char *)file->memory, file->reserved_bytes);
	file->dwarf = file->elf ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
	return file->dwarf;
}

struct dwarf_file *dwarf_file_open(struct binary *binary, const struct image *image)
{
	g_autoptr(dwarf_file) file = reserve(binary, image, false);

	for (int part = PART_ABBREV; file && part < PART_COUNT; part++) {
		if (!dwarf_file_fill(file, part, 0, MAX_SECTION_BYTES))
			return NULL;
	}
	return file && start_libdw(file) ? g_steal_pointer(&file) : NULL;
}

struct dwarf_file *dwarf_file_open_split(struct dwarf_file *skeletons, const struct image *image)
{
	struct dwarf_file *file = reserve(skeletons->binary, image, true);

	if (file)
		file->skeletons = skeletons;
	return file;
}

bool dwarf_file_select(struct dwarf_file *file, const struct dwarf_slice slices[PART_COUNT])
{
	struct headers *headers = (struct headers *)file->memory;

	if (file->dwarf && memcmp(file->selected, slices, sizeof(file->selected)) == 0)
		return true;
	g_clear_pointer(&file->dwarf, dwarf_end);
	g_clear_pointer(&file->elf, elf_end);
	memcpy(file->selected, slices, sizeof(file->selected));
	for (int part = 0; part < PART_COUNT; part++) {
		struct dwarf_slice slice = slices[part];

		if (part == PART_STR)
			continue;
		if (slice.offset + slice.size > file->sections[part].size ||
		    (slice.size && !dwarf_file_fill(file, part, slice.offset, slice.size)))
			return false;
		headers->parts[part].sh_type = slice.size ? SHT_PROGBITS : SHT_NOBITS;
		headers->parts[part].sh_offset = file->contents[part] - file->memory + slice.offset;
		headers->parts[part].sh_size = slice.size;
	}
	return start_libdw(file);
}

void dwarf_file_close(struct dwarf_file *file)
{
	if (!file)
		return;
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	if (file->memory)
		munmap(file->memory, file->reserved_bytes);
	for (int part = 0; part < PART_COUNT; part++)
		section_deinit(&file->sections[part]);
	g_free(file);
}

bool dwarf_file_charge(struct dwarf_file *file, uint64_t bytes)
{
	if (file->skeletons)
		file = file->skeletons;
	if (bytes && !binary_affords(file->binary, file->bytes + bytes))
		return false;
	file->bytes += bytes;
	return true;
}

bool dwarf_file_fill(struct dwarf_file *file, enum dwarf_part part, uint64_t start, uint64_t size)
{
	struct section *section = &file->sections[part];

	if (start > section->size)
		return false;

	uint64_t end = start + MIN(size, section->size - start);

	return dwarf_file_charge(file, section_fill_cost(section, start, end)) &&
	       section_fill(section, file->contents[part], start, end);
}

bool dwarf_file_fill_all(struct dwarf_file *file)
{
	uint64_t bytes = file->bytes;
	bool ok = true;

	for (int part = 0; part < PART_COUNT; part++)
		bytes += section_fill_cost(&file->sections[part], 0, file->sections[part].size);
	if (!binary_affords(file->binary, bytes))
		return false;
	for (int part = 0; ok && part < PART_COUNT; part++)
		ok = dwarf_file_fill(file, part, 0, MAX_SECTION_BYTES);
	return ok;
}

uint64_t dwarf_file_record_size(struct dwarf_file *file, enum dwarf_part part, uint64_t offset)
{
	if (!dwarf_file_fill(file, part, offset, sizeof(uint32_t) + sizeof(uint64_t)))
		return 0;

	const uint8_t *start = file->contents[part] + offset;
	struct cursor record = cursor_over(start, file->sections[part].size - offset);
	uint64_t length = cursor_u32(&record);

	if (length == LENGTH_IS_64_BITS)
		length = cursor_u64(&record);
	return length && cursor_take(&record, length) ? record.at - start : 0;
}

const char *dwarf_file_string(struct dwarf_file *file, Dwarf_Die *die, unsigned int attribute)
{
	Dwarf_Attribute value;
	const char *text = dwarf_formstring(dwarf_attr(die, attribute, &value));
	uint64_t offset = (uintptr_t)text - (uintptr_t)file->contents[PART_STR];

	if (text && offset < file->sections[PART_STR].size) {
		for (size_t size = 256; size <= MAX_STRING_BYTES; size *= 8) {
			if (!dwarf_file_fill(file, PART_STR, offset, size))
				return NULL;
			if (strnlen(text, size) < size)
				break;
		}
	}
	return text && *text && strnlen(text, MAX_STRING_BYTES) < MAX_STRING_BYTES ? text : NULL;
}
