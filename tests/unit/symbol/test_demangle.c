#include "symbol/demangle.h"
#include "unit/elf/fixture.h"

static void assert_demangles(const char *name, const char *expected)
{
	g_autofree char *text = demangle_or_copy(name);

	assert_string_equal(text, expected);
}

static void names_lose_parameters_and_hashes(void **state)
{
	assert_demangles("_ZN6shapes4GridIiE5sweepEiRKSs", "shapes::Grid<int>::sweep");
	assert_demangles("_Z3maxIiET_S0_S0_", "max<int>");
	assert_demangles("_ZNK4Cell3getEv.cold", "Cell::get");
	assert_demangles("_ZN12_GLOBAL__N_14workEv", "(anonymous namespace)::work");
	assert_demangles("_Znwm", "operator new");
	assert_demangles("_ZN6shapes4Grid5sweep17h5d3f0a1b9c2e4786E", "shapes::Grid::sweep");
	assert_demangles("_ZN4core3ptr13drop_in_place17h5d3f0a1b9c2e4786E.llvm.1234",
			 "core::ptr::drop_in_place");
	assert_demangles("_ZN3app25_$LT$T$u20$as$u20$Run$GT$3run17h5d3f0a1b9c2e4786E",
			 "app::<T as Run>::run");
	assert_demangles("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar");
}

static void other_names_stay(void **state)
{
	const char *const names[] = {
		"main", "i", "_Z", "_R", "_Run", "_ZN3foo", "work.part.0", ""
	};

	for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
		assert_demangles(names[i], names[i]);
}

static void long_parameter_lists_do_no_harm(void **state)
{
	g_autofree char *parameters = g_strnfill(5000, 'i');
	g_autofree char *name = g_strconcat("_ZN3app4workE", parameters, NULL);

	assert_demangles(name, "app::work");
}

/* Each level is a function type that takes and returns the level before: 2^60 leaves. */
static void assert_bomb_is_refused(const char *prefix)
{
	static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
	g_autoptr(GString) name = g_string_new("_Z1fI");

	g_string_append(name, prefix);
	for (int level = 0; level < 60; level++)
		g_string_append_c(name, 'F');
	g_string_append(name, "1a");
	for (int level = 0; level < 60; level++)
		g_string_append_printf(name, "S%s%c_E", level < 36 ? "" : "1", digits[level % 36]);
	g_string_append(name, "Evv");
	assert_null(demangle(name->str));
}

static void bombs_are_refused(void **state)
{
	assert_bomb_is_refused("");
	assert_bomb_is_refused("Dp"); /* is searched before anything is printed */
	assert_bomb_is_refused("Dp");
	assert_demangles("_Z4workv", "work");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_lose_parameters_and_hashes),
		cmocka_unit_test(other_names_stay),
		cmocka_unit_test(long_parameter_lists_do_no_harm),
		cmocka_unit_test(bombs_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
