/* What a memory profile says is wrong with a program, in plain words and in no format. */
#pragma once

#include "profile/profile.h"

#define MAX_FINDINGS 3

enum finding_kind {
	FINDING_FALSE_SHARING,
	FINDING_TRUE_SHARING,
	FINDING_CONTENTION, /* of a kind that the samples do not tell */
	FINDING_POINTER_CHAIN,
	FINDING_SCATTERED_POINTERS,
	FINDING_RANDOM_ACCESS,
	FINDING_PARTLY_USED_LINES,
	FINDING_LARGE_STRIDE,
	FINDING_SMALL_PAGES,
	FINDING_KINDS,
};

/* "false-sharing" and so on. Scripts read them, so they never change. */
extern const char *const finding_kind_names[FINDING_KINDS];

/* Its texts are printable. */
struct finding {
	enum finding_kind kind;
	double share; /* of the findings' measure, from 0 to 1 */
	uint64_t samples;
	char *title;	/* no sentence: it has no full stop */
	char *evidence; /* these two are sentences */
	char *remedy;
};

struct findings {
	GArray *list;	     /* struct finding, the costliest first */
	char *summary;	     /* sentences that stand in for an empty list; otherwise NULL */
	const char *measure; /* "time", "latency" or "accesses" */
	bool is_estimate;
};

/* NULL for a profile that cannot have any: one with no levels by its source, or cut to some. */
struct findings *findings_create(const struct profile *profile);
void findings_destroy(struct findings *findings);
DEFINE_AUTOPTR(findings, findings_destroy)
