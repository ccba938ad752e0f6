#include "capture/memory/library_thread_locals.h"

#include "arch/arch.h"
#include "arch/linking.h"

#define MAX_SECTION_BYTES (16UL << 20)

/* The offset in the file's own block that a relocation names. False if it is another file's. */
static bool own_variable(GBytes *symbols, const Elf64_Rela *relocation, uint64_t *offset)
{
	uint64_t index = ELF64_R_SYM(relocation->r_info);
	const Elf64_Sym *symbol =
		g_bytes_get_region(symbols, sizeof(*symbol), index * sizeof(*symbol), 1);

	if (!symbol || (index && symbol->st_shndx == SHN_UNDEF))
		return false;
	*offset = symbol->st_value + relocation->r_addend;
	return true;
}

/* What the link-time addresses of the code exceed its file offsets by. */
static uint64_t code_bias(const struct binary *binary)
{
	size_t count;
	const struct segment *segments = binary_segments(binary, &count);

	for (size_t i = 0; i < count; i++)
		if (segments[i].flags & PF_X)
			return segments[i].address - segments[i].offset;
	return 0;
}

/* Fills in all but the block's size, if a relocation in the section leads to the block. */
static bool search_section(struct binary *binary, const char *name,
			   struct library_thread_locals *found)
{
	g_autoptr(GBytes) section = binary_section(binary, name, MAX_SECTION_BYTES, NULL);
	g_autoptr(GBytes) symbols = binary_section(binary, ".dynsym", MAX_SECTION_BYTES, NULL);
	size_t bytes = 0;
	const Elf64_Rela *relocations =
		section && symbols ? g_bytes_get_data(section, &bytes) : NULL;

	for (size_t i = 0; i < bytes / sizeof(*relocations); i++) {
		enum relocation_kind kind = binary_arch(binary)->linking->relocation_kind(
			ELF64_R_TYPE(relocations[i].r_info));

		if ((kind != RELOCATION_TLS_MODULE && kind != RELOCATION_TLS_OFFSET &&
		     kind != RELOCATION_TLS_DESCRIPTOR) ||
		    !own_variable(symbols, &relocations[i], &found->variable))
			continue;
		found->slot = kind == RELOCATION_TLS_MODULE ? GOT_SLOT_MODULE : GOT_SLOT_OFFSET;
		found->slot_place = relocations[i].r_offset - code_bias(binary);
		/* The word after a module's number is about one variable, or else the whole block.
		 */
		if (kind == RELOCATION_TLS_MODULE &&
		    (i + 1 == bytes / sizeof(*relocations) ||
		     relocations[i + 1].r_offset != relocations[i].r_offset + sizeof(uint64_t) ||
		     !own_variable(symbols, &relocations[i + 1], &found->variable)))
			found->variable = binary_arch(binary)->linking->module_block_bias;
		/* If the block is allocated apart, the argument is a pointer, and leads nowhere. */
		if (kind == RELOCATION_TLS_DESCRIPTOR)
			found->slot_place += sizeof(uint64_t);
		return true;
	}
	return false;
}

struct library_thread_locals library_thread_locals_find(struct binary *binary)
{
	struct library_thread_locals found = {};
	struct segment block;

	if (binary_find_segment(binary, PT_TLS, &block) &&
	    (search_section(binary, ".rela.dyn", &found) ||
	     search_section(binary, ".rela.plt", &found)))
		found.block_bytes = MIN(block.memory_size, UINT32_MAX);
	return found;
}
