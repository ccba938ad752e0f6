/* pprof files in the shapes that other profilers give them. */
#include "base/notice.h"
#include "output/export/pprof_sink.h"
#include "support/text_checks.h"

#define MOST 4

/* One sample of the function "work", which lies in the last mapping. */
struct shape {
	const char *types[MOST + 1];
	int64_t values[MOST];
	const char *mappings[MOST + 1];
	bool lacks_function_id;
};

/* Messages may be concatenated, so each field is packed as a profile of its own. */
#define ADD(file, field, item)                                                                     \
	add_part(file, &(Pprof__Profile){ PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor),    \
					  .n_##field = 1, .field = (typeof(item)[]){ item } })

static void add_part(GString *file, const Pprof__Profile *part)
{
	uint8_t bytes[256];

	g_string_append_len(file, (const char *)bytes, pprof__profile__pack(part, bytes));
}

static int64_t add_string(GString *file, int64_t *count, const char *text)
{
	ADD(file, string_table, (char *)text);
	return (*count)++;
}

static GString *pprof_of(const struct shape *shape)
{
	GString *file = g_string_new(NULL);
	Pprof__Sample sample = PPROF__SAMPLE__INIT;
	Pprof__Mapping mapping = PPROF__MAPPING__INIT;
	Pprof__Location location = PPROF__LOCATION__INIT;
	Pprof__Function function = PPROF__FUNCTION__INIT;
	Pprof__Line line = PPROF__LINE__INIT, *lines = &line;
	int64_t strings = 0;

	add_string(file, &strings, "");
	for (; shape->types[sample.n_value]; sample.n_value++) {
		Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;

		PPROF_SET(type, type, add_string(file, &strings, shape->types[sample.n_value]));
		ADD(file, sample_type, &type);
	}
	for (size_t i = 0; shape->mappings[i]; i++) {
		PPROF_SET(mapping, id, i + 1);
		PPROF_SET(mapping, filename, add_string(file, &strings, shape->mappings[i]));
		ADD(file, mapping, &mapping);
	}
	PPROF_SET(function, id, !shape->lacks_function_id);
	PPROF_SET(function, name, add_string(file, &strings, "work"));
	PPROF_SET(line, function_id, 1);
	PPROF_SET(location, id, 1);
	PPROF_SET(location, mapping_id, mapping.id);
	location.n_line = sample.n_location_id = 1;
	location.line = &lines;
	sample.location_id = &location.id;
	sample.value = (int64_t *)shape->values;
	ADD(file, function, &function);
	ADD(file, location, &location);
	ADD(file, sample, &sample);
	return file;
}

static void keep_notice(const char *message, void *notices)
{
	g_string_append(notices, message);
}

static void assert_reads_as(const struct shape *shape, const char *folded, const char *notice)
{
	g_autoptr(GString) file = pprof_of(shape);
	g_autoptr(GString) notices = g_string_new(NULL);

	notice_redirect(keep_notice, notices);

	g_autoptr(profile) profile = test_read(file->str, file->len, NULL);

	notice_redirect(NULL, NULL);
	assert_non_null(profile);
	assert_renders(folded_write, profile, "", folded);
	assert_string_equal(notices->str, notice);
}

static void the_root_is_the_program_wherever_it_is_listed(void **state)
{
	static const char *const firsts[] = { "[vdso]", "[vsyscall]",	  "[kernel.kallsyms]",
					      "//anon", "/lib/libc.so.6", "/lib/ld-2.31.so" };

	for (size_t i = 0; i < G_N_ELEMENTS(firsts); i++)
		assert_reads_as(&(struct shape){ { "samples" }, { 3 }, { firsts[i], "/srv/shop" } },
				"shop;work 3\n", "");
}

static void a_default_that_is_all_zero_gives_way(void **state)
{
	assert_reads_as(
		&(struct shape){ { "cpu", "wall", "lock_time" }, { 9, 5, 0 }, { "/app" } },
		"app;work 9\n",
		"this pprof file's lock_time is all zero, so it is shown by cpu; -e chooses "
		"among cpu, wall");
}

static void a_heap_profile_over_a_time_span_shows_what_was_allocated(void **state)
{
	assert_reads_as(
		&(struct shape){ { "alloc_objects", "alloc_space", "inuse_objects", "inuse_space" },
				 { 2, 64, -1, -32 },
				 { "/app" } },
		"app;work 64\n",
		"this pprof file's inuse_space has negative values, so it is shown by alloc_space; "
		"-e chooses among alloc_objects, alloc_space");
}

static void a_value_is_not_dropped_for_want_of_a_count(void **state)
{
	assert_reads_as(&(struct shape){ { "samples", "cpu" }, { 0, 70 }, { "/app" } },
			"app;work 70\n", "");
}

static void a_function_with_no_id_is_known_by_its_place(void **state)
{
	assert_reads_as(&(struct shape){ { "cpu" }, { 4 }, { "/app" }, .lacks_function_id = true },
			"app;work 4\n", "");
}

static void a_difference_is_refused(void **state)
{
	g_autoptr(GString) file = pprof_of(&(struct shape){ { "samples", "cpu" }, { -1, -10 } });

	assert_refused(file->str, file->len, "give the two profiles to 'hotmap diff'");
}

static void the_old_formats_get_their_cure(void **state)
{
	static const uint64_t gperftools_cpu[] = { 0, 3, 0, 10000, 0 };
	static const char go_heap[] = "heap profile: 1: 8 [1: 8] @ heap/1048576\n";

	assert_refused(gperftools_cpu, sizeof(gperftools_cpu), "pprof -proto");
	assert_refused(go_heap, strlen(go_heap), "pprof -proto");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_root_is_the_program_wherever_it_is_listed),
		cmocka_unit_test(a_default_that_is_all_zero_gives_way),
		cmocka_unit_test(a_heap_profile_over_a_time_span_shows_what_was_allocated),
		cmocka_unit_test(a_value_is_not_dropped_for_want_of_a_count),
		cmocka_unit_test(a_function_with_no_id_is_known_by_its_place),
		cmocka_unit_test(a_difference_is_refused),
		cmocka_unit_test(the_old_formats_get_their_cure),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
