/* The table, the CSV and the picture of a comparison, read back and held against each other. */
#include <math.h>

#include "support/comparisons.h"
#include "support/text_checks.h"

#define SEEDS 100
#define FUNCTIONS 10
#define FRAME_PATTERN                                                                              \
	"<svg x=\"[^\"]*\" "                                                                       \
	"y=\"(\\d+)\"[^>]*><title>([^\n<]*)[^<]*</title><rect[^>]*#([0-9a-f]{6})"

struct drawn_frame {
	char name[16];
	int y;
	int redness; /* negative for blue */
};

/* In depth-first order; a callee has a smaller y. */
static GArray *frames_of(const char *svg)
{
	g_autoptr(GRegex) regex = g_regex_new(FRAME_PATTERN, 0, 0, NULL);
	g_autoptr(GMatchInfo) match = NULL;
	GArray *frames = g_array_new(false, false, sizeof(struct drawn_frame));

	for (g_regex_match(regex, svg, 0, &match); g_match_info_matches(match);
	     g_match_info_next(match, NULL)) {
		g_auto(GStrv) parts = g_match_info_fetch_all(match);
		long color = strtol(parts[3], NULL, 16);
		struct drawn_frame frame = { .y = strtol(parts[1], NULL, 10),
					     .redness = (color >> 16) - (color & 0xff) };

		g_strlcpy(frame.name, parts[2], sizeof(frame.name));
		g_array_append_val(frames, frame);
	}
	assert_true(frames->len > 0);
	return frames;
}

/* Grey has a little blue in it. */
static const char *color_of(const struct drawn_frame *frame)
{
	return frame->redness > 15 ? "red" : frame->redness < -15 ? "blue" : "grey";
}

static bool table_says_grew(const char *table, const char *function)
{
	g_autofree char *pattern = g_strdup_printf("^grew [^\n]*  %s( |$)", function);

	return g_regex_match_simple(pattern, table, G_REGEX_MULTILINE, 0);
}

/* False if no frame is red. */
static bool check_red_frames(const char *svg, const char *table)
{
	g_autoptr(GArray) frames = frames_of(svg);
	const struct drawn_frame *all = (struct drawn_frame *)frames->data, *reddest = all;

	for (guint i = 0; i < frames->len; i++) {
		bool grew = table_says_grew(table, all[i].name);

		for (guint callee = i + 1; callee < frames->len && all[callee].y < all[i].y;
		     callee++)
			grew |= table_says_grew(table, all[callee].name);
		if (!grew && g_str_equal(color_of(&all[i]), "red"))
			fail_msg("%s is red, beside:\n%s", all[i].name, table);
		if (all[i].redness > reddest->redness)
			reddest = &all[i];
	}
	assert_int_equal(g_str_equal(color_of(reddest), "red"), !!strstr(table, "\ngrew "));
	return table_says_grew(table, reddest->name);
}

static double number_in(const char *text)
{
	g_autoptr(GString) digits = g_string_new(text);

	g_string_replace(digits, ",", "", 0);
	return g_ascii_strtod(digits->str, NULL);
}

/* Each growth follows from the two figures beside it, and has the sign of its verdict. */
static void check_rows(const char *table)
{
	g_auto(GStrv) lines = g_strsplit(table, "\n", -1);

	for (char **line = lines; *line; line++) {
		if (!g_regex_match_simple("^(grew|shrank|noise) ", *line, 0, 0))
			continue;

		g_auto(GStrv) cells = g_regex_split_simple("  +", *line, 0, 0);
		double before = number_in(cells[3]), after = number_in(cells[4]);

		if (before > 0 && after > 0)
			assert_float_equal(1 + number_in(cells[1]) / 100, after / before,
					   0.001 + 0.002 * after / before);
		else
			assert_string_equal(cells[1], after > 0 ? "new" : "gone");
		if (!g_str_equal(cells[0], "noise")) {
			assert_int_equal(g_str_equal(cells[0], "grew"), after > before);
			assert_int_equal(number_in(cells[5]) > 0, after > before);
		}
	}
}

static void check_csv(const char *csv, const char *table)
{
	g_auto(GStrv) lines = g_strsplit(csv, "\n", -1);

	for (char **line = lines + 1; **line; line++) {
		g_auto(GStrv) cells = g_strsplit(*line, ",", -1);

		assert_int_equal(g_str_equal(cells[1], "grew"), table_says_grew(table, cells[0]));
		if (*cells[2])
			assert_float_equal(1 + number_in(cells[2]),
					   number_in(cells[9]) / number_in(cells[8]),
					   1e-4 * (1 + number_in(cells[2])) + 1e-6);
	}
}

/* A few functions and stacks change by a factor, and the runs differ in length. */
static struct runs *random_pair(uint32_t seed)
{
	static const double factors[] = { 0, 0.2, 0.6, 1.5, 2, 6 };
	g_autoptr(GRand) random = g_rand_new_with_seed(seed);
	g_autoptr(GString) before = g_string_new("app;start 100\n");
	g_autoptr(GString) after = g_string_new("app;start 100\n");
	double length = seed % 3 ? 1 : g_rand_double_range(random, 0.3, 3), slowness[FUNCTIONS];

	for (int i = 0; i < FUNCTIONS; i++)
		slowness[i] = g_rand_int(random) % 6 ? 1 : factors[g_rand_int(random) % 6];
	for (int left = g_rand_int_range(random, 3, 30); left > 0; left--) {
		g_autoptr(GString) stack = g_string_new("app");
		double count = exp(g_rand_double_range(random, 4, 9)), factor = length;
		int leaf = 0;

		for (int depth = g_rand_int_range(random, 1, 5); depth > 0; depth--)
			g_string_append_printf(stack, ";f%d",
					       leaf = g_rand_int_range(random, 0, FUNCTIONS));
		factor *= slowness[leaf] * g_rand_double_range(random, 0.97, 1.03);
		if (g_rand_int(random) % 8 == 0)
			factor *= factors[g_rand_int(random) % 6];
		if (g_rand_int(random) % 16)
			g_string_append_printf(before, "%s %.0f\n", stack->str, count);
		if (factor > 0)
			g_string_append_printf(after, "%s %.0f\n", stack->str,
					       ceil(count * factor));
	}
	return test_pair(test_read_text(before->str), test_read_text(after->str));
}

static struct comparison *compare(const struct runs *runs, enum base base)
{
	struct comparison_options options = { .has_base = true, .base = base, .with_stacks = true };

	return comparison_make(runs, &options, NULL);
}

static void random_pairs_have_one_answer(void **state)
{
	int with_growth = 0;

	for (uint32_t round = 0; round < 2 * SEEDS; round++) {
		g_autoptr(runs) runs = random_pair(round / 2);
		g_autoptr(comparison) comparison =
			compare(runs, round % 2 ? BASE_TIME : BASE_SHARE);
		g_autofree char *table = test_render_diff(comparison, "table");
		g_autofree char *csv = test_render_diff(comparison, "csv");
		g_autofree char *svg = test_render_diff(comparison, "svg");

		check_rows(table);
		check_csv(csv, table);
		with_growth += check_red_frames(svg, table);
	}
	assert_true(with_growth > SEEDS);
}

/* `expected` is as "emit red", for each frame of that name. */
static void assert_colors(const char *before, const char *after, const char *const *expected)
{
	g_autoptr(runs) runs = test_pair(test_read_text(before), test_read_text(after));
	g_autoptr(comparison) comparison = compare(runs, BASE_SHARE);
	g_autofree char *svg = test_render_diff(comparison, "svg");
	g_autoptr(GArray) frames = frames_of(svg);

	for (; *expected; expected++) {
		g_auto(GStrv) words = g_strsplit(*expected, " ", 2);
		int found = 0;

		for (guint i = 0; i < frames->len; i++) {
			const struct drawn_frame *frame =
				&g_array_index(frames, struct drawn_frame, i);

			if (g_str_equal(frame->name, words[0])) {
				assert_string_equal(color_of(frame), words[1]);
				found++;
			}
		}
		assert_true(found > 0);
	}
}

static void an_unchanged_function_is_grey(void **state)
{
	assert_colors("x;parse 5000\nx;hash 4000\nx;emit 1000\n",
		      "x;parse 1000\nx;hash 4000\nx;emit 1400\n",
		      (const char *[]){ "parse blue", "hash grey", "emit red", NULL });
}

static void a_function_that_grew_is_red_though_its_share_fell(void **state)
{
	assert_colors("x;parse 4000\nx;hash 3000\nx;emit 3000\n",
		      "x;parse 12000\nx;hash 4200\nx;emit 3000\n",
		      (const char *[]){ "parse red", "hash red", "emit grey", NULL });
}

static void a_change_under_many_callers_is_red_in_each(void **state)
{
	g_autoptr(GString) before = g_string_new(NULL);
	g_autoptr(GString) after = g_string_new(NULL);

	for (int i = 0; i < 50; i++) {
		g_string_append_printf(before, "x;f%d 160\nx;f%d;malloc 40\n", i, i);
		g_string_append_printf(after, "x;f%d 160\nx;f%d;malloc 60\n", i, i);
	}
	assert_colors(before->str, after->str, (const char *[]){ "malloc red", NULL });
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_pairs_have_one_answer),
		cmocka_unit_test(an_unchanged_function_is_grey),
		cmocka_unit_test(a_function_that_grew_is_red_though_its_share_fell),
		cmocka_unit_test(a_change_under_many_callers_is_red_in_each),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
