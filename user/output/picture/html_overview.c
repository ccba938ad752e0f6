/* What the page says of the whole profile: its headings, events, levels and latencies. */
#include "analysis/level_totals.h"
#include "analysis/measure.h"
#include "analysis/summary.h"
#include "findings/findings.h"
#include "output/picture/captions.h"
#include "output/picture/html_data.h"
#include "output/picture/palette.h"
#include "profile/waits.h"

static int compare_series(const void *one, const void *other, void *context)
{
	const uint64_t *samples = context;
	uint64_t first = samples[*(const uint8_t *)one], second = samples[*(const uint8_t *)other];

	return (first < second) - (first > second);
}

GArray *html_series(const struct profile *profile)
{
	GArray *series = g_array_new(false, false, sizeof(uint8_t));
	uint64_t samples[PROFILE_MAX_EVENTS] = { 0 };

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);

		/* The pieces of waits may be many, and the page opens with what ran. */
		if (event_or_default(profile, sample->key.event)->waits)
			samples[sample->key.event] = 1;
		else
			samples[event_series(profile, sample->key.event)] += sample->values.samples;
	}
	for (int event = 0; event < PROFILE_MAX_EVENTS; event++)
		if (samples[event] || (event == 0 && !profile->accounting.shown))
			g_array_append_vals(series, &(uint8_t){ event }, 1);
	g_array_sort_with_data(series, compare_series, samples);
	return series;
}

static void add_series(const struct profile *profile, json_object *root)
{
	g_autoptr(GArray) firsts = html_series(profile);
	json_object *list = put_array(root, "series");

	for (guint i = 0; i < firsts->len; i++) {
		uint8_t first = g_array_index(firsts, uint8_t, i);
		const struct profile_event *event = event_or_default(profile, first);
		g_autofree char *name = series_name(profile, first);
		json_object *series = push_object(list);

		put_text(series, "name", name);
		put_text(series, "title",
			 profile->kind == PROFILE_MEMORY ? "Memory profile"
			 : event->waits			 ? "Where threads wait"
							 : "Stack profile");
		put_text(series, "weighs", weight_name(event));
		put_flag(series, "waits", event->waits);
		put_flag(series, "estimate", source_is_estimate(event->source));
	}
}

/* The page filters loads itself, so it gets the tables' rule, as its answer for each level alone.
 */
static void add_miss_rule(enum level cache, json_object *reached_by, json_object *missed_by)
{
	for (enum level level = 0; level < LEVEL_COUNT; level++) {
		struct level_totals loads = {};
		double missed;

		loads.levels[cache].values.samples = 1;
		loads.levels[level].values.weight = 1;
		if (!level_missed_share(&loads, cache, &missed))
			continue;
		json_object_array_add(reached_by,
				      json_object_new_int(palette_stripe_of_level(level)));
		if (missed > 0)
			json_object_array_add(missed_by,
					      json_object_new_int(palette_stripe_of_level(level)));
	}
}

static json_object *push_swatch(json_object *array, struct swatch swatch)
{
	json_object *object = push_object(array);

	put_text(object, "name", swatch.name);
	put_text(object, "color", COLOR_TEXT(swatch.color));
	return object;
}

static void add_legends(json_object *root, bool has_all_levels)
{
	json_object *levels = put_array(root, "levels");
	json_object *kinds = put_array(root, "kinds");
	json_object *ops = put_array(root, "ops");

	for (int stripe = 0; stripe < STRIPE_COUNT; stripe++) {
		json_object *level = push_swatch(levels, palette_stripe(stripe));
		json_object *reached_by = put_array(level, "reachedBy");
		json_object *missed_by = put_array(level, "missedBy");

		if (has_all_levels && stripe < LEVEL_COUNT)
			add_miss_rule(level_by_rank(stripe), reached_by, missed_by);
	}
	for (int index = 0; index < FRAME_KIND_COUNT; index++) {
		json_object *kind = push_swatch(kinds, frame_kind_swatches[index]);

		put_flag(kind, "code", index < FRAME_TASK);
		put_flag(kind, "inlined", index == FRAME_INLINED);
	}
	for (int op = 0; op < OP_COUNT; op++)
		json_object_array_add(ops, json_object_new_string(op_names[op]));
}

static void add_histogram(const struct profile *profile, enum op op, enum level level,
			  uint64_t samples, json_object *histograms)
{
	uint64_t median, p99;

	if (!samples || !summary_latency_percentile(profile, op, level, samples, 0.5, &median) ||
	    !summary_latency_percentile(profile, op, level, samples, 0.99, &p99))
		return;

	json_object *histogram = push_object(histograms);
	json_object *counts = put_array(histogram, "counts");

	put_number(histogram, "op", op);
	put_number(histogram, "level", palette_stripe_of_level(level));
	put_number(histogram, "median", median);
	put_number(histogram, "p99", p99);
	for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++)
		json_object_array_add(
			counts, json_object_new_uint64(profile->histograms[op][level][bucket]));
}

static void add_histograms(const struct profile *profile, json_object *root)
{
	json_object *floors = put_array(root, "latencyFloors");
	json_object *histograms = put_array(root, "histograms");
	uint64_t samples[OP_COUNT][LEVEL_COUNT] = { 0 };

	for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++)
		json_object_array_add(floors, json_object_new_uint64(latency_bucket_floor(bucket)));
	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);

		samples[sample->key.op][sample->key.level] += sample->values.latency_samples;
	}
	for (enum op op = 0; op < OP_COUNT; op++)
		for (enum level level = 0; level < LEVEL_COUNT; level++)
			add_histogram(profile, op, level, samples[op][level], histograms);
}

static void add_findings(const struct profile *profile, json_object *notes)
{
	g_autoptr(findings) findings = findings_create(profile);

	for (guint i = 0; findings && i < findings->list->len; i++) {
		const struct finding *finding = &g_array_index(findings->list, struct finding, i);
		g_autofree char *note = g_strdup_printf(
			"Finding %u%s: %s (%.0f%% of the whole run's %s). %s Remedy: %s", i + 1,
			findings->is_estimate ? ", estimated" : "", finding->title,
			100 * finding->share, findings->measure, finding->evidence,
			finding->remedy);

		json_object_array_add(notes, json_object_new_string(note));
	}
}

void html_overview_add(struct page_data *data, const struct view *view)
{
	const struct profile *profile = data->profile;
	json_object *root = data->root;
	json_object *notes = put_array(root, "notes");
	g_autoptr(GPtrArray) captions = picture_captions(profile);
	g_autofree char *headline = summary_headline(profile);
	g_autofree char *accounting = accounting_summary(&profile->accounting);
	bool shows_weight = weights_compare(profile) &&
			    (profile->kind == PROFILE_MEMORY || periods_differ(profile));

	put_text(root, "summary", headline);
	put_text(root, "accounting", accounting);
	put_flag(root, "memory", profile->kind == PROFILE_MEMORY);
	put_text(root, "measure", shows_weight ? "weight" : "samples");
	put_number(root, "lineBytes", profile->sizes.line_bytes);
	put_flag(root, "reportsHitm", profile->reports_hitm);
	put_flag(root, "filtered", tally_get(profile->accounting.lost, LOST_FILTERED));
	add_findings(profile, notes);
	for (guint i = 0; i < captions->len; i++)
		json_object_array_add(notes, json_object_new_string(captions->pdata[i]));
	add_series(profile, root);
	add_legends(root, !view->levels && !profile->only_levels);
	add_histograms(profile, root);
}
