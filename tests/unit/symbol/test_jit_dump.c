/* tests/workloads/names/jit_dump.c says what the file holds. */
#include "symbol/jit_dump.h"
#include "unit/elf/fixture.h"

#define OLD_PLACE 0x10000000
#define NEW_PLACE 0x10000100
#define IN_LOOP 5

static struct jit_dump *create(int folder_fd)
{
	run(PROGRAMS "jit-dump 0 $T/whole; cp $T/whole $T/dump");
	return jit_dump_create(safe_open(folder_fd, "dump"));
}

static void assert_names(struct jit_dump *dump, int64_t since_ns, int64_t until_ns,
			 uint64_t address, const char *expected)
{
	struct jit_name name;
	bool was_read = jit_dump_name(dump, since_ns, until_ns, &address, 1, &name);
	g_autofree char *text =
		name.file ? g_strdup_printf("%s %s:%u", name.function, name.file, name.line)
			  : g_strdup(name.function ?: "");

	jit_name_clear(&name);
	assert_string_equal(was_read ? text : "refused", expected);
}

static void overwrite(int offset, const char *bytes)
{
	run("printf '%s' | dd of=$T/dump bs=1 seek=%d conv=notrunc status=none", bytes, offset);
}

static void an_address_has_the_name_of_its_time(void **state)
{
	g_autoptr(jit_dump) dump = create(FOLDER);

	assert_names(dump, 1, 9, OLD_PLACE, "");
	assert_names(dump, 1, 19, OLD_PLACE, "first first.src:10");
	assert_names(dump, 11, 19, OLD_PLACE + IN_LOOP, "first first.src:11");
	assert_names(dump, 11, 19, OLD_PLACE + 11, "");
	assert_names(dump, 19, 21, OLD_PLACE, JIT_REPLACED_NAME);
	assert_names(dump, 21, 35, OLD_PLACE + IN_LOOP, "second second.src:21");
	assert_names(dump, 21, 29, NEW_PLACE, "");
	assert_names(dump, 21, 35, NEW_PLACE + IN_LOOP, "second second.src:21");
	assert_names(dump, 31, 35, OLD_PLACE, "");
}

static void the_file_may_end_at_any_byte_and_grow(void **state)
{
	g_autoptr(jit_dump) dump = create(FOLDER);
	g_autofree char *path = g_build_filename(g_getenv("T"), "dump", NULL);
	g_autofree char *bytes = NULL;
	size_t size;

	assert_true(g_file_get_contents(path, &bytes, &size, NULL));

	g_autoptr(FILE) file = fopen(path, "w");

	for (size_t i = 0; i < size; i++) {
		assert_names(dump, 31, 35, NEW_PLACE, "");
		fputc(bytes[i], file);
		fflush(file);
	}
	assert_names(dump, 31, 35, NEW_PLACE, "second second.src:20");
	jit_dump_trim(dump);
	assert_names(dump, 31, 35, NEW_PLACE, "second second.src:20");
}

static void with_another_clock_only_unshared_addresses_are_named(void **state)
{
	g_autoptr(jit_dump) dump = create(FOLDER);

	overwrite(32, "\\1");
	assert_names(dump, 11, 19, OLD_PLACE, JIT_REPLACED_NAME);
	assert_names(dump, 11, 19, NEW_PLACE, "second second.src:20");
}

static void a_damaged_file_is_refused(void **state)
{
	g_autoptr(jit_dump) dump = create(FOLDER);

	overwrite(44, "\\0"); /* the first record's size */
	assert_names(dump, 11, 19, OLD_PLACE, "refused");
	run("cp $T/whole $T/dump");
	overwrite(0, "else");
	jit_dump_trim(dump);
	assert_names(dump, 11, 19, OLD_PLACE, "refused");
}

/* As Node 20 writes it: the first 16 bytes of the file's name are those of a freed block. */
static void the_lines_of_v8_are_put_right(void **state)
{
	run("perl -e 'sub record { pack(\"LLQ\", $_[0], 16 + length $_[1], 10) . $_[1] }"
	    "print pack(\"L6Q2\", 0x4a695444, 1, 40, 62, 0xdeadbeef, 1, 0, 0);"
	    "print record(2, pack(\"Q2(QLLQQZ*)2\", 0x100, 2,"
	    "  0x140, 7, 1, 0x29d, 0x5481, \"a.js\", 0x148, 8, 1, 0x29d, 0x5481, \"a.js\"));"
	    "print record(0, pack(\"L2Q4Z*x16\", 1, 1, 0x100, 0x100, 16, 1,"
	    "  \"JS:*hot /srv/shop/store/a.js:6:3\"))' >$T/dump");

	g_autoptr(jit_dump) dump = jit_dump_create(safe_open(FOLDER, "dump"));

	assert_names(dump, 11, 19, 0x107,
		     "JS:*hot /srv/shop/store/a.js:6:3 /srv/shop/store/a.js:7");
	assert_names(dump, 11, 19, 0x108,
		     "JS:*hot /srv/shop/store/a.js:6:3 /srv/shop/store/a.js:8");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		test_in_folder(an_address_has_the_name_of_its_time),
		test_in_folder(the_file_may_end_at_any_byte_and_grow),
		test_in_folder(with_another_clock_only_unshared_addresses_are_named),
		test_in_folder(the_lines_of_v8_are_put_right),
		test_in_folder(a_damaged_file_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
