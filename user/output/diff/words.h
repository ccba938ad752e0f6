/* The sentences of a comparison, which every output and the exit message share. Each is new. */
#pragma once

#include "compare/gate.h"

/* "5 runs · cpu-clock, 999 Hz · command ./a and its descendants · …" */
char *diff_describe_side(const struct comparison *comparison, enum side side);
/* Which base was used and why, and then what the runs cannot show: an array of sentences. */
GPtrArray *diff_notes(const struct comparison *comparison);
/* The answer: the whole first, then what explains it. */
char *diff_headline(const struct comparison *comparison);
/* With no full stop, as it is also the exit message. */
char *diff_describe_gate(const struct comparison *comparison, const struct gate *gate);

/* What a part's figures are of: "CPU time", "Load latency in cycles", "page-faults". */
const char *diff_measure_name(const struct comparison *comparison,
			      const struct comparison_part *part);
/* "CPU time by level". */
char *diff_group_title(const struct comparison *comparison, const struct comparison_part *part,
		       const struct change_group *group);
/* "parse grew by 21.3%" or "DRAM in parse is new". */
char *diff_describe_row(const struct change *change);
