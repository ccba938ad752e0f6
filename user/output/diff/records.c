/* A comparison as CSV and JSON. docs/diff.md has the columns. */
#include "output/common/records.h"

#include <math.h>

#include "analysis/level_totals.h"
#include "output/diff/diff.h"
#include "output/diff/figures.h"
#include "output/diff/words.h"

static const char *const gate_names[] = {
	[GATE_PASS] = "pass",
	[GATE_UNSURE] = "unsure",
	[GATE_FIXED_TIME] = "unsure",
	[GATE_FAIL] = "fail",
};

/* Empty, or null, if it is not finite. */
static void write_real(struct records *records, const char *name, double value)
{
	records_ratio(records, name, value, isfinite(value));
}

/* What rounding leaves of no change would read as a sign. */
static double growth_of(const struct change *change)
{
	return fabs(change->growth) < 1e-6 ? 0 : change->growth;
}

static const char *unit_of(const struct comparison *comparison, const struct comparison_part *part)
{
	static const char *const units[][2] = {
		[MEASURE_TIME] = { "ns", "ns/s" },
		[MEASURE_LATENCY] = { "cycles", "cycles/s" },
		[MEASURE_COUNT] = { "count", "count/s" },
	};

	return comparison->base == BASE_SHARE ? "share"
					      : units[part->measure][comparison->base == BASE_RATE];
}

static void write_figures(struct records *records, const struct comparison *comparison,
			  const struct comparison_part *part, const struct change *change)
{
	write_real(records, "before_value", change->figures[BEFORE]);
	write_real(records, "after_value", change->figures[AFTER]);
	records_text(records, "unit", unit_of(comparison, part));
	write_real(records, "growth_low", change->low);
	write_real(records, "growth_high", change->high);
}

/* Every record has the columns of `by`; those of the level totals leave them empty. */
static void write_row(struct records *records, const struct comparison *comparison,
		      const struct comparison_part *part, const struct by_keys *by,
		      const struct change *change)
{
	for (unsigned int i = 0; i < by->count; i++)
		records_text(records, by_key_names[by->keys[i]],
			     change->cells && *change->cells ? change->cells[i] : NULL);
	if (comparison->runs->profiles[AFTER]->kind == PROFILE_MEMORY) {
		records_text(records, "op", op_names[change->op]);
		records_text(records, "level", level_names[change->level]);
	}
	records_text(records, "verdict", verdict_names[change->verdict]);
	write_real(records, "growth", growth_of(change));
	records_count(records, "before_samples", change->samples[BEFORE]);
	records_count(records, "after_samples", change->samples[AFTER]);
	write_real(records, "before_share", change->shares[BEFORE]);
	write_real(records, "after_share", change->shares[AFTER]);
	records_text(records, "counts", change->with_callees ? "total" : "self");
	write_figures(records, comparison, part, change);
	records_text(records, "under", change->within ? change->within->cells[0] : NULL);
	records_end(records);
}

static void write_rows(struct records records, const struct comparison *comparison)
{
	const struct comparison_part *main = comparison_main(comparison);
	const struct change_group *finest = main->groups->pdata[main->groups->len - 1];

	if (records.form == RECORDS_CSV_HEADER)
		write_row(&records, comparison, main, &finest->by, &(struct change){});
	for (guint i = 0; i < comparison->parts->len; i++) {
		const struct comparison_part *part = comparison->parts->pdata[i];

		for (guint at = 0; at < part->groups->len; at++) {
			const struct change_group *group = part->groups->pdata[at];

			for (guint row = 0; !group->is_extra && row < group->changes->len; row++)
				write_row(&records, comparison, part, &finest->by,
					  group->changes->pdata[row]);
		}
	}
}

void diff_csv_write(const struct diff *diff, FILE *stream)
{
	write_rows((struct records){ stream, RECORDS_CSV_HEADER }, diff->comparison);
}

static void begin_summary(struct records *records, const struct comparison_part *part,
			  const struct change *change)
{
	records_text(records, "op", part->op == ANY_ACCESS ? NULL : op_names[part->op]);
	records_text(records, "verdict", verdict_names[change->verdict]);
	write_real(records, "growth", growth_of(change));
}

/* By share there is no total to compare. */
static void write_totals(const struct comparison *comparison, FILE *stream)
{
	struct records records = { stream, RECORDS_JSON };

	for (guint i = 0; comparison->base != BASE_SHARE && i < comparison->parts->len; i++) {
		const struct comparison_part *part = comparison->parts->pdata[i];

		records_text(&records, "name", diff_measure_name(comparison, part));
		begin_summary(&records, part, &part->whole);
		write_figures(&records, comparison, part, &part->whole);
		write_real(&records, "before_spread",
			   comparison->runs->lists[BEFORE]->len > 1 ? part->spreads[BEFORE] : NAN);
		write_real(&records, "after_spread",
			   comparison->runs->lists[AFTER]->len > 1 ? part->spreads[AFTER] : NAN);
		records_end(&records);
	}
}

static void write_extra_rows(const struct comparison *comparison, FILE *stream)
{
	struct records records = { stream, RECORDS_JSON };

	for (guint i = 0; i < comparison->parts->len; i++) {
		const struct comparison_part *part = comparison->parts->pdata[i];

		for (guint at = 0; at < part->groups->len; at++) {
			const struct change_group *group = part->groups->pdata[at];

			for (guint row = 0; group->is_extra && row < group->changes->len; row++) {
				const struct change *change = group->changes->pdata[row];

				records_text(&records, by_key_names[group->by.keys[0]],
					     change->cells[0]);
				begin_summary(&records, part, change);
				write_figures(&records, comparison, part, change);
				records_end(&records);
			}
		}
	}
}

static void write_gate(const struct diff *diff, FILE *stream)
{
	struct records records = { stream, RECORDS_JSON_LINE };

	if (!diff->gate) {
		fputs("null", stream);
		return;
	}

	g_autofree char *message = diff_describe_gate(diff->comparison, diff->gate);

	write_real(&records, "limit", diff->gate->limit);
	records_text(&records, "result", gate_names[diff->gate->result]);
	records_text(&records, "message", message);
	records_end(&records);
}

void diff_json_write(const struct diff *diff, FILE *stream)
{
	const struct comparison *comparison = diff->comparison;
	g_autofree char *headline = diff_headline(comparison);
	g_autoptr(GPtrArray) notes = diff_notes(comparison);
	json_object *texts = json_object_new_array();

	for (guint i = 0; i < notes->len; i++)
		json_object_array_add(texts, json_text(notes->pdata[i]));
	fprintf(stream, "{\"changed\":%s,\"base\":\"%s\",\"before_runs\":%u,\"after_runs\":%u,",
		comparison_found_change(comparison) ? "true" : "false",
		base_names[comparison->base], comparison->runs->lists[BEFORE]->len,
		comparison->runs->lists[AFTER]->len);
	fputs("\n\"headline\":", stream);
	json_print(json_text(headline), stream);
	fputs(",\n\"notes\":", stream);
	json_print(texts, stream);
	fputs(",\n\"gate\":", stream);
	write_gate(diff, stream);
	fputs(",\n\"totals\":[", stream);
	write_totals(comparison, stream);
	fputs("],\n\"data_rows\":[", stream);
	write_extra_rows(comparison, stream);
	fputs("],\n\"rows\":[", stream);
	write_rows((struct records){ stream, RECORDS_JSON }, comparison);
	fputs("]}\n", stream);
}
