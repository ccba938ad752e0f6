/*
 * Linkers order and shape their entries differently, but each entry jumps through a slot of the
 * GOT, and a relocation says what goes into that slot.
 */
#include "elf/plt.h"

#include "arch/linking.h"

#define MAX_RELOCATIONS 10000000
#define MAX_SLOTS 500000

static int compare_slots(const void *a, const void *b)
{
	const Elf64_Rela *left = a, *right = b;

	return (left->r_offset > right->r_offset) - (left->r_offset < right->r_offset);
}

static enum relocation_kind kind_of(const struct image *image, const Elf64_Rela *relocation)
{
	return image->arch->linking->relocation_kind(ELF64_R_TYPE(relocation->r_info));
}

static void add_slots(const struct image *image, const Elf64_Shdr *table, GArray *slots)
{
	Elf64_Rela batch[1024];
	size_t count = 1;

	for (size_t first = 0; count && first < MAX_RELOCATIONS && slots->len < MAX_SLOTS;
	     first += count) {
		count = image_read_relocations(image, table, first, batch, G_N_ELEMENTS(batch));
		for (size_t i = 0; i < count; i++) {
			enum relocation_kind kind = kind_of(image, &batch[i]);

			if (kind == RELOCATION_SYMBOL || kind == RELOCATION_RESOLVER)
				g_array_append_val(slots, batch[i]);
		}
	}
}

static bool relocation_of(struct plt *plt, struct stub_target target, Elf64_Rela *relocation)
{
	const struct image *image = plt->image;
	Elf64_Rela wanted = { .r_offset = target.value };
	guint index;

	if (target.kind == STUB_UNKNOWN)
		return false;
	if (target.kind == STUB_BY_INDEX)
		return image_read_relocations(image, image_relocations(image, ".plt"), target.value,
					      relocation, 1);
	if (target.kind == STUB_BY_GOT_OFFSET)
		wanted.r_offset += image_dynamic_value(image, DT_PLTGOT);
	if (!plt->slots) {
		plt->slots = g_array_new(false, false, sizeof(Elf64_Rela));
		add_slots(image, image_relocations(image, ".plt"), plt->slots);
		add_slots(image, image_relocations(image, ".dyn"), plt->slots);
		g_array_sort(plt->slots, compare_slots);
	}
	if (!g_array_binary_search(plt->slots, &wanted, compare_slots, &index))
		return false;
	*relocation = g_array_index(plt->slots, Elf64_Rela, index);
	return true;
}

/* Where relocations have no addends, the slot itself holds it. */
static uint64_t resolver_of(const struct image *image, const Elf64_Rela *relocation)
{
	uint64_t offset, resolver = relocation->r_addend;

	if (!resolver && kind_of(image, relocation) == RELOCATION_RESOLVER &&
	    image_offset_of(image, relocation->r_offset, &offset))
		image_read(image, offset, &resolver, image->arch->word_bytes);
	return resolver;
}

static bool describe(struct plt *plt, struct stub stub, struct plt_entry *entry)
{
	Elf64_Rela relocation;

	if (!relocation_of(plt, stub.target, &relocation))
		return false;
	*entry = (struct plt_entry){ stub.start, stub.size, ELF64_R_SYM(relocation.r_info),
				     resolver_of(plt->image, &relocation) };
	return true;
}

static bool entry_in(struct plt *plt, const Elf64_Shdr *section, uint64_t address,
		     struct plt_entry *entry)
{
	const struct image *image = plt->image;
	const struct arch_linking *linking = image->arch->linking;
	uint8_t code[STUB_MAX_BYTES] = { 0 };

	if (!image_read(image, section->sh_offset, code, STUB_MIN_BYTES))
		return false;

	uint64_t head = linking->head_bytes ? linking->head_bytes(code) : 0;

	if (address - section->sh_addr < head ||
	    !image_read(image, section->sh_offset + head, code,
			MIN(section->sh_size - head, STUB_MAX_BYTES)))
		return false;

	uint64_t size = linking->stub_bytes(code, section->sh_entsize);
	uint64_t offset = head + (address - section->sh_addr - head) / size * size;
	struct stub stub = { section->sh_addr + offset, size };

	if (!image_read(image, section->sh_offset + offset, code, size))
		return false;
	stub.target = linking->decode_stub(cursor_over(code, size), stub.start);
	return describe(plt, stub, entry);
}

static uint64_t dynamic_value(const void *image, uint64_t tag)
{
	return image_dynamic_value(image, tag);
}

static bool entry_among_code(struct plt *plt, uint64_t address, struct plt_entry *entry)
{
	const struct image *image = plt->image;
	const Elf64_Shdr *got = image_section(image, ".got");
	struct stub_search search = { address - address % sizeof(uint32_t),
				      .got = got ? got->sh_addr : 0, got ? got->sh_size : 0, image,
				      dynamic_value };
	struct stub stub;
	uint64_t offset;

	return image_offset_of(image, search.address, &offset) && offset >= STUB_MAX_BYTES &&
	       image_read(image, offset - STUB_MAX_BYTES, search.code, sizeof(search.code)) &&
	       image->arch->linking->find_stub(&search, &stub) && describe(plt, stub, entry);
}

struct plt plt_of(const struct image *image)
{
	return (struct plt){ image,
			     { image_section(image, ".plt"), image_section(image, ".plt.sec"),
			       image_section(image, ".plt.got"), image_section(image, ".iplt") } };
}

bool plt_entry_at(struct plt *plt, uint64_t address, struct plt_entry *entry)
{
	if (plt->image->arch->linking->find_stub)
		return entry_among_code(plt, address, entry);
	for (size_t i = 0; i < G_N_ELEMENTS(plt->sections); i++) {
		const Elf64_Shdr *section = plt->sections[i];

		if (section && address - section->sh_addr < section->sh_size)
			return entry_in(plt, section, address, entry);
	}
	return false;
}
