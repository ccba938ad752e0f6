/* The outputs of `hotmap diff`. */
#pragma once

#include "analysis/comparison.h"
#include "output/output.h"

struct diff {
	const struct profile *profiles[2]; /* by side */
	GPtrArray *groups;		   /* from comparison_make */
};

/* Up to a NULL; the first is the default. */
extern const char *const diff_formats[];
/* Its context is a struct diff. */
records_writer diff_write;

/* A new phrase, such as "parse grew by 21.3%" or "DRAM in parse is new". */
char *diff_describe(const struct change *change);
