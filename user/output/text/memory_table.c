/* The per-level tables: one for each section of a memory profile, and then its rows. */
#include <math.h>

#include "analysis/summary.h"
#include "output/text/table.h"

static void add_latency(struct text_table *table, const struct section *section, enum level level)
{
	const struct sample_values *values = &section->totals.levels[level].values;
	uint64_t samples = values->latency_samples, median, high;
	enum op op = section->op;

	if (samples && op != ANY_ACCESS &&
	    summary_latency_percentile(section->profile, op, level, samples, 0.5, &median) &&
	    summary_latency_percentile(section->profile, op, level, samples, 0.99, &high)) {
		text_table_printf(table, "%s / %6s", COUNT_TEXT(median), COUNT_TEXT(high));
		text_table_add(table, "");
	} else {
		text_table_add(table, "");
		text_table_add(table, samples ? COUNT_TEXT(values->latency_cycles / samples) : "");
	}
}

static void add_level(struct text_table *table, const struct section *section, enum level level)
{
	const struct row_part *part = &section->totals.levels[level], *all = &section->totals.all;
	double missed = 0;
	bool has_missed = section->op == OP_LOAD && !section->profile->only_levels &&
			  level_missed_share(&section->totals, level, &missed);

	if (!part->values.samples && !has_missed)
		return;
	text_table_add(table, level_names[level]);
	text_table_count(table, part->values.samples);
	text_table_share(table, part->values.weight, section_weight(section));
	text_table_share(table, missed, has_missed);
	add_latency(table, section, level);
	text_table_add(table,
		       source_is_estimate(section->source) ? COUNT_TEXT(part->doubtful) : "");
	text_table_add(table, all->tlb_misses ? COUNT_TEXT(part->tlb_misses) : "");
	text_table_share(table, part->values.latency_cycles, all->values.latency_cycles);
	if (all->values.latency_cycles)
		text_table_bar(table, part->values.latency_cycles, all->values.latency_cycles);
	else
		text_table_bar(table, part->values.weight, section_weight(section));
}

static void print_levels(const struct section *section, FILE *stream)
{
	static const char *const titles[] = {
		"Missed this level", "Latency p50 / p99", "Mean latency",
		"Doubtful",	     "TLB misses",	  "Share of latency",
	};
	g_autoptr(text_table) table = text_table_create();

	text_table_column(table, "Level", COLUMN_NAME);
	text_table_column(table, "Samples", COLUMN_NUMBER);
	text_table_column(table, section_share_title(section), COLUMN_NUMBER);
	for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
		text_table_column(table, titles[i], COLUMN_NUMBER);
	text_table_column(table, "", COLUMN_TEXT);
	for (int rank = 0; rank < LEVEL_COUNT; rank++)
		add_level(table, section, level_by_rank(rank));
	text_table_print(table, stream);
}

static void print_title(const struct section *section, FILE *stream)
{
	fprintf(stream, "\n%s",
		section->op == ANY_ACCESS
			? event_or_default(section->profile, section->series)->name
			: op_titles[section->op]);
	fputs(source_is_estimate(section->source) ? ", estimated" : "", stream);
}

/* Wilson's interval at 95%. Pooled samples repeat the probes of others, so they do not narrow it.
 */
static void print_uncertainty(const struct section *section, FILE *stream)
{
	const struct profile *profile = section->profile;
	const double z = 1.96;
	uint64_t pooled = 0;

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);

		if (section_holds(&sample->key, section) && sample->key.flags & ACCESS_POOLED)
			pooled += sample->values.samples;
	}

	double count =
		(double)(section->totals.all.values.samples + section->idle.samples - pooled);
	double share = (double)section->totals.levels[LEVEL_DRAM].values.weight /
		       MAX(section_weight(section), 1);
	double middle = (share * count + z * z / 2) / (count + z * z);
	double margin = z * sqrt(share * (1 - share) * count + z * z / 4) / (count + z * z);

	fprintf(stream, "By the number of samples, DRAM's share is %.0f%% to %.0f%%.",
		floor(100 * MAX(middle - margin, 0)), ceil(100 * MIN(middle + margin, 1)));
	if (pooled)
		fprintf(stream, " %s had no probe, and took the levels of the same data.",
			COUNT_TEXT(pooled));
	fputc('\n', stream);
}

static void print_totals(const struct section *section, FILE *stream)
{
	print_title(section, stream);
	fprintf(stream, ": %s samples\n", COUNT_TEXT(section->totals.all.values.samples));
	if (source_is_estimate(section->source))
		fputs("This is an estimate from timer samples. Its shares are of time, not of "
		      "accesses.\n",
		      stream);
	if (section->source == SOURCE_FAULTS)
		fputs("Page faults have real addresses, but no cache levels and no latency.\n",
		      stream);
	else if (section->source != SOURCE_COUNTERS || section_has_levels(section))
		print_levels(section, stream);
	if (section->idle.samples)
		fprintf(stream, "Not at a memory access: %s samples, %.1f%%%s\n",
			COUNT_TEXT(section->idle.samples),
			100.0 * section->idle.weight / MAX(section_weight(section), 1),
			source_is_estimate(section->source) ? " of the time" : "");
	if (section->source == SOURCE_TIMER && section_has_levels(section) &&
	    !section->profile->only_levels)
		print_uncertainty(section, stream);
}

static void add_sections(GArray *sections, struct section section, const struct row *all)
{
	static const enum op measured[] = { OP_LOAD, OP_STORE, OP_UNKNOWN };

	if (!source_is_measured(section.source)) {
		level_totals_of_row(&section.totals, all, section.series, OP_NONE);
		section.idle = section.totals.all.values;
		section.op = ANY_ACCESS;
		level_totals_of_row(&section.totals, all, section.series, section.op);
		if (section.totals.all.values.samples || section.idle.samples)
			g_array_append_val(sections, section);
		return;
	}
	for (size_t i = 0; i < G_N_ELEMENTS(measured); i++) {
		section.op = measured[i];
		level_totals_of_row(&section.totals, all, section.series, section.op);
		if (section.totals.all.values.samples)
			g_array_append_val(sections, section);
	}
}

static void print_other_ops(const struct profile *profile, const struct row *all, FILE *stream)
{
	uint64_t samples = 0;

	for (const struct row_part *part = all->parts; part; part = part->next)
		if (part->op == OP_NONE &&
		    source_is_measured(event_or_default(profile, part->series)->source))
			samples += part->values.samples;
	if (samples)
		fprintf(stream, "\nOther operations, which touch no memory: %s samples\n",
			COUNT_TEXT(samples));
}

/* The event that counts the accesses of which the named one counts the misses, or NULL. */
static const struct profile_event *accesses_of(const struct profile *profile, const char *misses)
{
	g_autoptr(GString) name = g_string_new(misses);

	if (!g_string_replace(name, "cache-misses", "cache-references", 1) &&
	    !g_string_replace(name, "-misses", "s", 1) &&
	    !g_string_replace(name, "_cache_refill", "_cache", 1) &&
	    !g_string_replace(name, "_cache_miss", "_cache", 1))
		return NULL;
	for (guint i = 0; i < profile->events->len; i++)
		if (g_strcmp0(profile_event(profile, i)->name, name->str) == 0)
			return profile_event(profile, i);
	return NULL;
}

static void print_counts(const struct profile *profile, FILE *stream)
{
	g_autoptr(text_table) table = text_table_create();
	bool any = false;

	text_table_column(table, "Counter", COLUMN_NAME);
	text_table_column(table, "Count", COLUMN_NUMBER);
	text_table_column(table, "Miss rate", COLUMN_NUMBER);
	text_table_column(table, "Of", COLUMN_NAME);
	for (guint i = 0; i < profile->events->len; i++) {
		const struct profile_event *event = profile_event(profile, i);

		if (!event->count || (event->source != SOURCE_COUNTERS && !event->counted_only))
			continue;

		const struct profile_event *accesses = accesses_of(profile, event->name);

		text_table_add(table, event->name);
		text_table_count(table, event->count);
		text_table_share(table, event->count, accesses ? accesses->count : 0);
		text_table_add(table, accesses && accesses->count ? accesses->name : "");
		any = true;
	}
	fputs(any ? "\n" : "", stream);
	text_table_print(table, stream);
}

static bool has_objects(const struct profile *profile, const struct section *section)
{
	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample_key *key = &profile_sample(profile, i)->key;

		if (key->object && section_holds(key, section))
			return true;
	}
	return false;
}

static void print_rows(const GArray *sections, const struct by_keys *by, bool is_default,
		       FILE *stream)
{
	for (guint i = 0; i < sections->len; i++) {
		const struct section *section = &g_array_index(sections, struct section, i);
		const char *separator = ", by ";

		if (!section->totals.all.values.samples ||
		    (is_default && by_keys_has(by, BY_DATA) &&
		     !has_objects(section->profile, section)))
			continue;
		print_title(section, stream);
		for (unsigned int key = 0; key < by->count; key++) {
			if (by->keys[key] == BY_LEVEL)
				continue;
			fprintf(stream, "%s%s", separator, by_key_names[by->keys[key]]);
			separator = " and ";
		}
		fputs(":\n", stream);
		row_table_write(section, by, is_default, stream);
	}
}

void memory_table_write(const struct profile *profile, const struct view *view, FILE *stream)
{
	g_autoptr(rows) totals = rows_group(profile, &(struct by_keys){}, NULL, NULL);
	g_autoptr(GArray) sections = g_array_new(false, false, sizeof(struct section));

	print_counts(profile, stream);
	if (!totals->list->len)
		return;

	const struct row *all = g_ptr_array_index(totals->list, 0);

	for (guint series = 0; series < MAX(profile->events->len, 1); series++)
		add_sections(
			sections,
			(struct section){ profile, series,
					  .source = event_or_default(profile, series)->source },
			all);
	for (guint i = 0; i < sections->len; i++)
		print_totals(&g_array_index(sections, struct section, i), stream);
	print_other_ops(profile, all, stream);
	if (!view->by.count) {
		print_rows(sections,
			   &(struct by_keys){ { BY_FUNCTION }, 1, .inlines = view->by.inlines },
			   true, stream);
		print_rows(sections,
			   &(struct by_keys){ { BY_FUNCTION, BY_DATA },
					      2,
					      .data_by_type = true,
					      .inlines = view->by.inlines },
			   true, stream);
	} else if (view->by.count > 1 || view->by.keys[0] != BY_LEVEL) {
		print_rows(sections, &view->by, false, stream);
	}
	if (view->by.count && !by_keys_has(&view->by, BY_DATA) && !by_keys_has(&view->by, BY_PAGE))
		return;
	for (guint i = 0; i < sections->len; i++)
		if (g_array_index(sections, struct section, i).source == SOURCE_TIMER)
			translation_table_write(&g_array_index(sections, struct section, i),
						stream);
}
