/* How the figures and rows of a comparison are shown to people. */
#pragma once

#include "base/text.h"
#include "compare/comparison.h"

extern const char *const verdict_names[];

/* Each lives until the end of the caller's statement. */
/* With its unit, and digits enough for a growth to follow from two: "254.3 ms", "20.00%". */
#define FIGURE_TEXT(comparison, part, figure) (diff_figure(comparison, part, figure, false).text)
/* The same for what moved between two figures, with its sign. */
#define MOVED_TEXT(comparison, part, figures)                                                      \
	(diff_figure(comparison, part, (figures)[AFTER] - (figures)[BEFORE], true).text)
/* "+21.3%", "new" or "gone". */
#define GROWTH_TEXT(figures) (diff_growth(figures).text)
/* "+18% to +25%". */
#define INTERVAL_TEXT(change) (diff_interval(change).text)

struct number_text diff_figure(const struct comparison *comparison,
			       const struct comparison_part *part, double figure, bool with_sign);
struct number_text diff_growth(const double figures[2]);
struct number_text diff_interval(const struct change *change);

static inline bool diff_is_new_or_gone(const struct change *change)
{
	return !(change->figures[BEFORE] > 0 && change->figures[AFTER] > 0);
}

/* "DRAM", "DRAM stores" or "no access"; "" if the group has no levels. */
#define LEVEL_TEXT(group, change) (diff_level(group, change).text)
struct number_text diff_level(const struct change_group *group, const struct change *change);

/* A new text for the end of a row: "with its callees", "under parse" or "". */
char *diff_row_remark(const struct change *change);
/* How many of the group's first rows people see; the rest are folded away. */
guint diff_rows_shown(const struct comparison *comparison, const struct change_group *group);
/* A new text about the rows from `first` on: "12 more within noise: 3.1 ms before, 4.3 ms after".
 */
char *diff_describe_rest(const struct comparison *comparison, const struct comparison_part *part,
			 const struct change_group *group, guint first);
