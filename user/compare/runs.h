/* The runs of both sides of a comparison, and the base on which they can be compared. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

/* For one side. Each row of a comparison keeps a figure for each run. */
#define RUNS_MOST 200

enum side {
	BEFORE,
	AFTER
};

enum base {
	BASE_TIME,  /* the time or the count of a whole run */
	BASE_RATE,  /* the same for each second */
	BASE_SHARE, /* against what stayed the same */
	BASE_COUNT,
};

extern const char *const base_names[BASE_COUNT];

struct run {
	int64_t start_ns;    /* 0 if not known */
	int64_t duration_ns; /* 0 if not known */
	bool is_whole;	     /* as far as it shows by itself, all of one run of a command */
};

struct runs {
	/* By side. A sample's window is the index of its run, and tasks have no ids. */
	struct profile *profiles[2];
	GArray *lists[2];  /* struct run */
	bool are_commands; /* we ran them ourselves, each to its end */
};

struct runs *runs_create(void);
void runs_destroy(struct runs *runs);
DEFINE_AUTOPTR(runs, runs_destroy)

/*
 * Takes over the profile, even if it fails. `name` is for messages. `is_stretch` says that the
 * profile is known to be only a part of what was recorded.
 */
bool runs_add(struct runs *runs, enum side side, struct profile *profile, const char *name,
	      bool is_stretch, GError **error);
/* Where the busiest thread has another name on each side, gives it one name on both. */
void runs_join_programs(struct runs *runs);

/* Whether the sides took turns, so that a machine that drifts affects both alike. */
bool runs_alternate(const struct runs *runs);
/* The base that suits them. `reason` gets a clause to follow "as". */
enum base runs_default_base(const struct runs *runs, const char **reason);
bool runs_allow_base(const struct runs *runs, enum base base, GError **error);
/* The event that a side's samples are of. */
const struct profile_event *runs_event(const struct runs *runs, enum side side);

/* Whether there is more than one run a side, so that something is known of their spread. */
static inline bool runs_are_several(const struct runs *runs)
{
	return runs->lists[BEFORE]->len + runs->lists[AFTER]->len > 2;
}

static inline const struct run *runs_at(const struct runs *runs, enum side side, guint index)
{
	return &g_array_index(runs->lists[side], struct run, index);
}
