#include "support/unwind_tables.h"

#include <sys/mman.h>

uint64_t table_rule_at(const struct unwind_table *table, uint64_t offset)
{
	uint64_t page = (offset >> UNWIND_PAGE_SHIFT) - table->first_page;
	const uint64_t *row;

	if (page >= table->page_count)
		return 0;
	row = table->words + UNWIND_PAGE_FIRST_ROW(table->words[page]) +
	      UNWIND_PAGE_ROW_COUNT(table->words[page]) - 1;
	while (UNWIND_ROW_START(*row) > (offset & UNWIND_PAGE_MASK))
		row--;
	return *row & ~UNWIND_PAGE_MASK;
}

bool table_is_well_formed(const struct unwind_table *table)
{
	for (uint32_t page = 0; page < table->page_count; page++) {
		uint64_t first = UNWIND_PAGE_FIRST_ROW(table->words[page]);
		uint64_t end = first + UNWIND_PAGE_ROW_COUNT(table->words[page]);

		if (first < table->page_count || end <= first || end > table->word_count ||
		    UNWIND_ROW_START(table->words[first]))
			return false;
		for (uint64_t i = first + 1; i < end; i++)
			if (UNWIND_ROW_START(table->words[i]) <=
			    UNWIND_ROW_START(table->words[i - 1]))
				return false;
	}
	return true;
}

struct binary *binary_of_bytes(const void *data, size_t size)
{
	int fd = memfd_create("binary", MFD_CLOEXEC);

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		g_error("cannot fill a memfd: %s", g_strerror(errno));
	return binary_open(fd, "/binary", -1, NULL);
}

struct binary *binary_without_cfi(const char *path, struct binary *original)
{
	g_autofree char *contents = NULL;
	uint64_t address, offset;
	size_t size;

	g_bytes_unref(binary_section(original, ".eh_frame", UINT32_MAX, &address));
	g_assert_true(binary_offset_of(original, address, &offset));
	g_assert_true(g_file_get_contents(path, &contents, &size, NULL));
	memset(contents + offset, 0, 4);
	return binary_of_bytes(contents, size);
}
