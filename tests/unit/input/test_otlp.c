#include "profile/merge.h"
#include "support/text_checks.h"

static struct profile *write_and_read(const struct profile *profile)
{
	g_autoptr(GString) request = test_render(otlp_write, profile, (struct view){});
	g_autoptr(GError) error = NULL;
	struct profile *copy = test_read(request->str, request->len, &error);

	g_assert_no_error(error);
	return copy;
}

static int compare_lines(const void *one, const void *other)
{
	return strcmp(*(char *const *)one, *(char *const *)other);
}

static char *sorted_lines(profile_writer *write, const struct profile *profile, const char *keys)
{
	g_autoptr(GString) text = test_render(write, profile, test_view(keys));
	g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);

	qsort(lines, g_strv_length(lines), sizeof(*lines), compare_lines);
	return g_strjoinv("\n", lines);
}

static void assert_same_lines(profile_writer *write, const struct profile *one,
			      const struct profile *other, const char *keys)
{
	g_autofree char *expected = sorted_lines(write, one, keys);
	g_autofree char *found = sorted_lines(write, other, keys);

	assert_string_equal(found, expected);
}

static void a_request_keeps_every_sample_and_its_values(void **state)
{
	for (uint32_t seed = 0; seed < 60; seed++) {
		g_autoptr(profile) live = test_random_profile(seed);

		if (!live->samples->len)
			continue;

		g_autoptr(profile) again = write_and_read(live);
		struct sample_values expected = {}, found = {};

		for (guint i = 0; i < live->samples->len; i++)
			sample_values_add(&expected, &profile_sample(live, i)->values);
		for (guint i = 0; i < again->samples->len; i++)
			sample_values_add(&found, &profile_sample(again, i)->values);
		assert_memory_equal(&found, &expected, sizeof(found));
		assert_int_equal(again->kind, live->kind);
		assert_int_equal(again->only_levels, live->only_levels);
		assert_int_equal(again->accounting.taken, live->accounting.taken);
		assert_same_lines(folded_write, live, again, "cgroup,thread");
	}
}

static void memory_rows_are_the_same(void **state)
{
	g_autoptr(profile) live = test_example_profile();
	g_autoptr(profile) again = write_and_read(live);

	assert_same_lines(csv_write, live, again, "thread,cpu,node,dso,line,data,field,cacheline");
}

static void windows_come_back_in_the_order_of_time(void **state)
{
	g_autoptr(profile) live = test_read_text("b;f 1\n");
	g_autoptr(profile) later = test_read_text("a;f 2\n");

	profile_add_window(live, (struct window){ 100, 10 });
	profile_add_window(later, (struct window){ 110, 20 });
	assert_true(profile_merge(live, later, NULL, NULL));

	g_autoptr(profile) again = write_and_read(live);

	assert_int_equal(again->windows->len, 2);
	assert_memory_equal(again->windows->data, live->windows->data, 2 * sizeof(struct window));
	for (guint i = 0; i < again->samples->len; i++)
		assert_int_equal(profile_sample(again, i)->key.window + 1,
				 profile_sample(again, i)->values.samples);
}

static void text_that_starts_as_a_request_does_is_still_text(void **state)
{
	g_autoptr(profile) profile = test_read_text("\n\n\napp;f 1\n");

	assert_renders(folded_write, profile, "", "app;f 1\n");
}

static void a_weight_that_would_wrap_is_refused(void **state)
{
	/* One profile with a period of 2^35, and one sample that counts 2^35. */
	static const char request[] = "\x0a\x15\x12\x13\x12\x11"
				      "\x12\x08\x22\x06\x80\x80\x80\x80\x80\x01"
				      "\x30\x80\x80\x80\x80\x80\x01"
				      "\x12\x02\x0a\x00";
	g_autoptr(GError) error = NULL;

	assert_null(test_read(request, sizeof(request) - 1, &error));
	assert_has(error->message, "times its period");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_request_keeps_every_sample_and_its_values),
		cmocka_unit_test(memory_rows_are_the_same),
		cmocka_unit_test(windows_come_back_in_the_order_of_time),
		cmocka_unit_test(text_that_starts_as_a_request_does_is_still_text),
		cmocka_unit_test(a_weight_that_would_wrap_is_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
