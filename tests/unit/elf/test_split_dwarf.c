/* A build with -gsplit-dwarf has the frames of its plain twin, at every address. */
#include "elf/debug_info.h"
#include "fixture.h"

/* Two units, so that the second has its addresses, ranges and strings at an offset. */
static void build(const char *compiler, const char *flags)
{
	run("S=$PWD/tests/workloads/names; cd $T; rm -rf ./*; for kind in plain split; do"
	    "  mkdir $kind; cd $kind; [[ $kind == plain ]] || more=-gsplit-dwarf;"
	    "  %s -O2 -g %s $more -c $S/nested.c;"
	    "  %s -O2 -g %s $more -Dmain=second -c $S/twins.c;"
	    "  %s nested.o twins.o -o app; cd ..;"
	    "done",
	    compiler, flags, compiler, flags, compiler);
}

static char *describe(struct binary *binary, uint64_t address)
{
	struct source_frame frames[MAX_SOURCE_FRAMES];
	size_t count = binary_source_frames(binary, address, frames);
	GString *text = g_string_new(NULL);

	for (size_t i = 0; i < count; i++)
		g_string_append_printf(text, "%s %s:%u;", frames[i].function ?: "",
				       basename(frames[i].file ?: ""), frames[i].line);
	return g_string_free(text, false);
}

static struct binary *open_in_folder(const char *name)
{
	g_autofree char *path = g_build_filename(g_getenv("T"), name, NULL);

	return open_under(-1, path);
}

static void assert_like_plain(const char *name)
{
	g_autoptr(binary) plain = open_in_folder("plain/app");
	g_autoptr(binary) split = open_in_folder(name);
	int in_first = 0, in_second = 0;

	for (uint64_t address = 0x1000; address < 0x1800; address++) {
		g_autofree char *expected = describe(plain, address);
		g_autofree char *actual = describe(split, address);

		assert_string_equal(actual, expected);
		in_first += g_str_has_prefix(actual, "inlined_inner ");
		in_second += g_str_has_prefix(actual, "touch ");
	}
	assert_true(in_first > 10 && in_second > 10);
}

static void dwo_and_dwp_files_give_the_plain_frames(void **state)
{
	/* GNU's dwp knows only DWARF 4, and LLVM's 14 hangs on GCC's DWARF 5. */
	const char *const builds[][3] = {
		{ "gcc", "-gdwarf-5", NULL },
		{ "gcc", "-gdwarf-4", "dwp" },
		{ "clang", "-gdwarf-5 -ffunction-sections", "llvm-dwp" },
		{ "clang", "-gdwarf-4", "llvm-dwp" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(builds); i++) {
		build(builds[i][0], builds[i][1]);
		assert_like_plain("split/app");
		run("mv $T/split $T/moved");
		assert_like_plain("moved/app");
		if (!builds[i][2])
			continue;
		run("cd $T/moved; %s -o app.dwp *.dwo; rm *.dwo", builds[i][2]);
		assert_like_plain("moved/app");
	}
}

static void a_wrong_dwo_file_costs_only_the_inlined_frames(void **state)
{
	const char *const harms[] = { "cp twins.dwo nested.dwo", "truncate -s 300 nested.dwo",
				      "rm nested.dwo; mkfifo nested.dwo", "rm nested.dwo" };
	g_autofree char *path = g_build_filename(g_getenv("T"), "split/app", NULL);

	build("gcc", "");
	for (size_t i = 0; i < G_N_ELEMENTS(harms); i++) {
		run("cd $T/split; %s", harms[i]);

		g_autoptr(binary) binary = open_under(-1, path);

		assert_frames(binary, hot_address(path), "hot_outer");
	}
}

static void no_dwo_file_is_read_outside_the_root(void **state)
{
	g_autofree char *path = g_build_filename(g_getenv("T"), "split/app", NULL);

	build("gcc", "");
	run("cp $T/split/app $T/app; ln -s $T/split/nested.dwo $T/nested.dwo");

	g_autoptr(binary) binary = open_under(FOLDER, "/app");

	assert_frames(binary, hot_address(path), "hot_outer");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		test_in_folder(dwo_and_dwp_files_give_the_plain_frames),
		test_in_folder(a_wrong_dwo_file_costs_only_the_inlined_frames),
		test_in_folder(no_dwo_file_is_read_outside_the_root),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
