/* The SVG and the page over random profiles, read back by GLib's XML parser and by json-c. */
#include "support/test.h"

#include "base/notice.h"
#include "output/picture/html.h"
#include "output/picture/svg.h"
#include "support/comparisons.h"

#define SEEDS 100
#define DATA_START "<script type=\"application/json\" id=\"profile\">"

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
		assert_indexes(data, "process", "processes", 0);
		assert_indexes(data, "object", "objects", 0);
		assert_indexes(data, "level", "levels", 0);
		assert_indexes(data, "field", "fields", -1);
		assert_indexes(data, "place", "places", -1);
		assert_indexes(data, "interval", "intervals", -1);
		assert_indexes(data, "address", "addresses", -1);
		json_object_put(data);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(graphs_are_sound),
		cmocka_unit_test(graphs_of_changes_are_sound),
		cmocka_unit_test(the_page_has_every_sample),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
