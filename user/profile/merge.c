#include "profile/merge.h"

#include "profile/listing.h"
#include "profile/state_frames.h"

#define MOST_SCOPE_BYTES 200
#define MANY_DETAILS "several rates"
#define MANY_SCOPES "several scopes"

enum window_use {
	WINDOWS_APART,
	WINDOWS_JOINED,
	WINDOWS_ONLY_LISTED,
	WINDOWS_INTO_LAST,
};

struct merger {
	struct profile *sum;
	const struct profile *part;
	GHashTable *copies; /* the part's locations, stacks, tasks and objects to the sum's */
	GPtrArray *pending;
	uint32_t *windows; /* the sum's index for each of the part's */
	uint8_t events[PROFILE_MAX_EVENTS];
	bool is_subset; /* totals over the whole run do not describe the samples that are kept */
	enum window_use window_use;
	size_t limit_bytes;
};

static const void *remember(struct merger *merger, const void *original, const void *copy)
{
	g_hash_table_insert(merger->copies, (void *)original, (void *)copy);
	return copy;
}

static const struct module *copy_module(struct profile *sum, const struct module *module)
{
	if (!module)
		return NULL;
	return profile_module(
		sum, &(struct module){ module->kind, module->pid, module->path, module->build_id });
}

static const struct location *copy_location(struct merger *merger, const struct location *location)
{
	const struct location *known = g_hash_table_lookup(merger->copies, location);
	struct location copy = *location;

	if (known)
		return known;
	copy.module = copy_module(merger->sum, location->module);
	return remember(merger, location, profile_named_location(merger->sum, &copy));
}

static const struct stack *copy_stack(struct merger *merger, const struct stack *stack)
{
	const struct stack *copy = NULL;

	for (; stack && !(copy = g_hash_table_lookup(merger->copies, stack)); stack = stack->caller)
		g_ptr_array_add(merger->pending, (void *)stack);
	while (merger->pending->len) {
		stack = g_ptr_array_steal_index_fast(merger->pending, merger->pending->len - 1);
		copy = remember(
			merger, stack,
			profile_stack(merger->sum, copy, copy_location(merger, stack->location)));
	}
	return copy;
}

static const struct task *copy_task(struct merger *merger, const struct task *task)
{
	const struct task *known = g_hash_table_lookup(merger->copies, task);

	return known ? known : remember(merger, task, profile_task(merger->sum, task));
}

static const struct data_object *copy_object(struct merger *merger,
					     const struct data_object *object)
{
	const struct data_object *known = g_hash_table_lookup(merger->copies, object);

	if (known || !object)
		return known;

	struct data_object copy = *object;

	copy.module = copy_module(merger->sum, object->module);
	copy.site = copy_stack(merger, object->site);
	return remember(merger, object, profile_object(merger->sum, &copy));
}

static void drop_detail(struct sample_key *key, uint64_t samples, struct accounting *accounting)
{
	if (key->stack && !key->truncated && accounting->complete >= samples) {
		accounting->complete -= samples;
		tally_add(accounting->incomplete, "no-memory", samples);
	}
	tally_add(accounting->degraded, "no-process", samples);
	*key = (struct sample_key){ .event = key->event,
				    .window = key->window,
				    .op = key->op,
				    .level = key->level,
				    .state = key->state,
				    .length_class = key->length_class,
				    .unfinished = key->unfinished,
				    .truncated = key->stack || key->truncated };
}

static void merge_samples(struct merger *merger, const struct profile_filter *filter)
{
	const struct profile *part = merger->part;
	struct profile *sum = merger->sum;
	g_autoptr(sample_sieve) sieve = sample_sieve_create(filter, part);
	uint64_t filtered = 0, cut = 0;
	struct accounting kept;

	accounting_init(&kept);
	accounting_add(&kept, &part->accounting, false);
	for (guint i = 0; i < part->samples->len; i++) {
		const struct sample *sample = profile_sample(part, i);
		struct sample_key key = sample->key;

		if (!sample_sieve_passes(sieve, &key)) {
			filtered += sample->values.samples;
			continue;
		}
		if (profile_writing_bytes(sum) < merger->limit_bytes)
			key.task = copy_task(merger, key.task);
		else
			drop_detail(&key, sample->values.samples, &kept);
		cut += key.truncated ? sample->values.samples : 0;
		key.stack = copy_stack(merger, key.stack);
		if (key.state && !key.stack)
			key.stack = profile_stack(sum, NULL, state_frame(sum, key.state));
		key.object = copy_object(merger, key.object);
		key.field = profile_string(sum, key.field);
		key.event = merger->events[key.event];
		key.window = merger->windows[key.window < part->windows->len ? key.window : 0];
		profile_add(sum, &key, &sample->values);
	}
	if (filtered)
		accounting_keep_stacks(&kept, part->accounting.shown - filtered - cut, cut);
	tally_add(kept.lost, LOST_FILTERED, filtered);
	accounting_add(&sum->accounting, &kept, false);
	accounting_deinit(&kept);
}

/* A branch has no callers, so a filter of frames judges it by its own place. */
static void merge_branches(struct merger *merger, const struct profile_filter *filter)
{
	const struct profile *part = merger->part;
	g_autoptr(sample_sieve) sieve = sample_sieve_create(filter, part);

	for (guint i = 0; i < part->branches->len; i++) {
		struct branch branch = *profile_branch(part, i);
		struct branch_key *key = &branch.key;
		struct stack place = { NULL, key->from };

		if (!sample_sieve_passes(
			    sieve, &(struct sample_key){ key->task, &place, .event = key->event }))
			continue;
		if (profile_writing_bytes(merger->sum) >= merger->limit_bytes / 4 * 3) {
			profile_add_note(merger->sum, NOTE_BRANCHES_LEFT_OUT);
			return;
		}
		key->task = copy_task(merger, key->task);
		key->start = key->start ? copy_location(merger, key->start) : NULL;
		key->from = copy_location(merger, key->from);
		key->to = copy_location(merger, key->to);
		key->event = merger->events[key->event];
		key->window = merger->windows[key->window < part->windows->len ? key->window : 0];
		profile_add_branch(merger->sum, &branch);
	}
}

/* The sum of windows at 99 Hz and at 999 Hz has "99 Hz / 999 Hz", and claims neither alone. */
static const char *merge_details(struct profile *sum, const char *known, const char *added)
{
	if (!known || !added || strcmp(known, added) == 0 || strcmp(known, MANY_DETAILS) == 0)
		return known ?: profile_string(sum, added);

	g_auto(GStrv) old_items = g_strsplit(known, " / ", -1);
	g_auto(GStrv) new_items = g_strsplit(added, " / ", -1);
	g_autoptr(GString) both = g_string_new(known);

	for (char **item = new_items; *item && both->len <= MOST_SCOPE_BYTES; item++)
		if (!g_strv_contains((const char **)old_items, *item))
			g_string_append_printf(both, " / %s", *item);
	return profile_string(sum, both->len > MOST_SCOPE_BYTES ? MANY_DETAILS : both->str);
}

static bool merge_events(struct merger *merger, GError **error)
{
	static const struct profile_event nameless = { .name = "samples", .unit = "count" };
	const struct profile *part = merger->part;
	struct profile *sum = merger->sum;
	bool names_none = !part->events->len && part->samples->len && sum->events->len;

	if (!sum->events->len && sum->samples->len && part->events->len)
		profile_add_event(sum, &nameless);
	for (guint i = 0; i < part->events->len + names_none; i++) {
		struct profile_event event = names_none ? nameless : *profile_event(part, i);
		uint64_t count = merger->is_subset ? 0 : event.count;

		event.count = 0;

		int index = profile_add_event(sum, &event);

		if (index < 0)
			return error_failed(error,
					    "together the profiles have more than %d events; "
					    "merge fewer",
					    PROFILE_MAX_EVENTS);

		struct profile_event *merged =
			&g_array_index(sum->events, struct profile_event, index);

		merged->count += count;
		merged->detail = merge_details(sum, merged->detail, event.detail);
		merger->events[i] = index;
	}
	return true;
}

bool profile_is_near_limit(const struct profile *sum, size_t limit_bytes)
{
	return sum->windows->len && profile_writing_bytes(sum) >= limit_bytes / 4 * 3;
}

static void extend_last_window(struct merger *merger)
{
	const GArray *windows = merger->sum->windows;
	struct window *last = &g_array_index(windows, struct window, windows->len - 1);
	struct window span = windows_span(merger->part->windows);

	last->duration_ns =
		MAX(last->duration_ns, span.start_ns + span.duration_ns - last->start_ns);
	for (guint i = 0; i <= merger->part->windows->len; i++)
		merger->windows[i] = windows->len - 1;
}

/* All samples go to the sum's only window, which grows to span the part's. */
static void widen_only_window(struct merger *merger)
{
	GArray *windows = merger->sum->windows;

	profile_join_windows(merger->sum);
	g_array_append_vals(windows, merger->part->windows->data, merger->part->windows->len);
	if (windows->len) {
		g_array_index(windows, struct window, 0) = windows_span(windows);
		g_array_set_size(windows, 1);
	}
}

/* Beside samples whose times are known, the others have a window of zeros. */
static void merge_windows(struct merger *merger)
{
	const struct profile *part = merger->part;
	struct profile *sum = merger->sum;

	merger->windows = g_new0(uint32_t, part->windows->len + 1);
	if (merger->window_use == WINDOWS_JOINED) {
		widen_only_window(merger);
		return;
	}
	if (merger->window_use == WINDOWS_ONLY_LISTED) {
		g_array_append_vals(sum->windows, part->windows->data, part->windows->len);
		return;
	}
	if (merger->window_use == WINDOWS_INTO_LAST ||
	    profile_is_near_limit(sum, merger->limit_bytes)) {
		extend_last_window(merger);
		return;
	}
	if (!sum->windows->len && sum->samples->len && part->windows->len)
		profile_add_window(sum, (struct window){});
	if (!part->windows->len && part->samples->len && sum->windows->len)
		merger->windows[0] = profile_add_window(sum, (struct window){});
	for (guint i = 0; i < part->windows->len; i++)
		merger->windows[i] =
			profile_add_window(sum, g_array_index(part->windows, struct window, i));
}

static void merge_histograms(struct merger *merger, const struct profile_filter *filter)
{
	if (merger->is_subset || (filter->events && filter->events->len))
		return;
	for (enum op op = 0; op < OP_COUNT; op++) {
		for (enum level level = 0; level < LEVEL_COUNT; level++) {
			const uint64_t *counts = merger->part->histograms[op][level];

			if (!counts || (filter->op && filter->op != op) ||
			    (filter->levels && !(filter->levels & 1U << level)))
				continue;
			for (int i = 0; i < LATENCY_BUCKETS; i++)
				profile_histogram(merger->sum, op, level)[i] += counts[i];
		}
	}
}

static guint listing_hash(const void *item)
{
	return g_direct_hash(((const struct listing *)item)->function);
}

static uint64_t listing_start(const struct listing *listing)
{
	return listing->instruction_count ? listing->instructions->address : 0;
}

static gboolean listing_equal(const void *one_item, const void *other_item)
{
	const struct listing *one = one_item, *other = other_item;

	return one->module == other->module && one->function == other->function &&
	       listing_start(one) == listing_start(other);
}

static void *copy_bytes(struct profile *sum, const void *bytes, size_t size)
{
	return size ? memcpy(profile_allocate(sum, size), bytes, size) : NULL;
}

static void copy_line(struct profile *sum, struct listing_line *line)
{
	line->file = profile_string(sum, line->file);
	line->source = profile_string(sum, line->source);
}

static void merge_listings(struct profile *sum, const struct profile *part)
{
	g_autoptr(GHashTable) known = g_hash_table_new(listing_hash, listing_equal);

	for (guint i = 0; i < sum->listings->len; i++)
		g_hash_table_add(known, g_ptr_array_index(sum->listings, i));
	for (guint i = 0; i < part->listings->len; i++) {
		struct listing copy = *(struct listing *)g_ptr_array_index(part->listings, i);

		copy.module = copy_module(sum, copy.module);
		copy.function = profile_string(sum, copy.function);
		if (g_hash_table_contains(known, &copy))
			continue;
		copy.instructions = copy_bytes(sum, copy.instructions,
					       copy.instruction_count * sizeof(*copy.instructions));
		for (uint32_t at = 0; at < copy.instruction_count; at++) {
			struct listing_instruction *instruction = &copy.instructions[at];

			instruction->text = profile_string(sum, instruction->text);
			instruction->file = profile_string(sum, instruction->file);
			instruction->source = profile_string(sum, instruction->source);
			copy_line(sum, &instruction->own);
			copy_line(sum, &instruction->outer);
		}
		g_ptr_array_add(sum->listings, copy_bytes(sum, &copy, sizeof(copy)));
	}
}

static void merge_layouts(struct profile *sum, const struct profile *part)
{
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < sum->layouts->len; i++)
		g_hash_table_add(known, (void *)((struct layout *)sum->layouts->pdata[i])->type);
	for (guint i = 0; i < part->layouts->len; i++) {
		struct layout copy = *(struct layout *)g_ptr_array_index(part->layouts, i);

		copy.type = profile_string(sum, copy.type);
		if (g_hash_table_contains(known, copy.type))
			continue;
		copy.members =
			copy_bytes(sum, copy.members, copy.member_count * sizeof(*copy.members));
		for (uint32_t at = 0; at < copy.member_count; at++) {
			struct layout_member *member = &copy.members[at];

			member->name = profile_string(sum, member->name);
			member->type = profile_string(sum, member->type);
			member->field = profile_string(sum, member->field);
		}
		g_ptr_array_add(sum->layouts, copy_bytes(sum, &copy, sizeof(copy)));
	}
}

static void merge_scope(struct profile *sum, const char *scope, const char *subset)
{
	g_autofree char *own =
		subset ? g_strconcat(scope ? scope : "", scope ? ", " : "", "only ", subset, NULL)
		       : g_strdup(scope);
	g_auto(GStrv) known = g_strsplit(sum->scope ? sum->scope : "", "; ", -1);

	if (!own || g_strv_contains((const char **)known, own) || g_strcmp0(sum->scope, own) == 0 ||
	    g_strcmp0(sum->scope, MANY_SCOPES) == 0)
		return;

	g_autofree char *both = sum->scope ? g_strconcat(sum->scope, "; ", own, NULL) : NULL;

	sum->scope = profile_string(sum, !both				   ? own
					 : strlen(both) > MOST_SCOPE_BYTES ? MANY_SCOPES
									   : both);
}

static gboolean label_differs(void *name, void *value, void *labels)
{
	return g_strcmp0(value, g_hash_table_lookup(labels, name)) != 0;
}

static void copy_label(void *name, void *value, void *sum)
{
	profile_set_label(sum, name, value);
}

bool profile_is_blank(const struct profile *profile)
{
	return !profile->samples->len && !profile->windows->len && !profile->events->len;
}

/* An address that was rounded to a large page cannot be put into a small one. */
static void merge_sizes(struct profile *sum, const struct profile *part)
{
	if (sum->kind == PROFILE_MEMORY && sum->samples->len && part->samples->len &&
	    memcmp(&sum->sizes, &part->sizes, sizeof(sum->sizes)) != 0)
		profile_add_note(sum, "The machines differ in the size of a page or a cache line; "
				      "addresses are grouped by the larger.");
	sum->sizes.page_bytes = MAX(sum->sizes.page_bytes, part->sizes.page_bytes);
	sum->sizes.line_bytes = MAX(sum->sizes.line_bytes, part->sizes.line_bytes);
}

static void merge_facts(struct profile *sum, const struct profile *part)
{
	if (profile_is_blank(sum))
		g_hash_table_foreach(part->labels, copy_label, sum);
	else
		g_hash_table_foreach_remove(sum->labels, label_differs, part->labels);
	sum->reports_hitm = part->reports_hitm && (sum->reports_hitm || profile_is_blank(sum));
	merge_sizes(sum, part);
	for (guint i = 0; i < part->notes->len; i++)
		profile_add_note(sum, "%s", (const char *)g_ptr_array_index(part->notes, i));
}

static bool merge(struct profile *sum, const struct profile *part,
		  const struct profile_filter *filter, enum window_use window_use,
		  size_t limit_bytes, GError **error)
{
	static const struct profile_filter everything;

	if (sum->kind != part->kind)
		return error_failed(error,
				    "a profile of stacks and one of memory accesses cannot be "
				    "merged; give them to separate commands");
	if (sum->accounting.shown > INT64_MAX - part->accounting.shown)
		return error_failed(error, "together the counts add up to more than 2^63");
	if (!filter)
		filter = &everything;

	g_autofree char *subset = profile_filter_describe(filter);
	g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) pending = g_ptr_array_new();
	struct merger merger = { sum,
				 part,
				 copies,
				 pending,
				 .is_subset = subset,
				 .window_use = window_use,
				 .limit_bytes = limit_bytes };

	merge_facts(sum, part);
	merge_scope(sum, part->scope, subset);
	sum->only_levels |=
		(filter->levels & part->only_levels) ?: filter->levels | part->only_levels;
	if (!merge_events(&merger, error))
		return false;
	merge_windows(&merger);
	merge_samples(&merger, filter);
	merge_branches(&merger, filter);
	merge_histograms(&merger, filter);
	if (profile_writing_bytes(sum) < limit_bytes) {
		merge_listings(sum, part);
		merge_layouts(sum, part);
	}
	g_free(merger.windows);
	return true;
}

bool profile_merge(struct profile *sum, const struct profile *part,
		   const struct profile_filter *filter, GError **error)
{
	return merge(sum, part, filter, WINDOWS_APART, SIZE_MAX, error);
}

bool profile_merge_joined(struct profile *sum, const struct profile *part,
			  const struct profile_filter *filter, GError **error)
{
	return merge(sum, part, filter, WINDOWS_JOINED, SIZE_MAX, error);
}

bool profile_merge_untimed(struct profile *sum, const struct profile *part,
			   const struct profile_filter *filter, GError **error)
{
	return merge(sum, part, filter, WINDOWS_ONLY_LISTED, SIZE_MAX, error);
}

bool profile_merge_into_last(struct profile *sum, const struct profile *part,
			     const struct profile_filter *filter, GError **error)
{
	return merge(sum, part, filter, WINDOWS_INTO_LAST, SIZE_MAX, error);
}

bool profile_merge_within(struct profile *sum, const struct profile *part, size_t limit_bytes,
			  GError **error)
{
	return merge(sum, part, NULL, WINDOWS_APART, limit_bytes, error);
}

struct window windows_span(const GArray *windows)
{
	int64_t start_ns = INT64_MAX, end_ns = 0;

	for (guint i = 0; i < windows->len; i++) {
		const struct window *window = &g_array_index(windows, struct window, i);

		if (window->start_ns || window->duration_ns) {
			start_ns = MIN(start_ns, window->start_ns);
			end_ns = MAX(end_ns, window->start_ns + window->duration_ns);
		}
	}
	return end_ns ? (struct window){ start_ns, end_ns - start_ns } : (struct window){};
}

static bool move_to_first_window(struct sample_key *key, void *unused)
{
	key->window = 0;
	return true;
}

static bool move_branch_to_first_window(struct branch_key *key, void *unused)
{
	key->window = 0;
	return true;
}

static bool drop_branch(struct branch_key *key, void *unused)
{
	return false;
}

void profile_drop_branches(struct profile *profile)
{
	profile_rekey_branches(profile, drop_branch, NULL);
}

void profile_join_windows(struct profile *profile)
{
	struct window span = windows_span(profile->windows);

	if (profile->windows->len < 2)
		return;
	g_array_set_size(profile->windows, 0);
	profile_add_window(profile, span);
	profile_rekey(profile, move_to_first_window, NULL);
	profile_rekey_branches(profile, move_branch_to_first_window, NULL);
}

static struct profile *copy_window(const struct profile *whole, guint index, GPtrArray *samples,
				   GPtrArray *branches)
{
	struct profile *copy = profile_create(whole->kind);
	g_autoptr(GArray) windows = g_array_new(false, false, sizeof(struct window));
	struct profile part = *whole;

	part.samples = samples;
	part.branches = branches;
	part.windows =
		g_array_append_val(windows, g_array_index(whole->windows, struct window, index));
	memset(part.histograms, 0, sizeof(part.histograms));
	accounting_init(&part.accounting);
	profile_merge(copy, &part, NULL, NULL);
	accounting_deinit(&part.accounting);
	copy->accounting.taken = copy->accounting.shown;
	for (guint i = 0; i < copy->events->len; i++)
		g_array_index(copy->events, struct profile_event, i).count = 0;
	return copy;
}

static GPtrArray *list_for_each_window(const struct profile *profile)
{
	GPtrArray *lists = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);

	for (guint i = 0; i < profile->windows->len; i++)
		g_ptr_array_add(lists, g_ptr_array_new());
	return lists;
}

bool profile_for_each_window(const struct profile *profile,
			     bool (*take)(const struct profile *window, void *context,
					  GError **error),
			     void *context, GError **error)
{
	if (profile->windows->len < 2)
		return take(profile, context, error);

	g_autoptr(GPtrArray) lists = list_for_each_window(profile);
	g_autoptr(GPtrArray) branches = list_for_each_window(profile);

	for (guint i = 0; i < profile->branches->len; i++)
		g_ptr_array_add(branches->pdata[profile_branch(profile, i)->key.window],
				profile->branches->pdata[i]);
	for (guint i = 0; i < profile->samples->len; i++)
		g_ptr_array_add(lists->pdata[profile_sample(profile, i)->key.window],
				profile->samples->pdata[i]);
	for (guint i = 0; i < lists->len; i++) {
		struct profile *window =
			copy_window(profile, i, lists->pdata[i], branches->pdata[i]);
		bool taken = take(window, context, error);

		profile_destroy(window);
		if (!taken)
			return false;
	}
	return true;
}
