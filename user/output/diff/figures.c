#include "output/diff/figures.h"

#include <math.h>

#include "base/quantity.h"
#include "output/text/table.h"

/* Rows within noise are shown as suspects if this much of the whole moved in them. */
#define SUSPECT_IMPACT 0.005
#define MOST_SUSPECTS 5
#define MOST_DECIMALS 4
/* A growth beyond this is no figure that anyone reads. */
#define MOST_GROWTH 10

const char *const verdict_names[] = {
	[VERDICT_NOISE] = "noise",
	[VERDICT_GREW] = "grew",
	[VERDICT_SHRANK] = "shrank",
};

/* Turns the figure into the unit that it returns. */
static const char *choose_unit(const struct comparison *comparison,
			       const struct comparison_part *part, double *figure)
{
	bool is_rate = comparison->base == BASE_RATE;
	double largest = fmax(part->whole.figures[BEFORE], part->whole.figures[AFTER]);

	if (comparison->base == BASE_SHARE) {
		*figure *= 100;
		return "%";
	}
	if (part->measure == MEASURE_TIME) {
		bool in_seconds = largest >= 10.0 * NS_PER_SECOND;

		*figure /= in_seconds ? NS_PER_SECOND : NS_PER_MS;
		return in_seconds ? is_rate ? " s/s" : " s" : is_rate ? " ms/s" : " ms";
	}
	if (largest < 1e8)
		return is_rate ? "/s" : "";
	*figure /= 1e6;
	return is_rate ? " M/s" : " M";
}

struct number_text diff_figure(const struct comparison *comparison,
			       const struct comparison_part *part, double figure, bool with_sign)
{
	const char *unit = choose_unit(comparison, part, &figure);
	double size = fabs(figure) < 1e-9 ? 0 : fabs(figure);
	const char *sign = !with_sign || size == 0 ? "" : figure < 0 ? "-" : "+";
	bool is_count = !*unit && size == round(size);
	struct number_text result;

	if (size >= 1e15)
		g_snprintf(result.text, sizeof(result.text), "%s%.3e%s", sign, size, unit);
	else if (size >= 1000 || size == 0 || is_count)
		g_snprintf(result.text, sizeof(result.text), "%s%s%s", sign,
			   COUNT_TEXT(llround(size)), unit);
	else
		g_snprintf(result.text, sizeof(result.text), "%s%.*f%s", sign,
			   MIN(3 - with_sign - (int)floor(log10(size)), MOST_DECIMALS), size, unit);
	return result;
}

struct number_text diff_growth(const double figures[2])
{
	double percent = 100 * (figures[AFTER] / figures[BEFORE] - 1);
	struct number_text result = { "0.0%" };

	if ((figures[BEFORE] > 0) != (figures[AFTER] > 0))
		g_strlcpy(result.text, figures[AFTER] > 0 ? "new" : "gone", sizeof(result.text));
	else if (fabs(percent) >= 0.05)
		g_snprintf(result.text, sizeof(result.text), "%+.1f%%", percent);
	return result;
}

static int decimals_of(double bound)
{
	return fabs(bound) < 0.1 || (bound < -0.99 && bound > -1);
}

struct number_text diff_interval(const struct change *change)
{
	int low = decimals_of(change->low), high = decimals_of(change->high);
	struct number_text result = { "" };

	if (change->verdict && diff_is_new_or_gone(change))
		g_strlcpy(result.text, "-", sizeof(result.text));
	else if (change->high < MOST_GROWTH)
		g_snprintf(result.text, sizeof(result.text), "%+.*f%% to %+.*f%%", low,
			   100 * change->low, high, 100 * change->high);
	else if (change->low < -0.5)
		g_strlcpy(result.text, "too few samples", sizeof(result.text));
	else
		g_snprintf(result.text, sizeof(result.text), "%+.*f%% or more", low,
			   100 * fmin(change->low, MOST_GROWTH));
	return result;
}

struct number_text diff_level(const struct change_group *group, const struct change *change)
{
	struct number_text result = { "" };

	if (change->op == OP_NONE)
		g_strlcpy(result.text, "no access", sizeof(result.text));
	else if (group->has_levels)
		g_snprintf(result.text, sizeof(result.text), "%s%s", level_names[change->level],
			   change->op == OP_STORE		     ? " stores"
			   : change->op == OP_LOAD && !change->level ? " loads"
								     : "");
	return result;
}

char *diff_row_remark(const struct change *change)
{
	if (change->within)
		return g_strconcat("under ", change->within->cells[0], NULL);
	return g_strdup(change->with_callees ? "with its callees" : "");
}

guint diff_rows_shown(const struct comparison *comparison, const struct change_group *group)
{
	guint real = change_group_count_real(group), shown = real;
	bool is_memory = comparison->runs->profiles[AFTER]->kind == PROFILE_MEMORY;

	if (!group->by.count)
		return group->changes->len;
	while (!(is_memory && (real || group->is_extra)) && shown < group->changes->len &&
	       shown < real + MOST_SUSPECTS &&
	       fabs(((struct change *)group->changes->pdata[shown])->impact) >= SUSPECT_IMPACT)
		shown++;
	return MIN(shown, TABLE_MOST_ROWS);
}

char *diff_describe_rest(const struct comparison *comparison, const struct comparison_part *part,
			 const struct change_group *group, guint first)
{
	guint count = group->changes->len - first;
	double figures[2] = {};

	for (guint i = first; i < group->changes->len; i++)
		for (enum side side = BEFORE; side <= AFTER; side++)
			figures[side] += ((struct change *)group->changes->pdata[i])->figures[side];
	return g_strdup_printf("%s %s%s: %s before, %s after", COUNT_TEXT(count),
			       first	    ? "more"
			       : count == 1 ? "row"
					    : "rows",
			       first < change_group_count_real(group) ? "" : " within noise",
			       FIGURE_TEXT(comparison, part, figures[BEFORE]),
			       FIGURE_TEXT(comparison, part, figures[AFTER]));
}
