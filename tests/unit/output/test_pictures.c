/* The SVG and the page over random profiles, read back by GLib's XML parser and by json-c. */
#include "support/test.h"

#include "base/notice.h"
#include "output/picture/html.h"
#include "output/picture/svg.h"
#include "output/picture/svg_graph.h"
#include "support/comparisons.h"

#define SEEDS 100
#define DATA_START "<script type=\"application/json\" class=\"profile\">"

/* The frames that enclose the one being read, as percentages. */
struct nesting {
	GArray *frames;
	int count;
};

struct span {
	double y, start, end;
};

static void check_frame(GMarkupParseContext *context, const char *element, const char **names,
			const char **values, void *data, GError **error)
{
	struct nesting *nesting = data;
	GArray *frames = nesting->frames;

	if (strcmp(element, "svg") != 0 || strcmp(names[0], "x") != 0)
		return;

	struct span span = { g_ascii_strtod(values[1], NULL), g_ascii_strtod(values[0], NULL) };
	double earliest = 0;

	span.end = span.start + g_ascii_strtod(values[2], NULL);
	while (frames->len && g_array_index(frames, struct span, frames->len - 1).y <= span.y) {
		earliest = g_array_index(frames, struct span, frames->len - 1).end;
		g_array_set_size(frames, frames->len - 1);
	}
	assert_true(span.start > earliest - 1e-5);
	assert_int_equal(frames->len > 0, nesting->count++ > 0);
	if (frames->len) {
		const struct span *caller = &g_array_index(frames, struct span, frames->len - 1);

		assert_true(span.start > caller->start - 1e-5 && span.end < caller->end + 1e-5);
	}
	g_array_append_val(frames, span);
}

/* It is XML, each frame lies within its caller's width, and none overlaps its neighbour. */
static void assert_sound_graph(const char *svg)
{
	static const GMarkupParser parser = { .start_element = check_frame };
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct span));
	struct nesting nesting = { frames };
	g_autoptr(GMarkupParseContext) context =
		g_markup_parse_context_new(&parser, 0, &nesting, NULL);

	assert_true(g_markup_parse_context_parse(context, svg, -1, NULL));
	assert_true(g_markup_parse_context_end_parse(context, NULL));
	assert_true(nesting.count > 0);
}

static void graphs_are_sound(void **state)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		g_autoptr(profile) profile = test_random_profile(seed);
		g_autoptr(GString) svg = test_render(svg_write, profile, test_view("process"));

		assert_sound_graph(svg->str);
	}
}

static void ignore(const char *message, void *context)
{
}

static bool first_event(struct sample_key *key, void *context)
{
	key->event = 0;
	return true;
}

/* Random profiles have several events, of which a comparison takes one. */
static struct profile *random_side(uint32_t seed)
{
	struct profile *profile = test_random_profile(seed);

	profile_rekey(profile, first_event, NULL);
	return profile;
}

static void graphs_of_changes_are_sound(void **state)
{
	int drawn = 0;

	notice_redirect(ignore, NULL);
	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		g_autoptr(runs) runs = test_pair(random_side(seed), random_side(seed + 2));

		if (!runs)
			continue;

		g_autoptr(comparison) comparison = comparison_make(
			runs, &(struct comparison_options){ .with_stacks = true }, NULL);
		g_autofree char *svg = test_render_diff(comparison, "svg");

		assert_sound_graph(svg);
		drawn++;
	}
	assert_true(drawn > SEEDS / 4);
}

static size_t length_of(json_object *object, const char *name)
{
	return json_object_array_length(json_object_object_get(object, name));
}

static void assert_indexes(json_object *data, const char *column, const char *table, int least)
{
	json_object *indexes = json_object_object_get(json_object_object_get(data, "rows"), column);

	for (size_t i = 0; i < json_object_array_length(indexes); i++) {
		int index = json_object_get_int(json_object_array_get_idx(indexes, i));

		assert_true(index >= least && index < (int)length_of(data, table));
	}
}

static void the_page_has_every_sample(void **state)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++) {
		g_autoptr(profile) profile = test_random_profile(seed);
		g_autoptr(GString) page = test_render(html_write, profile, (struct view){});
		const char *start = strstr(page->str, DATA_START) + strlen(DATA_START);
		g_autofree char *text = g_strndup(start, strcspn(start, "<"));
		json_object *data = json_tokener_parse(text);
		json_object *samples =
			json_object_object_get(json_object_object_get(data, "rows"), "samples");
		uint64_t sum = 0;

		assert_true(g_utf8_validate(page->str, page->len, NULL));
		assert_non_null(samples);
		for (size_t i = 0; i < json_object_array_length(samples); i++)
			sum += json_object_get_uint64(json_object_array_get_idx(samples, i));
		assert_int_equal(sum, profile->accounting.shown);
		assert_true(length_of(data, "series") > 0);
		assert_indexes(data, "series", "series", 0);
		assert_indexes(data, "task", "tasks", 0);
		assert_indexes(data, "object", "objects", 0);
		assert_indexes(data, "level", "levels", 0);
		assert_indexes(data, "field", "fields", -1);
		assert_indexes(data, "place", "places", -1);
		assert_indexes(data, "interval", "intervals", -1);
		assert_indexes(data, "address", "addresses", -1);
		json_object_put(data);
	}
}

/* Nearly every stack is a path of its own after a few frames, as in a large program. */
static struct profile *bushy_profile(void)
{
	struct profile *profile = profile_create(PROFILE_STACKS);
	g_autoptr(GRand) random = g_rand_new_with_seed(17);

	for (int i = 0; i < 50000; i++) {
		g_autoptr(GString) frames = g_string_new("main");
		uint64_t count = i % 100 ? 1 : g_rand_int_range(random, 1, 5000);

		for (int depth = 0; depth < 20; depth++)
			g_string_append_printf(frames, ";f%d",
					       g_rand_int_range(random, 0, 2 + depth));
		profile_add(profile,
			    &(struct sample_key){ .stack = test_stack(profile, frames->str) },
			    &(struct sample_values){ count, count });
	}
	return profile;
}

static uint32_t count_children(const struct call_tree *tree, uint32_t node)
{
	uint32_t count = 0;

	for (uint32_t child = node + 1; child < tree->nodes[node].end;
	     child = tree->nodes[child].end)
		count++;
	return count;
}

static void pruning_keeps_all_that_is_drawn(void **state)
{
	g_autoptr(profile) profile = bushy_profile();
	g_autoptr(call_tree) whole = call_tree_build(profile, NULL, &(struct call_tree_options){});
	g_autoptr(call_tree) pruned =
		call_tree_build(profile, NULL, &(struct call_tree_options){ .may_prune = true });
	uint64_t least = svg_graph_least_width(&(struct svg_graph){ whole });
	uint32_t one = 1, other = 1;

	assert_in_range(pruned->node_count, 1000, whole->node_count / 4);
	assert_in_range(pruned->pruned_below, 2, least);
	assert_int_equal(svg_graph_least_width(&(struct svg_graph){ pruned }), least);
	while (one < whole->node_count) {
		const struct call_node *wanted = &whole->nodes[one], *got = &pruned->nodes[other];
		bool is_wide = wanted->total >= pruned->pruned_below;

		assert_string_equal(got->frame->text, wanted->frame->text);
		assert_int_equal(got->depth, wanted->depth);
		assert_int_equal(got->total, wanted->total);
		if (is_wide)
			assert_int_equal(count_children(pruned, other), count_children(whole, one));
		one = is_wide ? one + 1 : wanted->end;
		other = is_wide ? other + 1 : got->end;
	}
	assert_int_equal(other, pruned->node_count);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(graphs_are_sound),
		cmocka_unit_test(graphs_of_changes_are_sound),
		cmocka_unit_test(pruning_keeps_all_that_is_drawn),
		cmocka_unit_test(the_page_has_every_sample),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
