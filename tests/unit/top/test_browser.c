/* The live view's state and text, over random profiles, keys and sizes. */
#include "support/test.h"

#include "base/text.h"
#include "support/profiles.h"
#include "top/screen.h"

#define SEEDS 60
#define KEYS_PER_SEED 150

static struct browser *browse(struct profile *profile)
{
	struct browser *browser = browser_create(profile->kind);

	browser_show(browser, profile);
	return browser;
}

static struct profile *profile_of(const char *frames, uint64_t samples)
{
	struct profile *profile = profile_create(PROFILE_STACKS);

	profile_add(profile, &(struct sample_key){ .stack = test_stack(profile, frames) },
		    &(struct sample_values){ samples, samples });
	return profile;
}

static const struct list_entry *selection(const struct browser *browser)
{
	return g_ptr_array_index(browser->rows, browser->selected);
}

static void type(struct browser *browser, const char *keys)
{
	for (; *keys; keys++)
		browser_press(browser, *keys);
}

static void assert_screen_is_sound(struct browser *browser, size_t width, size_t height)
{
	g_autoptr(GArray) lines = screen_compose(browser, width, height);
	int selected = 0;

	assert_int_equal(lines->len, height);
	for (guint i = 0; i < lines->len; i++) {
		const struct screen_line *line = &g_array_index(lines, struct screen_line, i);

		assert_true(text_is_printable(line->text));
		selected += line->style == STYLE_SELECTED;
	}
	/* A message may cover the rows until the next key. */
	if (height > 5 && !browser->message)
		assert_int_equal(selected, browser->rows->len && !browser->annotated);
}

static void any_keys_leave_a_sound_screen(void **state)
{
	static const uint32_t keys[] = {
		PRESS_UP,      PRESS_DOWN,
		PRESS_PAGE_UP, PRESS_PAGE_DOWN,
		PRESS_HOME,    PRESS_END,
		PRESS_LEFT,    PRESS_RIGHT,
		PRESS_TAB,     PRESS_BACK_TAB,
		PRESS_ERASE,   PRESS_ENTER,
		PRESS_ENTER,   PRESS_ESCAPE,
		's',	       'e',
		'p',	       '/',
		'w',	       'a',
		0x754c,	       0x202e,
		0x07,	       'i',
	};

	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(browser) browser = browse(test_random_profile(seed));

		for (int i = 0; i < KEYS_PER_SEED; i++) {
			browser_press(browser,
				      keys[g_rand_int_range(random, 0, G_N_ELEMENTS(keys))]);
			if (i % 50 == 49)
				browser_show(browser, test_random_profile(seed));
			assert_screen_is_sound(browser, g_rand_int_range(random, 1, 200),
					       g_rand_int_range(random, 1, 30));
		}
	}
}

static void what_is_opened_is_what_is_saved(void **state)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		g_autoptr(browser) browser = browse(test_random_profile(seed));

		for (guint row = 0; row < MIN(browser->rows->len, 5); row++) {
			g_autofree char *key = g_strdup(selection(browser)->key);
			uint64_t total = selection(browser)->total;

			browser_press(browser, PRESS_ENTER);
			/* A thread may have the name of a function, and then counts with it. */
			assert_true(browser->list->all.self >= total);

			g_autoptr(profile) saved =
				list_extract(browser->profile, &browser->query, "", NULL);
			uint64_t callers = 0;

			for (guint i = 0; i < browser->rows->len; i++)
				callers += ((struct list_entry *)browser->rows->pdata[i])->self;
			assert_true(callers <= browser->list->all.self);
			assert_int_equal(saved->accounting.shown,
					 browser->list->all.values.samples);
			browser_press(browser, PRESS_ESCAPE);
			assert_string_equal(selection(browser)->key, key);
			browser_press(browser, PRESS_DOWN);
		}
	}
}

static void a_recursive_function_counts_once(void **state)
{
	g_autoptr(browser) browser = browse(profile_of("main;walk;visit;walk", 7));

	assert_string_equal(selection(browser)->name, "walk");
	assert_int_equal(selection(browser)->total, 7);
	browser_press(browser, PRESS_ENTER);
	assert_int_equal(browser->rows->len, 1);
	assert_string_equal(selection(browser)->name, "main");
	assert_int_equal(selection(browser)->self, 7);
}

static void the_selection_follows_its_row(void **state)
{
	g_autoptr(browser) browser = browse(profile_of("a;b;c", 1));

	browser_press(browser, PRESS_END);
	assert_string_equal(selection(browser)->name, "b");
	browser_show(browser, profile_of("a;c;b", 1));
	assert_int_equal(browser->selected, 0);
	assert_string_equal(selection(browser)->name, "b");
}

static void the_view_holds_still_while_a_name_is_typed(void **state)
{
	g_autoptr(browser) browser = browse(profile_of("old", 1));

	type(browser, "wq.txt");
	browser_show(browser, profile_of("new", 1));
	type(browser, "\n");
	assert_true(browser->wants_save);
	assert_false(browser->wants_quit);
	assert_string_equal(selection(browser)->name, "old");
	browser_catch_up(browser);
	assert_string_equal(selection(browser)->name, "new");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_keys_leave_a_sound_screen),
		cmocka_unit_test(what_is_opened_is_what_is_saved),
		cmocka_unit_test(a_recursive_function_counts_once),
		cmocka_unit_test(the_selection_follows_its_row),
		cmocka_unit_test(the_view_holds_still_while_a_name_is_typed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
