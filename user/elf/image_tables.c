/* Reads tables of symbols and relocations in their 64-bit form, whatever the file's class. */
#include "elf/image.h"

static bool is_32_bit(const struct image *image)
{
	return image->arch->word_bytes == 4;
}

static size_t entry_bytes(const struct image *image, const Elf64_Shdr *table)
{
	if (table->sh_type == SHT_SYMTAB || table->sh_type == SHT_DYNSYM)
		return is_32_bit(image) ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
	return (table->sh_type == SHT_REL ? 2UL : 3UL) * image->arch->word_bytes;
}

size_t image_entry_count(const struct image *image, const Elf64_Shdr *table)
{
	return table ? table->sh_size / entry_bytes(image, table) : 0;
}

/* Entries are read into the start of the caller's array, and then widened from the last one on. */
static size_t read_entries(const struct image *image, const Elf64_Shdr *table, size_t first,
			   void *entries, size_t room)
{
	size_t total = image_entry_count(image, table);
	size_t count = first < total ? MIN(total - first, room) : 0;
	size_t bytes = count ? entry_bytes(image, table) : 0;

	return count && image_read(image, table->sh_offset + first * bytes, entries, count * bytes)
		       ? count
		       : 0;
}

size_t image_read_symbols(const struct image *image, const Elf64_Shdr *table, size_t first,
			  Elf64_Sym *symbols, size_t room)
{
	size_t count = read_entries(image, table, first, symbols, room);

	for (size_t i = is_32_bit(image) ? count : 0; i-- > 0;) {
		Elf32_Sym narrow;

		memcpy(&narrow, (char *)symbols + i * sizeof(narrow), sizeof(narrow));
		symbols[i] = (Elf64_Sym){ narrow.st_name,  narrow.st_info,  narrow.st_other,
					  narrow.st_shndx, narrow.st_value, narrow.st_size };
	}
	return count;
}

size_t image_read_relocations(const struct image *image, const Elf64_Shdr *table, size_t first,
			      Elf64_Rela *relocations, size_t room)
{
	size_t count = read_entries(image, table, first, relocations, room);
	size_t word = image->arch->word_bytes;

	for (size_t i = count; i-- > 0;) {
		size_t bytes = entry_bytes(image, table);
		struct cursor entry = cursor_over((char *)relocations + i * bytes, bytes);
		uint64_t offset = cursor_number(&entry, word), info = cursor_number(&entry, word);
		uint64_t addend = entry.left ? cursor_number(&entry, word) : 0;

		if (is_32_bit(image))
			info = ELF64_R_INFO(ELF32_R_SYM(info), ELF32_R_TYPE(info));
		relocations[i] = (Elf64_Rela){ offset, info, (int64_t)addend };
	}
	return count;
}

const Elf64_Shdr *image_relocations(const struct image *image, const char *suffix)
{
	g_autofree char *with_addends = g_strconcat(".rela", suffix, NULL);
	g_autofree char *without = g_strconcat(".rel", suffix, NULL);
	const Elf64_Shdr *table =
		image_section(image, with_addends) ?: image_section(image, without);

	return table && (table->sh_type == SHT_RELA || table->sh_type == SHT_REL) ? table : NULL;
}
