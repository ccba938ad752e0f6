#include "base/text.h"
#include "support/text_checks.h"

#define CLEAN "app;main;parse it 3\napp;main;work;inner_[i];read_[k] 20\n"

static void assert_reads_as(const char *text, const char *expected)
{
	g_autoptr(profile) profile = test_read_text(text);

	assert_renders(folded_write, profile, "", expected);
}

static void assert_text_refused(const char *text, const char *cause)
{
	assert_refused(text, strlen(text), cause);
}

static void untidy_files_read_as_clean_ones(void **state)
{
	const char *const forms[] = {
		CLEAN,
		"app;main;parse it 3\r\napp;main;work;inner_[i];read_[k] 20\r\n",
		"app;main;parse it 3\rapp;main;work;inner_[i];read_[k] 20\r",
		"\xef\xbb\xbf" CLEAN,
		"\n\n# from build 7\n" CLEAN " \t\n  # app;main 9\n",
		"  app;main;parse it\t3 \t\napp;main;work;inner_[i];read_[k]   20",
		"app;main;work;inner_[i];read_[k] 15\n;app;;main;parse it; 3\napp;idle 0\n"
		"\xef\xbb\xbf"
		"app;main;work;inner_[i];read_[k] 005\n",
		"app; main ; parse it 3\napp; main ; work ; inner_[i] ; read_[k] 20\n",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
		assert_reads_as(forms[i], CLEAN);
	assert_reads_as("\n", "");
}

static void a_bad_line_is_named(void **state)
{
	assert_text_refused(CLEAN "\r\n# note\napp;main\n",
			    "line 5: it does not end in a space and a count");
	assert_text_refused(CLEAN "7\n", "line 3:");
	assert_text_refused(CLEAN "app;main 1.5\n", "line 3: the count '1.5'");
	assert_text_refused(CLEAN "app;main 1,500\n", "line 3: the count '1,500'");
	assert_text_refused(CLEAN "app;main -2\n", "line 3: the count '-2'");
	assert_text_refused("a 9223372036854775807\nb 1\n", "line 2: the counts add up");
	assert_text_refused("My profile\n" CLEAN, "line 1: not a saved profile");
	assert_refused("\xff\xfe"
		       "a\0 \0"
		       "1\0",
		       8, "UTF-16");
	assert_refused("\0\1\2\3", 4, "not a saved profile");
}

static void limits_are_stated(void **state)
{
	g_autoptr(GString) text = g_string_new("app 1\n");

	for (int i = 0; i < 16384; i++)
		g_string_insert(text, 3, ";f");
	assert_reads_as(text->str, text->str);
	assert_text_refused(g_string_insert(text, 3, ";f")->str,
			    "line 1: a stack of more than 16,384");

	g_autofree char *endless = g_strnfill(17 << 20, 'x');

	assert_text_refused(endless, "line 1: it is longer than 16 MiB");
}

static void frames_keep_their_meaning(void **state)
{
	g_autoptr(profile) memory = test_read_text("a;[truncated];f;[DRAM] 2\na;g;[unknown] 1\n");
	g_autoptr(profile) stacks = test_read_text("a;f;[unknown] 2\n");

	assert_int_equal(memory->kind, PROFILE_MEMORY);
	assert_int_equal(profile_sample(memory, 0)->key.level, LEVEL_DRAM);
	assert_int_equal(memory->accounting.complete, 1);
	assert_int_equal(stacks->kind, PROFILE_STACKS);
	assert_reads_as("entry_[k];read_[k] 1\n", "[unknown];entry_[k];read_[k] 1\n");
}

static void names_cannot_break_the_format(void **state)
{
	g_autoptr(profile) profile = profile_create(PROFILE_STACKS);
	const char *const names[] = { "worker 3", "[u8; 4]", "fake_[k]", "bad\xff\033", "" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		struct location location = { .lines = &(struct source_line){ names[i] },
					     .line_count = 1 };
		struct sample_key key = {
			profile_task(profile, &(struct task){ 7, 8, "pool 2", "app", "/a;b" }),
			i ? profile_stack(profile, NULL, profile_named_location(profile, &location))
			  : NULL,
		};

		profile_add(profile, &key, &(struct sample_values){ i + 1 });
	}
	assert_renders(folded_write, profile, "",
		       "pool 2;[u8: 4] 2\npool 2;[unknown] 5\npool 2;bad\ufffd\ufffd 4\n"
		       "pool 2;fake_(k) 3\npool_2 1\n");

	g_autoptr(GString) split = test_render(folded_write, profile, test_view("process,cgroup"));
	g_autoptr(GString) threads = test_render(folded_write, profile, test_view("thread"));

	assert_true(g_str_has_prefix(split->str, "/a:b;app-7 1\n"));
	assert_true(g_str_has_prefix(threads->str, "pool 2-8 1\n"));
}

static void any_profile_folds_by_the_rules(void **state)
{
	g_autoptr(GRegex) broken = g_regex_new(
		"^[#; ]|;;|; | ;|  \\d+$|\\s\\d+(\\.\\d*)? \\d+$|(_\\[\\w\\]){2}", 0, 0, NULL);

	for (uint32_t seed = 0; seed < 300; seed++) {
		g_autoptr(profile) profile = test_random_profile(seed);
		g_autoptr(GString) text = test_render(folded_write, profile, (struct view){});
		g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
		g_autoptr(GHashTable) stacks =
			g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
		uint64_t samples = 0;

		for (char **line = lines; *line && line[1]; line++) {
			const char *count = strrchr(*line, ' ');

			assert_true(text_is_printable(*line));
			assert_false(g_regex_match(broken, *line, 0, NULL));
			assert_true(line == lines || strcmp(line[-1], *line) < 0);
			assert_true(g_hash_table_add(stacks, g_strndup(*line, count - *line)));
			samples += g_ascii_strtoull(count, NULL, 10);
		}
		assert_int_equal(samples, profile->accounting.shown);
		assert_reads_as(text->str, text->str);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(untidy_files_read_as_clean_ones),
		cmocka_unit_test(a_bad_line_is_named),
		cmocka_unit_test(limits_are_stated),
		cmocka_unit_test(frames_keep_their_meaning),
		cmocka_unit_test(names_cannot_break_the_format),
		cmocka_unit_test(any_profile_folds_by_the_rules),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
