/* The input is the five parts of a table, after a byte for the size of each. We add the ELF file.
 */
#include "elf/go_table.h"
#include "memory_file.h"

#define PARTS 5
#define TEXT 0x100000

struct file {
	Elf64_Ehdr header;
	Elf64_Phdr segment;
	Elf64_Shdr sections[3];
	char section_names[16];
	uint64_t module[48];
	uint32_t magic;
	uint8_t zeros[2], code_unit, word_bytes;
	uint8_t table[PARTS * 256];
};

static void wrap(struct file *file, const uint8_t *data, size_t size)
{
	uint64_t at = offsetof(struct file, table), *slice = file->module + 1;

	*file = (struct file){
		.header = { ELFMAG "\2\1\1", ET_EXEC, EM_X86_64, EV_CURRENT,
			    .e_phoff = offsetof(struct file, segment), .e_phnum = 1,
			    .e_shoff = offsetof(struct file, sections), .e_shnum = 3,
			    .e_shstrndx = 1 },
		.segment = { .p_type = PT_LOAD, .p_filesz = sizeof(*file) },
		.sections[1] = { .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct file, section_names),
				 .sh_size = sizeof(file->section_names) },
		.sections[2] = { .sh_name = 1,
				 .sh_type = SHT_PROGBITS,
				 .sh_offset = offsetof(struct file, module),
				 .sh_size = sizeof(file->module) },
		.section_names = "\0.noptrdata",
		.module = { offsetof(struct file, magic), [22] = TEXT, [40] = at },
		.magic = 0xfffffff0 + (size & 1),
		.code_unit = size & 2 ? 4 : 1,
	};
	memcpy(file->table, data + PARTS, MIN(size - PARTS, sizeof(file->table)));
	for (int part = 0; part < PARTS; at += data[part++], slice += 3) {
		slice[0] = at;
		slice[1] = slice[2] = data[part];
	}
	slice[0] = slice[-3]; /* the index starts the records */
	slice[1] = 3;
}

static void check_range(uint64_t start, uint64_t end, int32_t sp_offset, void *context)
{
	const struct go_function *function = context;

	g_assert(function->start <= start && start < end && end <= function->end);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct source_frame frames[MAX_SOURCE_FRAMES];
	struct go_function function;
	struct file file;

	if (size < PARTS || !data[0])
		return 0;
	wrap(&file, data, size);

	g_autoptr(binary) binary = binary_open(memory_file(&file, sizeof(file)), NULL, -1, NULL);
	const struct go_table *table = binary_go_table(binary);

	g_assert(table);
	for (size_t i = 0; i < go_function_count(table); i++) {
		if (!go_function_get(table, i, &function))
			continue;
		go_function_each_sp_offset(table, &function, check_range, &function);
		for (size_t count = go_source_frames(table, function.start, frames); count--;)
			g_assert(strlen(frames[count].function) + strlen(frames[count].file ?: "") <
				 2 * sizeof(file));
	}
	return 0;
}
