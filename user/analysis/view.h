#pragma once

#include "profile/names.h"
#include "profile/profile.h"

/* How a profile is to be shown. A zeroed one is the default. */
struct view {
	struct by_keys by;
	uint32_t levels; /* the mask of levels that the profile was cut down to; 0 if it was not */
	bool interval;	 /* the profile is one interval of several */
	bool continues;	 /* an earlier interval is already in the stream */
	bool weight;	 /* folded counts are summed periods */
	bool sort_by_total;
	bool callers; /* a tree starts at the sampled functions, and leads to their callers */
	bool totals;  /* one row for each value of the keys, with no split by function */
	size_t memory_bytes; /* for the profile and what is made of it; 0 for no limit */
	const char *binary;  /* --binary and --symfs, or NULL: for the profiles of optimizers */
	const char *symfs;
};
