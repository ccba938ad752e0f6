#include "input/intervals.h"

#include "base/quantity.h"
#include "base/text.h"
#include "profile/merge.h"
#include "profile/state_frames.h"
#include "profile/waits.h"

#define DROPPED UINT32_MAX
/* A page has about so many pixels across. */
#define MOST_INTERVALS 1024
/* Fewer would no longer show when something happened, so stacks give way first. */
#define FEWEST_INTERVALS 64

static struct window window_at(const GArray *windows, guint index)
{
	return g_array_index(windows, struct window, index);
}

static int64_t end_of(struct window window)
{
	return window.start_ns + window.duration_ns;
}

static bool renumber(struct sample_key *key, void *numbers)
{
	key->window = ((const uint32_t *)numbers)[key->window];
	return key->window != DROPPED;
}

static bool renumber_branch(struct branch_key *key, void *numbers)
{
	key->window = ((const uint32_t *)numbers)[key->window];
	return key->window != DROPPED;
}

static void renumber_windows(struct profile *profile, uint32_t *numbers)
{
	profile_rekey(profile, renumber, numbers);
	profile_rekey_branches(profile, renumber_branch, numbers);
}

/* What was known only of the whole run does not describe a part of it. */
static void forget_run_totals(struct profile *profile)
{
	uint64_t cut = 0;

	memset(profile->histograms, 0, sizeof(profile->histograms));
	for (guint i = 0; i < profile->events->len; i++)
		g_array_index(profile->events, struct profile_event, i).count = 0;
	g_tree_remove_all(profile->accounting.time_ns);
	profile->accounting.reused_stack_ns = 0;
	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);

		cut += sample->key.truncated ? sample->values.samples : 0;
	}
	accounting_keep_stacks(&profile->accounting, profile->accounting.shown - cut, cut);
}

bool profile_keep_times(struct profile *profile, struct time_range range)
{
	GArray *windows = profile->windows;
	g_autofree uint32_t *numbers = g_new(uint32_t, windows->len);
	guint kept = 0;

	if (!windows->len)
		return time_range_holds(range, (struct window){});
	for (guint i = 0; i < windows->len; i++) {
		numbers[i] = time_range_holds(range, window_at(windows, i)) ? kept++ : DROPPED;
		if (numbers[i] != DROPPED)
			g_array_index(windows, struct window, numbers[i]) = window_at(windows, i);
	}
	if (kept && kept < windows->len) {
		g_array_set_size(windows, kept);
		renumber_windows(profile, numbers);
		forget_run_totals(profile);
	}
	return kept;
}

/* A joined interval passes for time that was watched, so it spans no long gap. */
static bool may_join(struct window first, struct window next, int64_t step_ns)
{
	return step_ns && next.start_ns >= first.start_ns &&
	       end_of(next) - first.start_ns <= step_ns &&
	       next.start_ns - end_of(first) <= step_ns / 16;
}

/* About halves their number. */
static void join_intervals(struct timed_sum *sum)
{
	GArray *windows = sum->profile->windows;
	g_autofree uint32_t *numbers = g_new0(uint32_t, windows->len);
	int64_t mean_ns = 0;
	guint last = 0;

	for (guint i = 0; i < windows->len; i++)
		mean_ns += MIN(window_at(windows, i).duration_ns, INT64_MAX / 4) / windows->len;
	sum->step_ns = MAX(2 * MIN(sum->step_ns, INT64_MAX / 4), MAX(mean_ns, NS_PER_MS) / 4 * 9);
	for (guint i = 1; i < windows->len; i++) {
		struct window *joined = &g_array_index(windows, struct window, last);
		struct window next = window_at(windows, i);

		if (may_join(*joined, next, sum->step_ns))
			joined->duration_ns = MAX(end_of(*joined), end_of(next)) - joined->start_ns;
		else
			g_array_index(windows, struct window, ++last) = next;
		numbers[i] = last;
	}
	g_array_set_size(windows, last + 1);
	renumber_windows(sum->profile, numbers);
}

struct line_dropper {
	struct profile *profile;
	GHashTable *plain; /* each location and stack to the same without lines */
	GPtrArray *pending;
};

static const struct location *plain_location(struct line_dropper *dropper,
					     const struct location *location)
{
	const struct location *known = g_hash_table_lookup(dropper->plain, location);

	if (known)
		return known;

	g_autofree struct source_line *lines =
		g_memdup2(location->lines, location->line_count * sizeof(*lines));
	struct location plain = *location;

	for (uint32_t i = 0; i < location->line_count; i++)
		lines[i].line = 0;
	plain.lines = lines;
	plain.offset = plain.address = location->line_count ? 0 : location->function_start;
	known = profile_named_location(dropper->profile, &plain);
	g_hash_table_insert(dropper->plain, (void *)location, (void *)known);
	return known;
}

static bool drop_lines_of_key(struct sample_key *key, void *context)
{
	struct line_dropper *dropper = context;
	GPtrArray *pending = dropper->pending;
	const struct stack *stack = key->stack, *plain = NULL;

	for (; stack && !(plain = g_hash_table_lookup(dropper->plain, stack));
	     stack = stack->caller)
		g_ptr_array_add(pending, (void *)stack);
	while (pending->len) {
		stack = g_ptr_array_steal_index_fast(pending, pending->len - 1);
		plain = profile_stack(dropper->profile, plain,
				      plain_location(dropper, stack->location));
		g_hash_table_insert(dropper->plain, (void *)stack, (void *)plain);
	}
	key->stack = plain;
	return true;
}

/* Stacks then differ only where their functions do, which leaves far fewer. */
static void drop_lines(struct profile *profile)
{
	g_autoptr(GHashTable) plain = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) pending = g_ptr_array_new();

	profile_rekey(profile, drop_lines_of_key,
		      &(struct line_dropper){ profile, plain, pending });
	g_ptr_array_set_size(profile->listings, 0);
}

struct stack_cutter {
	struct profile *profile;
	uint64_t most_samples; /* of a key that is cut */
	guint at_most_left;    /* how many more of exactly that many samples are */
	guint next;	       /* profile_rekey visits the samples in order */
};

/* A stack is first cut to the sampled function. What is rare even then loses that and its task. */
static bool cut_if_rare(struct sample_key *key, void *context)
{
	struct stack_cutter *cutter = context;
	struct profile *profile = cutter->profile;
	struct accounting *accounting = &profile->accounting;
	uint64_t samples = profile_sample(profile, cutter->next++)->values.samples;
	const struct stack *own = wait_stack_of(key).waiter;

	if (samples > cutter->most_samples ||
	    (samples == cutter->most_samples && !cutter->at_most_left))
		return true;
	cutter->at_most_left -= samples == cutter->most_samples;
	if (own && !key->truncated && accounting->complete >= samples) {
		accounting->complete -= samples;
		tally_add(accounting->incomplete, "no-memory", samples);
	}
	key->truncated |= own != NULL;
	if (own && own->caller) {
		key->stack = profile_stack(profile, NULL, own->location);
	} else {
		const struct task *nobody = profile_task(profile, &(struct task){});

		tally_add(accounting->degraded, "no-process", key->task == nobody ? 0 : samples);
		key->task = nobody;
		key->stack = NULL;
		key->object = NULL;
	}
	if (key->state)
		key->stack = profile_stack(profile, key->stack, state_frame(profile, key->state));
	return true;
}

static int compare_counts(const void *one, const void *other)
{
	uint64_t first = *(const uint64_t *)one, second = *(const uint64_t *)other;

	return (first > second) - (first < second);
}

/* Cuts the half of the keys that have the fewest samples. */
static void cut_rare_stacks(struct profile *profile)
{
	guint count = profile->samples->len, half = count / 2;
	g_autofree uint64_t *counts = g_new0(uint64_t, count + 1);

	for (guint i = 0; i < count; i++)
		counts[i] = profile_sample(profile, i)->values.samples;
	qsort(counts, count, sizeof(*counts), compare_counts);

	struct stack_cutter cutter = { profile, counts[half] };

	while (cutter.at_most_left < half && counts[half - 1 - cutter.at_most_left] == counts[half])
		cutter.at_most_left++;
	profile_rekey(profile, cut_if_rare, &cutter);
}

/* A profile never frees what it no longer uses, but its copy lacks that. */
static void replace_by_copy(struct profile **profile)
{
	g_autoptr(profile) old = *profile;

	*profile = profile_create(old->kind);
	profile_merge(*profile, old, NULL, NULL);
}

/* False if nothing is left to give up. */
static bool give_up_detail(struct timed_sum *sum)
{
	struct profile *profile = sum->profile;
	guint intervals = profile->windows->len, samples = profile->samples->len;

	if (intervals > 2 * FEWEST_INTERVALS)
		join_intervals(sum);
	if (profile->windows->len < intervals)
		return true;
	if (sum->keeps_stacks)
		return false;
	if (profile->branches->len) {
		profile_drop_branches(profile);
		profile_add_note(profile, NOTE_BRANCHES_LEFT_OUT);
		return true;
	}
	if (!sum->without_lines) {
		drop_lines(profile);
		return sum->without_lines = true;
	}
	if (intervals > FEWEST_INTERVALS)
		join_intervals(sum);
	if (profile->samples->len > samples / 4 * 3)
		cut_rare_stacks(profile);
	return profile->samples->len < samples;
}

/* It leaves room, so that the next part does not bring it here again. */
static void shrink(struct timed_sum *sum)
{
	for (bool gave = true;
	     gave && profile_writing_bytes(sum->profile) > sum->limit_bytes / 4 * 3;) {
		gave = give_up_detail(sum);
		replace_by_copy(&sum->profile);
	}
	sum->full_bytes = profile_writing_bytes(sum->profile) / 3 * 4;
}

bool timed_sum_add(struct timed_sum *sum, struct profile *part, const struct profile_filter *filter,
		   GError **error)
{
	if (!sum->profile)
		sum->profile = profile_create(part->kind);
	if (sum->without_lines)
		drop_lines(part);

	const GArray *windows = sum->profile->windows;
	bool joins = windows->len && may_join(window_at(windows, windows->len - 1),
					      windows_span(part->windows), sum->step_ns);

	if (!(joins ? profile_merge_into_last : profile_merge)(sum->profile, part, filter, error))
		return false;
	if (!joins && windows->len % MOST_INTERVALS == 0 && windows->len)
		join_intervals(sum);
	if (profile_writing_bytes(sum->profile) > MAX(sum->limit_bytes, sum->full_bytes))
		shrink(sum);
	return true;
}

struct profile *timed_sum_finish(struct timed_sum *sum)
{
	if (sum->step_ns)
		profile_add_note(sum->profile,
				 "Windows are joined into intervals of up to %s%s; a shorter time "
				 "has more detail.",
				 TIME_TEXT(MIN(sum->step_ns,
					       windows_span(sum->profile->windows).duration_ns)),
				 sum->without_lines ? ", and source lines are left out" : "");
	else if (sum->without_lines)
		profile_add_note(sum->profile,
				 "Source lines are left out; a shorter time has more detail.");
	return g_steal_pointer(&sum->profile);
}
