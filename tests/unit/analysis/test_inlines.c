#include "analysis/call_tree.h"
#include "analysis/inlines.h"
#include "output/common/text_table.h"
#include "support/text_checks.h"

#define STL "/usr/include/c++/12/bits/stl_map.h"

static const struct source_line pool[] = {
	{ "main", "/src/book.cc", 30 },
	{ "Book::amend", "/src/book.cc", 11 },
	{ "std::less::operator()", STL, 408 },
	{ "std::map::find", STL, 1219 },
	{ "std::_Rb_tree_increment" },
	{ "malloc" },
	{ "hashbrown::raw::find", "/rust/deps/hashbrown-0.14.5/src/raw/mod.rs", 7 },
};

/* A random stack of locations with up to three lines each. */
static const struct stack *random_stack(struct profile *profile, GRand *random)
{
	const struct stack *stack = NULL;

	for (int depth = g_rand_int_range(random, 1, 6); depth > 0; depth--) {
		struct source_line lines[3];
		struct location location = { .lines = lines,
					     .line_count = g_rand_int_range(random, 0, 4) };

		for (uint32_t i = 0; i < location.line_count; i++)
			lines[i] = pool[g_rand_int_range(random, 0, G_N_ELEMENTS(pool))];
		stack = profile_stack(profile, stack, profile_named_location(profile, &location));
	}
	return stack;
}

/* Rows go from the leaf up and trees from the root down, and must meet. */
static void trees_end_where_rows_charge(void **state)
{
	g_autoptr(profile) profile = profile_create(PROFILE_STACKS);
	g_autoptr(GRand) random = g_rand_new_with_seed(15);

	for (int i = 0; i < 3000; i++)
		profile_add(profile, &(struct sample_key){ .stack = random_stack(profile, random) },
			    &(struct sample_values){ 1, 7 });
	for (enum inlines inlines = 0; inlines < INLINES_COUNT; inlines++) {
		g_autoptr(call_tree) tree = call_tree_build(
			profile, NULL, &(struct call_tree_options){ .by.inlines = inlines });

		assert_int_equal(tree->nodes[0].total, 3000);
		assert_int_equal(tree->nodes[0].total_weight, 7 * 3000);
		for (guint i = 0; i < profile->samples->len; i++) {
			struct charged_line charged =
				inlines_charge(inlines, profile_sample(profile, i)->key.stack);
			enum frame_kind kind = location_frame_kind(charged.location, charged.line);
			g_autoptr(GString) text = g_string_new(NULL);

			location_append_name(charged.location, charged.line, text);
			frame_make_text(text, kind, true);
			assert_string_equal(tree->nodes[tree->leaves[i]].frame->text, text->str);
		}
	}
}

static void toolchain_code_goes_only_to_the_programs_source(void **state)
{
	struct module libc = { MODULE_FILE, .path = "/usr/lib/libc.so.6" };
	struct source_line inlined[] = { pool[2], pool[3], pool[1] };
	struct location amend = { .lines = inlined, .line_count = 3 };
	struct location called = { .lines = &pool[4], .line_count = 1 };
	struct location allocator = { .lines = &pool[5], .line_count = 1 };
	struct location starter = { &libc, .line_count = 1,
				    .lines = &(struct source_line){ "start_thread", "nptl.c", 4 } };
	struct stack in_amend = { NULL, &amend }, in_starter = { NULL, &starter };
	struct charged_line charged = inlines_charge(INLINES_OWN, &in_amend);

	assert_int_equal(charged.line, 2);
	assert_string_equal(charged.hidden, "std::map::find");
	assert_int_equal(inlines_charge(INLINES_ALL, &in_amend).line, 0);
	assert_ptr_equal(
		inlines_charge(INLINES_OWN, &(struct stack){ &in_amend, &called }).location,
		&amend);
	assert_ptr_equal(
		inlines_charge(INLINES_NONE, &(struct stack){ &in_amend, &called }).location,
		&called);
	assert_ptr_equal(
		inlines_charge(INLINES_OWN, &(struct stack){ &in_starter, &called }).location,
		&called);
	assert_ptr_equal(
		inlines_charge(INLINES_OWN, &(struct stack){ &in_amend, &allocator }).location,
		&allocator);
}

static void long_names_lose_their_template_arguments(void **state)
{
	static const struct {
		const char *name;
		size_t width;
		const char *shortened;
	} cases[] = {
		{ "sum<int>", 60, "sum<int>" },
		{ "std::map<long, std::pair<int, int> >::find<int>", 24, "std::map<…>::find<int>" },
		{ "std::map<long, std::pair<int, int> >::find<int>", 0, "std::map<…>::find<…>" },
		{ "std::less<long>::operator<", 0, "std::less<…>::operator<" },
		{ "std::operator<< <std::char_traits<char> >", 0, "std::operator<< <…>" },
		{ "Ptr<Node>::operator->", 0, "Ptr<…>::operator->" },
		{ "<alloc::vec::Vec<T,A> as core::ops::Drop>::drop", 0,
		  "<alloc::vec::Vec<…> as core::ops::Drop>::drop" },
		{ "call<fn(u8) -> u8>", 0, "call<…>" },
		{ "core::num::<impl u64>::pow", 0, "core::num::<impl u64>::pow" },
		{ "<module>", 0, "<module>" },
		{ "unclosed<a<b>", 0, "unclosed<a<b>" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
		g_autofree char *text = text_shorten_templates(cases[i].name, cases[i].width);

		assert_string_equal(text, cases[i].shortened);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(trees_end_where_rows_charge),
		cmocka_unit_test(toolchain_code_goes_only_to_the_programs_source),
		cmocka_unit_test(long_names_lose_their_template_arguments),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
