/* What the loader reads in place of section headers: PT_DYNAMIC, and the tables that it names. */
#include "elf/image.h"

#define MAX_DYNAMIC_BYTES 16384
#define MAX_HASH_WORDS (1U << 22)
#define BATCH_WORDS 1024

bool image_offset_of(const struct image *image, uint64_t address, uint64_t *offset)
{
	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz) {
			*offset = address - segment->p_vaddr + segment->p_offset;
			return true;
		}
	}
	return false;
}

uint64_t image_dynamic_value(const struct image *image, uint64_t tag)
{
	const Elf64_Phdr *segment = image->segments, *end = segment + image->segment_count;
	uint8_t bytes[MAX_DYNAMIC_BYTES];

	while (segment < end && segment->p_type != PT_DYNAMIC)
		segment++;

	struct cursor entries =
		cursor_over(bytes, segment < end ? MIN(segment->p_filesz, sizeof(bytes)) : 0);

	if (!entries.left || !image_read(image, segment->p_offset, bytes, entries.left))
		return 0;
	for (;;) {
		uint64_t found = cursor_number(&entries, image->arch->word_bytes);
		uint64_t value = cursor_number(&entries, image->arch->word_bytes);

		if (entries.failed || found == DT_NULL)
			return 0;
		if (found == tag)
			return value;
	}
}

static bool offset_of_tag(const struct image *image, uint64_t tag, uint64_t *offset)
{
	uint64_t address = image_dynamic_value(image, tag);

	return address && image_offset_of(image, address, offset);
}

/* How many of the `wanted` words it read: fewer at the end of the file. */
static size_t read_words(const struct image *image, uint64_t offset, uint64_t wanted,
			 uint32_t words[BATCH_WORDS])
{
	uint64_t left = offset < image->size ? (image->size - offset) / sizeof(*words) : 0;
	size_t count = MIN(MIN(wanted, left), BATCH_WORDS);

	return image_read(image, offset, words, count * sizeof(*words)) ? count : 0;
}

/* GNU's hash table has no count. The last symbol ends the chain that starts last. */
static uint64_t count_by_gnu_hash(const struct image *image, uint64_t offset)
{
	struct {
		uint32_t buckets, first_symbol, filter_words, shift;
	} header;
	uint32_t words[BATCH_WORDS];
	uint64_t last = 0;
	size_t count;

	if (!image_read(image, offset, &header, sizeof(header)) || header.buckets > MAX_HASH_WORDS)
		return 0;
	offset += sizeof(header) + (uint64_t)header.filter_words * image->arch->word_bytes;
	for (uint64_t left = header.buckets; (count = read_words(image, offset, left, words));
	     left -= count, offset += count * sizeof(*words))
		for (size_t i = 0; i < count; i++)
			last = MAX(last, words[i]);
	if (last < header.first_symbol)
		return header.first_symbol;
	offset += (last - header.first_symbol) * sizeof(*words);
	for (uint64_t left = MAX_HASH_WORDS; (count = read_words(image, offset, left, words));
	     left -= count, offset += count * sizeof(*words))
		for (size_t i = 0; i < count; i++, last++)
			if (words[i] & 1)
				return last + 1;
	return 0;
}

static uint64_t count_symbols(const struct image *image)
{
	uint32_t header[2]; /* the counts of buckets and of symbols */
	uint64_t offset;

	if (offset_of_tag(image, DT_HASH, &offset) &&
	    image_read(image, offset, header, sizeof(header)))
		return header[1];
	return offset_of_tag(image, DT_GNU_HASH, &offset) ? count_by_gnu_hash(image, offset) : 0;
}

static void add_section(struct image *image, const char *name, uint32_t type, uint64_t tag,
			uint64_t size)
{
	Elf64_Shdr *section = &image->sections[image->section_count];

	if (offset_of_tag(image, tag, &section->sh_offset)) {
		section->sh_addr = image_dynamic_value(image, tag);
		section->sh_type = type;
		section->sh_size = size;
	}
	image->section_names[image->section_count++] = name;
}

void image_derive_sections(struct image *image)
{
	enum {
		STRINGS = 1,
		SYMBOLS,
		RELOCATIONS,
		COUNT
	};
	size_t symbol_bytes = image->arch->word_bytes == 4 ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);

	image->sections = g_new0(Elf64_Shdr, COUNT);
	image->section_names = g_new0(const char *, COUNT);
	image->section_count = STRINGS;
	add_section(image, ".dynstr", SHT_STRTAB, DT_STRTAB, image_dynamic_value(image, DT_STRSZ));
	add_section(image, ".dynsym", SHT_DYNSYM, DT_SYMTAB, count_symbols(image) * symbol_bytes);
	add_section(image, ".rela.dyn", SHT_RELA, DT_RELA, image_dynamic_value(image, DT_RELASZ));
	image->sections[SYMBOLS].sh_link = STRINGS;
}
