#include "analysis/summary.h"
#include "output/export/pprof_sink.h"
#include "profile/listing.h"
#include "profile/merge.h"
#include "support/text_checks.h"

#define ALL_KEYS                                                                                   \
	"process,thread,cgroup,cpu,node,dso,function,line,instruction,data,field,cacheline,page"
#define VERSION_1 "tests/data/saved/version1-memory.pb.gz"

static struct profile *save_and_read(const struct profile *profile)
{
	g_autoptr(GString) saved = test_render(pprof_write, profile, (struct view){});
	g_autoptr(GError) error = NULL;
	struct profile *copy = test_read(saved->str, saved->len, &error);

	g_assert_no_error(error);
	return copy;
}

static void assert_same_outputs(const struct profile *one, const struct profile *other)
{
	profile_writer *const writers[] = { folded_write, csv_write, json_write, table_write,
					    callgrind_write };
	const char *const views[] = { "", "cgroup,thread", "line", ALL_KEYS };

	for (size_t i = 0; i < G_N_ELEMENTS(writers); i++) {
		for (size_t view = 0; view < G_N_ELEMENTS(views); view++) {
			g_autoptr(GString) expected =
				test_render(writers[i], one, test_view(views[view]));

			assert_renders(writers[i], other, views[view], expected->str);
		}
	}

	/* Saving again shows what no view does, such as offsets and allocation sites. */
	g_autoptr(GString) first = test_render(pprof_write, one, (struct view){});
	g_autoptr(GString) second = test_render(pprof_write, other, (struct view){});

	assert_true(g_string_equal(first, second));
}

static void saving_changes_no_output(void **state)
{
	for (uint32_t seed = 0; seed < 60; seed++) {
		g_autoptr(profile) live = test_random_profile(seed);
		g_autoptr(profile) saved = save_and_read(live);

		assert_same_outputs(live, saved);
	}
}

static void copying_changes_no_output(void **state)
{
	for (uint32_t seed = 100; seed < 130; seed++) {
		g_autoptr(profile) expected = test_random_profile(seed);
		g_autoptr(profile) copy = profile_create(expected->kind);
		struct profile *original = test_random_profile(seed);

		assert_true(profile_merge(copy, original, NULL, NULL));
		profile_destroy(original);
		assert_same_outputs(expected, copy);
	}
}

static void windows_with_equal_stacks_need_no_more_samples(void **state)
{
	g_autoptr(profile) untimed = profile_create(PROFILE_STACKS);
	g_autoptr(profile) joined = profile_create(PROFILE_STACKS);

	for (int64_t i = 1; i <= 100; i++) {
		g_autoptr(profile) part = test_read_text("app;f 1\napp;g 2\n");

		profile_add_window(part, (struct window){ 60 * i, 10 });
		assert_true(profile_merge_untimed(untimed, part, NULL, NULL));
		assert_true(profile_merge_joined(joined, part, NULL, NULL));
	}
	assert_renders(folded_write, untimed, "", "app;f 100\napp;g 200\n");
	assert_renders(folded_write, joined, "", "app;f 100\napp;g 200\n");
	assert_int_equal(untimed->samples->len, 2);
	assert_int_equal(joined->samples->len, 2);
	assert_int_equal(summary_duration_ns(untimed), 100 * 10);
	assert_int_equal(summary_duration_ns(joined), 99 * 60 + 10);
}

/* The file must never be made again: it stands for those that users have kept. */
static void version_1_still_opens(void **state)
{
	g_autoptr(profile) expected = test_example_profile();
	g_autoptr(profile) kept =
		input_read((const char *[]){ VERSION_1, NULL }, &(struct input_options){}, NULL);

	assert_non_null(kept);
	assert_same_outputs(expected, kept);

	const struct listing *listing = g_ptr_array_index(kept->listings, 0);
	const struct layout *layout = g_ptr_array_index(kept->layouts, 0);
	const struct sample_key *key = &profile_sample(kept, 4)->key;

	assert_string_equal(listing->instructions[1].source, "while (p)");
	assert_int_equal(listing->instructions[1].likely_access, 0x401000);
	assert_ptr_equal(layout->members[0].field, key->field);
	assert_ptr_equal(listing->module, key->stack->location->module);
	assert_string_equal(key->object->site->location->lines->function, "build");
	assert_int_equal(key->object->kind, DATA_HEAP);
	assert_int_equal(key->stack->location->offset, 0x1004);
	assert_int_equal(key->address, 0x7f0000001048);
	assert_true(profile_event(kept, 0)->skids && kept->reports_hitm);
}

static void a_cut_or_damaged_file_is_refused(void **state)
{
	g_autoptr(profile) profile = test_example_profile();
	g_autoptr(GString) saved = test_render(pprof_write, profile, (struct view){});

	for (size_t size = 2; size < saved->len; size++)
		assert_refused(saved->str, size, "cut off");
	saved->str[saved->len / 2] ^= 1;
	assert_refused(saved->str, saved->len, "gzip data is");
}

/* A file with one kind of value, one location, and these parts. */
static void assert_parts_refused(Pprof__Header *header, Pprof__Sample *sample, const char *cause)
{
	g_autofree char *bytes = NULL;
	size_t size = 0;
	FILE *stream = open_memstream(&bytes, &size);
	Pprof__Profile part = PPROF__PROFILE__INIT;
	Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
	struct pprof_sink sink;

	pprof_sink_init(&sink, stream);
	PPROF_APPEND(&sink, sample_type, &type);
	pprof_sink_stack(&sink, NULL);
	part.header = header;
	part.sample = &sample;
	part.n_sample = sample != NULL;
	pprof_sink_put(&sink, &part);
	pprof_sink_finish(&sink);
	fclose(stream);
	assert_refused(bytes, size, cause);
}

static void bad_parts_are_named(void **state)
{
	Pprof__Header header = PPROF__HEADER__INIT;
	Pprof__Sample sample = PPROF__SAMPLE__INIT;

	PPROF_SET(header, version, PPROF_FORMAT_VERSION + 1);
	assert_parts_refused(&header, NULL, "upgrade hotmap");
	assert_parts_refused(NULL, &sample, "a sample refers to something");
	sample.n_value = sample.n_location_id = 1;
	sample.value = &(int64_t){ 1 };
	sample.location_id = &(uint64_t){ 2 };
	assert_parts_refused(NULL, &sample, "a sample refers to something");
	sample.value = &(int64_t){ -1 };
	assert_parts_refused(NULL, &sample, "negative values");
}

static void depth_has_a_limit(void **state)
{
	g_autoptr(profile) profile = profile_create(PROFILE_STACKS);
	struct sample_key key = { .stack = test_stack(profile, "f") };

	for (int depth = 1; depth < 16384; depth++)
		key.stack = profile_stack(profile, key.stack, key.stack->location);
	profile_add(profile, &key, &(struct sample_values){ 1, 1 });
	profile_destroy(save_and_read(profile));
	key.stack = profile_stack(profile, key.stack, key.stack->location);
	profile_add(profile, &key, &(struct sample_values){ 1, 1 });

	g_autoptr(GString) saved = test_render(pprof_write, profile, (struct view){});

	assert_refused(saved->str, saved->len, "more than 16,384 frames");
}

/* A few bytes could otherwise stand for a line of many gigabytes. */
static void repeated_names_have_a_limit(void **state)
{
	g_autoptr(profile) profile = profile_create(PROFILE_STACKS);
	g_autofree char *name = g_strnfill(1 << 20, 'x');
	struct sample_key key = { .stack = test_stack(profile, name) };

	for (int depth = 1; depth <= 16; depth++)
		key.stack = profile_stack(profile, key.stack, key.stack->location);
	profile_add(profile, &key, &(struct sample_values){ 1, 1 });

	g_autoptr(GString) saved = test_render(pprof_write, profile, (struct view){});

	assert_refused(saved->str, saved->len, "names take more than 16 MiB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(saving_changes_no_output),
		cmocka_unit_test(copying_changes_no_output),
		cmocka_unit_test(windows_with_equal_stacks_need_no_more_samples),
		cmocka_unit_test(version_1_still_opens),
		cmocka_unit_test(a_cut_or_damaged_file_is_refused),
		cmocka_unit_test(bad_parts_are_named),
		cmocka_unit_test(depth_has_a_limit),
		cmocka_unit_test(repeated_names_have_a_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
