#include "profile/python/interpreter.h"
#include "support/text_checks.h"
#include "symbol/skid.h"

#define LOOP "_PyEval_EvalFrameDefault"

/* A frame that starts with "py:" is Python's, and the others are the interpreter's. */
static struct profile *profile_of(const char *frames, uint16_t flags)
{
	struct profile *profile = profile_create(PROFILE_STACKS);
	g_auto(GStrv) names = g_strsplit(frames, ";", -1);
	struct sample_key key = { profile_task(profile, &(struct task){ .comm = "app" }),
				  .flags = flags };

	for (char **name = names; *name; name++) {
		bool is_python = g_str_has_prefix(*name, "py:");
		struct module module = { is_python ? MODULE_JIT : MODULE_FILE,
					 .path = is_python ? "[python]" : "/usr/bin/python3.11" };
		struct location location = { profile_module(profile, &module), g_str_hash(*name),
					     .lines = &(struct source_line){ *name },
					     .line_count = 1 };

		key.stack = profile_stack(profile, key.stack,
					  profile_named_location(profile, &location));
	}
	profile_add(profile, &key, &(struct sample_values){ 1, 1 });
	profile->accounting.complete = 1;
	return profile;
}

static void assert_becomes(const char *frames, uint16_t flags, const char *expected)
{
	g_autoptr(profile) profile = profile_of(frames, flags);

	skid_resolve(profile);
	interpreter_hide_loop(profile);
	assert_renders(folded_write, profile, "", expected);
}

static void only_the_loop_under_a_python_frame_is_hidden(void **state)
{
	assert_becomes("main;py:f;" LOOP, 0, "app;main;py:f_[j] 1\n");
	assert_becomes("main;py:f;_TAIL_CALL_LOAD_ATTR", 0, "app;main;py:f_[j] 1\n");
	assert_becomes("main;py:f;list_append", 0, "app;main;py:f_[j];list_append 1\n");
	assert_becomes("main;" LOOP, 0, "app;main;" LOOP " 1\n");
}

/* The last frame is the precise one, and those before it are where the interrupt came. */
static void a_precise_sample_in_the_loop_keeps_its_callers(void **state)
{
	assert_becomes("main;py:f;py:g;" LOOP, ACCESS_SKIDDED, "app;main;py:f_[j];py:g_[j] 1\n");
	assert_becomes("main;py:f;list_append;" LOOP, ACCESS_SKIDDED, "app;main;py:f_[j] 1\n");
	assert_becomes("main;py:f;long_gone", ACCESS_SKIDDED, "app;[truncated];long_gone 1\n");
}

static void an_interpreter_is_known_by_its_name(void **state)
{
	assert_true(module_is_interpreter(&(struct module){ .path = "/usr/bin/python3.11" }));
	assert_true(module_is_interpreter(&(struct module){ .path = "/lib/libpython3.12.so.1" }));
	assert_false(module_is_interpreter(&(struct module){ .path = "/python3/bin/pythonic" }));
	assert_false(module_is_interpreter(NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_the_loop_under_a_python_frame_is_hidden),
		cmocka_unit_test(a_precise_sample_in_the_loop_keeps_its_callers),
		cmocka_unit_test(an_interpreter_is_known_by_its_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
