#include "base/nearest.h"

#include <stdbool.h>

#define MOST_HINTS 3
#define MOST_LETTERS 128
/* Costs are in quarters of an edit. */
#define EDIT 4

struct candidate {
	const char *name;
	unsigned int cost;
};

char *name_fold(const char *name)
{
	return g_strdelimit(g_ascii_strdown(name, -1), ".:-", '_');
}

/*
 * Edit distance, in which a swap is one edit. Letters that were left out are cheap, as people
 * shorten long names more often than they add to them. It gives up once past `most`.
 */
static unsigned int edit_cost(const char *typed, const char *name, unsigned int most)
{
	size_t rows = MIN(strlen(typed), MOST_LETTERS), columns = MIN(strlen(name), MOST_LETTERS);
	unsigned short cost[MOST_LETTERS + 1][MOST_LETTERS + 1];

	if ((rows > columns ? (rows - columns) * EDIT : columns - rows) > most)
		return most + 1;
	for (size_t j = 0; j <= columns; j++)
		cost[0][j] = j;
	for (size_t i = 1; i <= rows; i++) {
		unsigned int least = cost[i][0] = i * EDIT;
		for (size_t j = 1; j <= columns; j++) {
			int best = cost[i - 1][j - 1] + (typed[i - 1] == name[j - 1] ? 0 : EDIT);

			best = MIN(best, MIN(cost[i - 1][j] + EDIT, cost[i][j - 1] + 1));
			if (i > 1 && j > 1 && typed[i - 1] == name[j - 2] &&
			    typed[i - 2] == name[j - 1])
				best = MIN(best, cost[i - 2][j - 2] + EDIT);
			cost[i][j] = best;
			least = MIN(least, cost[i][j]);
		}
		if (least > most)
			return least;
	}
	return cost[rows][columns];
}

static int compare_candidates(const void *one, const void *other)
{
	return (int)((const struct candidate *)one)->cost -
	       (int)((const struct candidate *)other)->cost;
}

char *nearest_hint(const char *wrong, const GPtrArray *names)
{
	g_autoptr(GArray) near = g_array_new(false, false, sizeof(struct candidate));
	g_autofree char *typed = name_fold(wrong);
	size_t most_cost = MIN(strlen(typed), MOST_LETTERS) * 3 / 2 + 1;

	for (guint i = 0; i < names->len; i++) {
		g_autofree char *name = name_fold(names->pdata[i]);
		struct candidate candidate = { names->pdata[i], edit_cost(typed, name, most_cost) };

		if (candidate.cost > most_cost)
			continue;
		g_array_append_val(near, candidate);
		most_cost = MIN(most_cost, candidate.cost + EDIT);
	}
	if (near->len == 0)
		return g_strdup("'hotmap list' has the names");
	g_array_sort(near, compare_candidates);

	const struct candidate *best = &g_array_index(near, struct candidate, 0);
	GString *hint = g_string_new("did you mean ");

	for (guint i = 0; i < MIN(near->len, MOST_HINTS) && best[i].cost <= best->cost + EDIT; i++)
		g_string_append_printf(hint, "%s'%s'", i ? " or " : "", best[i].name);
	return g_string_free(g_string_append_c(hint, '?'), false);
}
