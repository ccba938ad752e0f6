#include "output/diff/words.h"

#include <math.h>

#include "analysis/level_totals.h"
#include "analysis/rows.h"
#include "analysis/summary.h"
#include "output/diff/figures.h"
#include "output/text/table.h"

/* Where this much of the whole moved with no verdict, "no change" would mislead. */
#define TELLING_IMPACT 0.05
#define ENOUGH_RUNS 5
#define WIDE_SPREAD 0.15
#define MUCH_LOST 0.01

static guint run_count(const struct comparison *comparison, enum side side)
{
	return comparison->runs->lists[side]->len;
}

const char *diff_measure_name(const struct comparison *comparison,
			      const struct comparison_part *part)
{
	const struct profile_event *event = runs_event(comparison->runs, AFTER);

	if (part->measure == MEASURE_LATENCY)
		return "Load latency in cycles";
	if (event->waits)
		return g_str_equal(event->name, "wall") ? "Threads' time" : "Off-CPU time";
	if (part->measure == MEASURE_TIME)
		return strstr(event->name, "-clock") || g_str_equal(event->name, "cpu") ? "CPU time"
											: "Time";
	if (part->op != ANY_ACCESS && event->source != SOURCE_FAULTS)
		return op_titles[part->op];
	return comparison->runs->profiles[AFTER]->events->len ? event->name : "Samples";
}

char *diff_group_title(const struct comparison *comparison, const struct comparison_part *part,
		       const struct change_group *group)
{
	GString *title = g_string_new(diff_measure_name(comparison, part));
	const char *joint = " by ";

	for (unsigned int i = 0; i < group->by.count; i++, joint = " and ")
		g_string_append_printf(title, "%s%s", joint, by_key_names[group->by.keys[i]]);
	if (group->has_levels)
		g_string_append_printf(title, "%slevel", joint);
	return g_string_free(title, false);
}

char *diff_describe_side(const struct comparison *comparison, enum side side)
{
	g_autofree char *headline = summary_headline(comparison->runs->profiles[side]);

	return run_count(comparison, side) == 1
		       ? g_steal_pointer(&headline)
		       : g_strdup_printf("%u runs together · %s", run_count(comparison, side),
					 headline);
}

static char *describe_base(const struct comparison *comparison)
{
	const struct comparison_part *part = comparison_main(comparison);
	bool has_means = runs_are_several(comparison->runs);

	if (comparison->base == BASE_SHARE)
		return g_strdup_printf(
			"Compared by share, as %s. That cannot show a program that is slower all "
			"over; --compare time or rate can. Figures are percentages of the whole "
			"before, with those after scaled so that what stayed the same keeps its "
			"share.",
			comparison->reason);
	return g_strdup_printf(
		"Compared by %s%s, as %s.%s", part->measure == MEASURE_COUNT ? "count" : "time",
		comparison->base == BASE_RATE ? " for each second" : "", comparison->reason,
		has_means ? " Figures are the mean of a side's runs." : "");
}

static void add_run_notes(const struct comparison *comparison, GPtrArray *notes)
{
	const struct comparison_part *part = comparison_main(comparison);
	guint fewest = MIN(run_count(comparison, BEFORE), run_count(comparison, AFTER));
	guint most = MAX(run_count(comparison, BEFORE), run_count(comparison, AFTER));

	if (most == 1)
		g_ptr_array_add(
			notes,
			g_strdup("One run a side cannot show how much runs differ, so the "
				 "intervals allow for a busy machine. Five a side show more: "
				 "see --before and --run-before."));
	else if (fewest < ENOUGH_RUNS)
		g_ptr_array_add(notes,
				g_strdup("So few runs say little of how much runs differ, so "
					 "the intervals are wide. Five a side show more."));
	if (fewest > 1 && !runs_alternate(comparison->runs))
		g_ptr_array_add(notes, g_strdup("The sides are not known to have run in turn, so "
						"the intervals allow for a machine that drifts."));
	if (comparison->base != BASE_SHARE &&
	    fmax(part->spreads[BEFORE], part->spreads[AFTER]) > WIDE_SPREAD)
		g_ptr_array_add(
			notes,
			g_strdup_printf("Runs of one side differ by %.0f%% from their mean: "
					"look for a cold first run or a busy machine.",
					100 * fmax(part->spreads[BEFORE], part->spreads[AFTER])));
}

GPtrArray *diff_notes(const struct comparison *comparison)
{
	GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);

	g_ptr_array_add(notes, describe_base(comparison));
	add_run_notes(comparison, notes);
	if (source_is_estimate(runs_event(comparison->runs, AFTER)->source))
		g_ptr_array_add(notes,
				g_strdup("Levels are estimates, and figures are of time, not "
					 "of accesses."));
	for (enum side side = BEFORE; comparison->base != BASE_SHARE && side <= AFTER; side++) {
		const struct accounting *accounting = &comparison->runs->profiles[side]->accounting;
		uint64_t missing = tally_sum(accounting->lost) + tally_sum(accounting->unseen) -
				   tally_get(accounting->lost, LOST_FILTERED);

		if (missing > MUCH_LOST * accounting->taken)
			g_ptr_array_add(
				notes,
				g_strdup_printf("%s samples were lost or dropped %s, so those "
						"figures are too low; lower the rate.",
						COUNT_TEXT(missing),
						side == BEFORE ? "before" : "after"));
	}
	return notes;
}

static void append_name(GString *text, const struct change *change)
{
	g_autofree char *cells = g_strjoinv(" ", change->cells);
	struct change_group group = { .has_levels = change->level || !*change->cells };

	if (change->op == OP_NONE)
		g_string_append(text, "other code");
	else
		g_string_append(text, LEVEL_TEXT(&group, change));
	if (*change->cells)
		g_string_append_printf(text, "%s%s",
				       group.has_levels || change->op == OP_NONE ? " in " : "",
				       *cells ? cells : "[unknown]");
}

static void append_growth(GString *text, const struct change *change)
{
	if (!diff_is_new_or_gone(change))
		g_string_append_printf(text, " %s by %.1f%%", verdict_names[change->verdict],
				       100 * fabs(change->growth));
	else
		g_string_append(text, change->figures[AFTER] > 0 ? " is new" : " is gone");
}

char *diff_describe_row(const struct change *change)
{
	GString *text = g_string_new(NULL);

	append_name(text, change);
	append_growth(text, change);
	return g_string_free(text, false);
}

static const struct change_group *finest_group(const struct comparison_part *part)
{
	return part->groups->pdata[part->groups->len - 1];
}

/* Names the row of the group that explains the most of a coarser change. */
static void append_cause(GString *text, const struct change_group *group,
			 const struct change *effect)
{
	const struct change *cause = NULL;

	for (guint i = 0; i < group->changes->len; i++) {
		const struct change *change = group->changes->pdata[i];

		if (change != effect && change->impact * effect->impact > 0 &&
		    (!effect->cells || change->level == effect->level) &&
		    (!cause || (!cause->verdict && fabs(change->impact) > fabs(cause->impact))))
			cause = change;
	}
	if (!cause)
		return;
	g_string_append(text, cause->impact / effect->impact >= 0.5
				      ? "; most of that is "
				      : "; that is spread out, and led by ");
	append_name(text, cause);
	if (cause->verdict) {
		g_string_append(text, ", which");
		append_growth(text, cause);
	}
}

/* The largest real change in each direction, the larger first. */
static void append_largest(GString *text, const struct change_group *group)
{
	const struct change *first = group->changes->pdata[0];
	const struct change *other = change_group_largest(
		group, first->verdict == VERDICT_GREW ? VERDICT_SHRANK : VERDICT_GREW);

	append_name(text, first);
	append_growth(text, first);
	if (other && !change_is_harmless(other)) {
		g_string_append(text, ", and ");
		append_name(text, other);
		append_growth(text, other);
	}
}

static void append_figures(GString *text, const struct comparison *comparison,
			   const struct comparison_part *part, const struct change *change)
{
	g_string_append_printf(text, "from %s to %s",
			       FIGURE_TEXT(comparison, part, change->figures[BEFORE]),
			       FIGURE_TEXT(comparison, part, change->figures[AFTER]));
}

static void append_unproven(GString *text, const struct comparison *comparison,
			    const struct comparison_part *part, const struct change *change)
{
	if (change->cells)
		append_name(text, change);
	else
		g_string_append(text, diff_measure_name(comparison, part));
	g_string_append(text, " went ");
	append_figures(text, comparison, part, change);
	g_string_append_printf(text, ", %s, which is within noise (%s)",
			       GROWTH_TEXT(change->figures), INTERVAL_TEXT(change));
}

/* False if the part has no real change. */
static bool append_changes(GString *text, const struct comparison *comparison,
			   const struct comparison_part *part)
{
	const struct change *whole = &part->whole;

	if (whole->verdict) {
		g_string_append(text, diff_measure_name(comparison, part));
		append_growth(text, whole);
		g_string_append_printf(text, " (%s), ", INTERVAL_TEXT(whole));
		append_figures(text, comparison, part, whole);
		append_cause(text, finest_group(part), whole);
		return true;
	}
	for (guint i = 0; i < part->groups->len; i++) {
		if (!change_group_count_real(part->groups->pdata[i]))
			continue;
		append_largest(text, part->groups->pdata[i]);
		if (comparison->base != BASE_SHARE) {
			g_string_append(text, ". ");
			append_unproven(text, comparison, part, whole);
		}
		return true;
	}
	return false;
}

char *diff_headline(const struct comparison *comparison)
{
	const struct comparison_part *part = comparison_main(comparison);
	const struct change_group *group = part->groups->pdata[0];
	const struct change *most =
		comparison->base == BASE_SHARE ? group->changes->pdata[0] : &part->whole;
	GString *text = g_string_new("Changed: ");
	bool is_told = false;

	for (guint i = 0; i < comparison->parts->len && !is_told; i++)
		is_told = append_changes(text, comparison, comparison->parts->pdata[i]);
	if (!is_told) {
		g_string_assign(text, fabs(most->impact) >= TELLING_IMPACT
					      ? "Cannot tell: "
					      : "No change beyond sampling noise and the spread "
						"between runs: ");
		append_unproven(text, comparison, part, most);
	}
	return g_string_free(g_string_append_c(text, '.'), false);
}

static void append_doubt(GString *text, const struct comparison *comparison,
			 const struct gate *gate)
{
	g_string_append_printf(text,
			       "no regression was found, but these runs could not have shown one "
			       "of %g%%: ",
			       100 * gate->limit);
	if (gate->change->cells)
		append_name(text, gate->change);
	else
		g_string_append(text, comparison->base == BASE_SHARE
					      ? "a function"
					      : diff_measure_name(comparison, gate->part));
	if (isfinite(gate->change->high))
		g_string_append_printf(text, " may have grown by up to %.1f%%",
				       100 * gate->change->high);
	else
		g_string_append(text, " has too few samples");
	g_string_append(text, "; take more runs, or more samples in each");
}

char *diff_describe_gate(const struct comparison *comparison, const struct gate *gate)
{
	const struct change *change = gate->change;
	GString *text = g_string_new(NULL);

	if (gate->result == GATE_PASS) {
		g_string_printf(text, "no regression over the limit of %g%%", 100 * gate->limit);
	} else if (gate->result == GATE_UNSURE) {
		append_doubt(text, comparison, gate);
	} else if (gate->result == GATE_FIXED_TIME) {
		append_name(text, change);
		append_growth(text, change);
		g_string_append(text, ", but the total stayed the same; if the program runs for a "
				      "fixed time, give --compare share");
	} else {
		if (change->cells)
			append_name(text, change);
		else
			g_string_append(text, diff_measure_name(comparison, gate->part));
		append_growth(text, change);
		g_string_append_printf(text, ", which is over the limit of %g%%",
				       100 * gate->limit);
		if (!change->cells || !*change->cells)
			append_cause(text, finest_group(gate->part), change);
	}
	return g_string_free(text, false);
}
