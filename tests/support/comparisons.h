/* Comparisons for the tests. */
#pragma once

#include "output/diff/diff.h"
#include "support/profiles.h"

/* One run a side. Takes over the profiles; NULL if they cannot be compared. */
static inline struct runs *test_pair(struct profile *before, struct profile *after)
{
	g_autoptr(runs) runs = runs_create();
	bool has_before = runs_add(runs, BEFORE, before, "before", false, NULL);
	bool has_after = runs_add(runs, AFTER, after, "after", false, NULL);

	return has_before && has_after ? g_steal_pointer(&runs) : NULL;
}

/* A new text, with a gate at 10%. */
static inline char *test_render_diff(const struct comparison *comparison, const char *format)
{
	struct gate gate = gate_check(comparison, 0.1);
	char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	diff_write(format, &(struct view){}, stream, &(struct diff){ comparison, &gate }, NULL);
	fclose(stream);
	return text;
}
