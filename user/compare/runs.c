#include "compare/runs.h"

#include "analysis/rows.h"
#include "analysis/summary.h"
#include "base/notice.h"
#include "base/quantity.h"
#include "profile/merge.h"

/* A run that -d or -i ended lasts a round time, to within this. */
#define ROUND_TIME_NS (500 * NS_PER_MS)
#define ROUND_TIME_SLACK_NS (10 * NS_PER_MS)

const char *const base_names[BASE_COUNT] = {
	[BASE_TIME] = "time",
	[BASE_RATE] = "rate",
	[BASE_SHARE] = "share",
};

struct runs *runs_create(void)
{
	struct runs *runs = g_new0(struct runs, 1);

	for (enum side side = BEFORE; side <= AFTER; side++)
		runs->lists[side] = g_array_new(false, false, sizeof(struct run));
	return runs;
}

void runs_destroy(struct runs *runs)
{
	for (enum side side = BEFORE; side <= AFTER; side++) {
		profile_destroy(runs->profiles[side]);
		g_array_unref(runs->lists[side]);
	}
	g_free(runs);
}

static uint8_t series_of(const struct profile *profile)
{
	return event_series(profile, profile_sample(profile, 0)->key.event);
}

const struct profile_event *runs_event(const struct runs *runs, enum side side)
{
	return event_or_default(runs->profiles[side], series_of(runs->profiles[side]));
}

static bool check_alone(const struct profile *profile, const char *name, GError **error)
{
	uint8_t series, other;

	if (!profile->samples->len)
		return error_failed(error, "%s has no samples%s, so there is nothing to compare",
				    name,
				    tally_get(profile->accounting.lost, LOST_FILTERED)
					    ? " that pass the filters"
					    : "");
	return !series_find_two(profile, &series, &other) ||
	       error_usage(
		       error,
		       "%s has samples of several events, such as %s and %s; choose one with -e",
		       name, profile_event(profile, series)->name,
		       profile_event(profile, other)->name);
}

static bool check_beside(const struct profile *profile, const char *name,
			 const struct profile *earlier, bool same_side, GError **error)
{
	if (!earlier)
		return true;
	if (earlier->kind != profile->kind)
		return error_failed(error,
				    "one profile is of stacks and the other of memory accesses; "
				    "make both with the same command");

	g_autofree char *own = series_name(profile, series_of(profile));
	g_autofree char *theirs = series_name(earlier, series_of(earlier));

	if (strcmp(own, theirs) == 0)
		return true;
	if (same_side)
		return error_failed(error,
				    "%s sampled %s, and an earlier run of its side %s; record all "
				    "runs with the same options",
				    name, own, theirs);
	if (profile->events->len && earlier->events->len)
		notice_once("one side sampled %s and the other %s, which may be why they differ",
			    theirs, own);
	return true;
}

/* Runs that were merged into one file leave gaps between their windows, or several scopes. */
static bool is_whole_run(const struct profile *profile)
{
	for (guint i = 0; i < profile->notes->len; i++)
		if (strcmp(profile->notes->pdata[i], SUMMARY_NOTE_CUT_SHORT) == 0)
			return false;
	return profile->scope && g_str_has_prefix(profile->scope, "command ") &&
	       !strstr(profile->scope, "; command ") &&
	       summary_span(profile).duration_ns - summary_duration_ns(profile) < NS_PER_MS;
}

static bool forget_id_and_time(struct sample_key *key, void *profile)
{
	key->task = profile_task(profile, &(struct task){ 0, 0, key->task->comm, key->task->process,
							  key->task->cgroup });
	key->window = 0;
	return true;
}

/* Ids differ from run to run, so tasks are compared by name. */
static void make_one_window(struct profile *profile, const struct run *run)
{
	bool needs_keys = false;

	for (guint i = 0; i < profile->samples->len && !needs_keys; i++) {
		const struct sample_key *key = &profile_sample(profile, i)->key;

		needs_keys = key->window || key->task->pid || key->task->tid;
	}
	if (needs_keys)
		profile_rekey(profile, forget_id_and_time, profile);
	g_array_set_size(profile->windows, 0);
	profile_add_window(profile, (struct window){ run->start_ns, run->duration_ns });
}

bool runs_add(struct runs *runs, enum side side, struct profile *taken, const char *name,
	      bool is_stretch, GError **error)
{
	g_autoptr(profile) profile = taken;
	struct run run = { summary_span(profile).start_ns, summary_duration_ns(profile),
			   !is_stretch && (runs->are_commands || is_whole_run(profile)) };

	if (runs->lists[side]->len == RUNS_MOST)
		return error_usage(error, "a side can have at most %d runs; name fewer", RUNS_MOST);
	if (!check_alone(profile, name, error) ||
	    !check_beside(profile, name, runs->profiles[side], true, error) ||
	    !check_beside(profile, name, runs->profiles[!side], false, error))
		return false;
	make_one_window(profile, &run);
	if (!runs->profiles[side])
		runs->profiles[side] = g_steal_pointer(&profile);
	else if (!profile_merge(runs->profiles[side], profile, NULL, error))
		return false;
	g_array_append_val(runs->lists[side], run);
	return true;
}

/* The thread name with the most samples. `counts` gets the samples of each name. */
static const char *busiest_name(const struct profile *profile, GHashTable *counts)
{
	const char *busiest = NULL;
	size_t most = 0;

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);
		const char *name = sample->key.task->comm;
		size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, name)) +
			       sample->values.samples;

		g_hash_table_insert(counts, (void *)name, GSIZE_TO_POINTER(count));
		if (count >= most) {
			most = count;
			busiest = name;
		}
	}
	return busiest;
}

struct renaming {
	struct profile *profile;
	const char *from;
	const char *to;
};

static bool rename_thread(struct sample_key *key, void *context)
{
	const struct renaming *renaming = context;
	struct task task = *key->task;

	if (task.comm == renaming->from) {
		task.comm = renaming->to;
		key->task = profile_task(renaming->profile, &task);
	}
	return true;
}

void runs_join_programs(struct runs *runs)
{
	g_autoptr(GHashTable) before = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GHashTable) after = g_hash_table_new(g_str_hash, g_str_equal);
	const char *names[] = { busiest_name(runs->profiles[BEFORE], before),
				busiest_name(runs->profiles[AFTER], after) };
	g_autofree char *both = g_strconcat(names[BEFORE], " → ", names[AFTER], NULL);

	if (g_hash_table_contains(after, names[BEFORE]) ||
	    g_hash_table_contains(before, names[AFTER]))
		return;
	for (enum side side = BEFORE; side <= AFTER; side++)
		profile_rekey(runs->profiles[side], rename_thread,
			      &(struct renaming){ runs->profiles[side], names[side], both });
}

bool runs_alternate(const struct runs *runs)
{
	int64_t first[2] = { INT64_MAX, INT64_MAX }, last[2] = {};

	for (enum side side = BEFORE; side <= AFTER; side++) {
		for (guint i = 0; i < runs->lists[side]->len; i++) {
			first[side] = MIN(first[side], runs_at(runs, side, i)->start_ns);
			last[side] = MAX(last[side], runs_at(runs, side, i)->start_ns);
		}
	}
	return first[BEFORE] && first[AFTER] && first[BEFORE] < last[AFTER] &&
	       first[AFTER] < last[BEFORE];
}

/* Older profiles do not note that -d or -i ended them, but then all last the same round time. */
static bool were_ended_by_a_clock(const struct runs *runs)
{
	int64_t round_ns = (runs_at(runs, BEFORE, 0)->duration_ns + ROUND_TIME_NS / 2) /
			   ROUND_TIME_NS * ROUND_TIME_NS;

	for (enum side side = BEFORE; side <= AFTER; side++)
		for (guint i = 0; i < runs->lists[side]->len; i++)
			if (ABS(runs_at(runs, side, i)->duration_ns - round_ns) >
			    ROUND_TIME_SLACK_NS)
				return false;
	return round_ns;
}

/* "cycles:u" counts the same thing as "cycles", and both clocks count time. */
static bool have_one_unit(const struct runs *runs)
{
	const struct profile_event *before = runs_event(runs, BEFORE),
				   *after = runs_event(runs, AFTER);
	size_t length = strcspn(before->name, ":");

	if (g_strcmp0(before->unit, after->unit) != 0)
		return false;
	return g_strcmp0(before->unit, "nanoseconds") == 0 ||
	       (length == strcspn(after->name, ":") && !strncmp(before->name, after->name, length));
}

enum base runs_default_base(const struct runs *runs, const char **reason)
{
	bool all_whole = true;

	for (enum side side = BEFORE; side <= AFTER; side++)
		for (guint i = 0; i < runs->lists[side]->len; i++)
			all_whole &= runs_at(runs, side, i)->is_whole;
	if (!all_whole) {
		*reason = "the sides are not known to be whole runs of a command";
	} else if (!runs->are_commands && were_ended_by_a_clock(runs)) {
		*reason = "all runs last the same round time, as if -d or -i had ended them";
	} else if (!have_one_unit(runs)) {
		*reason = "the sides sampled different events";
	} else {
		*reason = "both sides are whole runs of a command";
		return BASE_TIME;
	}
	return BASE_SHARE;
}

bool runs_allow_base(const struct runs *runs, enum base base, GError **error)
{
	if (base != BASE_SHARE && !have_one_unit(runs))
		return error_usage(error,
				   "--compare %s: one side counts %s and the other %s; record both "
				   "with one event, or give --compare share",
				   base_names[base], runs_event(runs, BEFORE)->name,
				   runs_event(runs, AFTER)->name);
	for (enum side side = BEFORE; base == BASE_RATE && side <= AFTER; side++)
		for (guint i = 0; i < runs->lists[side]->len; i++)
			if (runs_at(runs, side, i)->duration_ns <= 0)
				return error_usage(
					error, "--compare rate: a profile does not say how long "
					       "it ran, as folded text never does; save runs "
					       "with -o NAME.pb.gz");
	return true;
}
