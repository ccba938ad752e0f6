#include "top/list.h"

#include "analysis/level_totals.h"
#include "analysis/measure.h"
#include "analysis/wait_site.h"
#include "profile/merge.h"

/* Finds the entries that each sample belongs to. */
struct tree_visit {
	const struct profile *profile;
	const struct call_tree *tree;
	const struct list_query *query;
	struct list *list;
	GHashTable *by_key;
	struct list_entry **by_frame;
	GString *key;
	/* Those of the last sample: its own first, then for functions the callers'. */
	GPtrArray *found;
	GPtrArray *callers; /* its struct stack, from the leaf */
	GPtrArray *shown;   /* the location of each of its frames, from the root */
};

static void free_entry(void *item)
{
	struct list_entry *entry = item;

	g_free(entry->key);
	g_free(entry->name);
	g_free(entry);
}

static struct tree_visit visit_begin(const struct profile *profile, const struct call_tree *tree,
				     const struct list_query *query)
{
	struct list *list = g_new0(struct list, 1);

	list->entries = g_ptr_array_new_with_free_func(free_entry);
	return (struct tree_visit){
		.profile = profile,
		.tree = tree,
		.query = query,
		.list = list,
		.by_key = g_hash_table_new(g_str_hash, g_str_equal),
		.by_frame = g_new0(struct list_entry *, tree->frames->len),
		.key = g_string_new(NULL),
		.found = g_ptr_array_new(),
		.callers = g_ptr_array_new(),
		.shown = g_ptr_array_new(),
	};
}

static struct list *visit_end(struct tree_visit *visit)
{
	g_hash_table_unref(visit->by_key);
	g_free(visit->by_frame);
	g_string_free(visit->key, true);
	g_ptr_array_unref(visit->found);
	g_ptr_array_unref(visit->callers);
	g_ptr_array_unref(visit->shown);
	return visit->list;
}

static struct list_entry *add_entry(struct tree_visit *visit, const char *key, char *name)
{
	struct list_entry *entry = g_new0(struct list_entry, 1);

	entry->key = g_strdup(key);
	entry->name = name;
	entry->missed_share = -1;
	g_ptr_array_add(visit->list->entries, entry);
	return entry;
}

/* For the kinds of list that are not of functions. */
static const char *key_of(struct tree_visit *visit, enum list_kind kind,
			  const struct sample_key *key)
{
	g_string_truncate(visit->key, 0);
	if (kind == LIST_WAITS)
		wait_append_path(key, false, visit->key);
	if (kind == LIST_WAITS || kind == LIST_STATES)
		g_string_append_printf(visit->key, visit->key->len ? " [%s]" : "[%s]",
				       state_names[key->state]);
	else if (kind == LIST_LEVELS)
		g_string_printf(visit->key, "%s %s", level_names[key->level], op_names[key->op]);
	else if (!row_key_append(kind == LIST_PROCESSES ? BY_PROCESS : BY_DATA, key, visit->key))
		g_string_assign(visit->key, key->op == OP_NONE ? "[no access]" : "[unknown]");
	return visit->key->str;
}

static struct list_entry *entry_of_sample(struct tree_visit *visit, const struct sample_key *sample)
{
	const char *key = key_of(visit, visit->query->kind, sample);
	struct list_entry *entry = g_hash_table_lookup(visit->by_key, key);
	bool is_level = visit->query->kind == LIST_LEVELS;

	if (entry)
		return entry;
	entry = add_entry(visit, key,
			  g_strdup(!is_level		   ? key
				   : sample->op == OP_NONE ? "no access"
							   : level_names[sample->level]));
	entry->detail = is_level && sample->op != OP_NONE ? op_names[sample->op] : NULL;
	entry->example = sample;
	g_hash_table_insert(visit->by_key, entry->key, entry);
	return entry;
}

/* `location` is NULL for a frame that is no code, such as a thread's name. */
static struct list_entry *entry_of_frame(struct tree_visit *visit, const struct frame *frame,
					 const struct location *location)
{
	struct list_entry **entry = &visit->by_frame[frame->index];
	const char *module = location ? module_short_name(location->module) : NULL;

	if (!*entry) {
		*entry = add_entry(visit, frame->text,
				   g_strdup_printf("%.*s%s", (int)frame->name_length, frame->text,
						   frame->kind == FRAME_INLINED ? " (inlined)"
						   : frame->kind == FRAME_TASK	? " (thread)"
										: ""));
		(*entry)->detail = module;
	} else if (module && g_strcmp0((*entry)->detail, module) != 0) {
		(*entry)->detail = (*entry)->detail ? "several" : module;
	}
	return *entry;
}

/*
 * Whether the sample belongs to every step. If they end in functions, `caller` is the node above
 * them. A recursive function is taken where it was entered, so that each sample has one caller.
 */
static bool follows_steps(struct tree_visit *visit, guint index, uint32_t *caller)
{
	const struct sample_key *key = &profile_sample(visit->profile, index)->key;
	const struct call_node *nodes = visit->tree->nodes;
	const GArray *steps = visit->query->steps;
	uint32_t found = 0;

	for (guint i = 0; i < steps->len; i++) {
		const struct list_step *step = &g_array_index(steps, struct list_step, i);

		if (step->kind != LIST_FUNCTIONS) {
			if (strcmp(key_of(visit, step->kind, key), step->key) != 0)
				return false;
		} else if (found) {
			found = nodes[found].parent;
			if (!found || strcmp(nodes[found].frame->text, step->key) != 0)
				return false;
		} else {
			for (uint32_t at = visit->tree->charged[index]; at; at = nodes[at].parent)
				found = strcmp(nodes[at].frame->text, step->key) == 0 ? at : found;
			if (!found)
				return false;
		}
	}
	*caller = nodes[found].parent;
	return event_series(visit->profile, key->event) == visit->query->series;
}

static void find_shown_locations(struct tree_visit *visit, const struct stack *stack)
{
	bool is_own = false;

	g_ptr_array_set_size(visit->shown, 0);
	for (; stack; stack = stack->caller)
		g_ptr_array_add(visit->callers, (void *)stack);
	while (visit->callers->len) {
		stack = g_ptr_array_steal_index(visit->callers, visit->callers->len - 1);
		for (uint32_t line = 0; line < location_frame_count(stack->location); line++)
			if (inlines_show(visit->query->inlines, stack->location, line, is_own))
				g_ptr_array_add(visit->shown, (void *)stack->location);
		is_own = own_code_calls_next(is_own, location_origin(stack->location));
	}
}

/* Goes up the tree and the stack together, since only the stack knows the modules. */
static void find_functions(struct tree_visit *visit, guint index, uint32_t caller)
{
	const struct call_node *nodes = visit->tree->nodes;
	uint32_t leaf = visit->tree->charged[index];
	GPtrArray *shown = visit->shown;

	find_shown_locations(visit,
			     sample_charged_stack(&profile_sample(visit->profile, index)->key));
	for (uint32_t at = leaf; at; at = nodes[at].parent) {
		const struct location *location =
			shown->len ? g_ptr_array_steal_index(shown, shown->len - 1) : NULL;

		if (visit->query->kind == LIST_CALLERS ? at == caller : location || at == leaf)
			g_ptr_array_add(visit->found,
					entry_of_frame(visit, nodes[at].frame, location));
	}
}

/* Fills visit->found, and returns whether the sample counts at all. */
static bool find_entries(struct tree_visit *visit, guint index)
{
	enum list_kind kind = visit->query->kind;
	uint32_t caller;

	g_ptr_array_set_size(visit->found, 0);
	if (!follows_steps(visit, index, &caller))
		return false;
	if (kind == LIST_FUNCTIONS || kind == LIST_CALLERS)
		find_functions(visit, index, caller);
	else
		g_ptr_array_add(
			visit->found,
			entry_of_sample(visit, &profile_sample(visit->profile, index)->key));
	return true;
}

static void add_own(struct list_entry *entry, const struct sample *sample, uint64_t amount)
{
	entry->self += amount;
	entry->by_level[sample->key.level] += amount;
	sample_values_add(&entry->values, &sample->values);
}

static void add_missed_shares(struct list *list)
{
	struct level_totals loads = {};

	for (guint i = 0; i < list->entries->len; i++) {
		const struct list_entry *entry = g_ptr_array_index(list->entries, i);

		if (entry->example->op == OP_LOAD)
			loads.levels[entry->example->level].values = entry->values;
	}
	for (guint i = 0; i < list->entries->len; i++) {
		struct list_entry *entry = g_ptr_array_index(list->entries, i);
		double share;

		if (entry->example->op == OP_LOAD &&
		    level_missed_share(&loads, entry->example->level, &share))
			entry->missed_share = share;
	}
}

bool list_query_cuts_levels(const struct list_query *query, const char *text)
{
	for (guint i = 0; i < query->steps->len; i++)
		if (g_array_index(query->steps, struct list_step, i).kind == LIST_LEVELS)
			return true;
	return query->kind == LIST_LEVELS && *text;
}

struct list *list_create(const struct profile *profile, const struct call_tree *tree,
			 const struct list_query *query)
{
	struct tree_visit visit = visit_begin(profile, tree, query);
	g_autoptr(hidden_tally) hidden = hidden_tally_create();

	visit.list->by_weight = weights_compare(profile) &&
				(profile->kind == PROFILE_MEMORY || periods_differ(profile));
	for (guint index = 0; index < profile->samples->len; index++) {
		const struct sample *sample = profile_sample(profile, index);
		uint64_t amount = sample_amount(&sample->values, visit.list->by_weight);
		const struct stack *stack = sample_charged_stack(&sample->key);

		if (!find_entries(&visit, index))
			continue;
		add_own(&visit.list->all, sample, amount);
		for (guint i = 0; i < visit.found->len; i++) {
			struct list_entry *entry = g_ptr_array_index(visit.found, i);

			if (i == 0)
				add_own(entry, sample, amount);
			if (i == 0 && query->kind == LIST_FUNCTIONS && stack)
				hidden_tally_add(hidden, entry, &entry->hidden,
						 inlines_charge(query->inlines, stack).hidden,
						 amount);
			if (entry->last_counted != index + 1)
				entry->total += amount;
			entry->last_counted = index + 1;
		}
	}
	if (query->kind == LIST_LEVELS && !profile->only_levels &&
	    !list_query_cuts_levels(query, ""))
		add_missed_shares(visit.list);
	return visit_end(&visit);
}

void list_destroy(struct list *list)
{
	if (list)
		g_ptr_array_unref(list->entries);
	g_free(list);
}

bool list_entry_matches(const struct list_entry *entry, const char *text)
{
	return strcasestr(entry->name, text) || (entry->detail && strcasestr(entry->detail, text));
}

struct sieve {
	const bool *keeps;
	guint next;
};

static bool keep_next(struct sample_key *key, void *context)
{
	struct sieve *sieve = context;

	return sieve->keeps[sieve->next++];
}

struct profile *list_extract(const struct profile *profile, const struct list_query *query,
			     const char *text, GError **error)
{
	g_autoptr(profile) copy = profile_create(profile->kind);

	if (!profile_merge(copy, profile, NULL, error))
		return NULL;

	g_autoptr(call_tree) tree = call_tree_build(
		copy, NULL, &(struct call_tree_options){ .by.inlines = query->inlines });
	g_autofree bool *keeps = g_new0(bool, copy->samples->len);
	struct tree_visit visit = visit_begin(copy, tree, query);

	for (guint index = 0; index < copy->samples->len; index++) {
		keeps[index] = find_entries(&visit, index) && !*text;
		for (guint i = 0; i < visit.found->len; i++)
			keeps[index] |= list_entry_matches(g_ptr_array_index(visit.found, i), text);
	}
	list_destroy(visit_end(&visit));
	profile_rekey(copy, keep_next, &(struct sieve){ keeps });
	/* These are of the whole run, and no longer describe the samples. */
	if (copy->accounting.shown != profile->accounting.shown)
		memset(copy->histograms, 0, sizeof(copy->histograms));
	return g_steal_pointer(&copy);
}
