#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/test.h"
#include "sys/maps.h"

static void a_mapping_reads_as_it_was_made_whatever_its_name(void **state)
{
	size_t page = getpagesize();
	int fd = memfd_create("two  words\n1-2 r-xp 0 0:0 0 forged", MFD_CLOEXEC);
	void *code = mmap(NULL, page, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 3 * page);
	g_autofree char *text = maps_read(getpid());
	struct maps_entry entry, found = {};

	for (char *rest = text; maps_next(&rest, &entry);) {
		assert_int_not_equal(entry.start, 1);
		if (entry.start == (uintptr_t)code)
			found = entry;
	}
	assert_int_equal(found.end, (uintptr_t)code + page);
	assert_int_equal(found.file_offset, 3 * page);
	assert_true(found.readable && found.executable && !found.writable);
	assert_string_equal(found.name, "/memfd:two  words\\0121-2 r-xp 0 0:0 0 forged (deleted)");
	munmap(code, page);
	close(fd);
}

static void malformed_lines_are_skipped(void **state)
{
	char text[] =
		"\n10-20\n20-10 r-xp 0 0:0 0\n10-20 r 0 0:0 0\n30-40 rw-p 0 0:0 0 \n50-60 r-x";
	char *rest = text;
	struct maps_entry entry;

	assert_true(maps_next(&rest, &entry));
	assert_int_equal(entry.start, 0x30);
	assert_string_equal(entry.name, "");
	assert_false(maps_next(&rest, &entry));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_mapping_reads_as_it_was_made_whatever_its_name),
		cmocka_unit_test(malformed_lines_are_skipped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
