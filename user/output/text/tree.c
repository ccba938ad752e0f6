/*
 * `-f tree`: the call tree in text, the heaviest branch first. It is indented only where it
 * branches, so that a deep stack fits the screen.
 */
#include "analysis/call_tree.h"
#include "analysis/measure.h"
#include "output/text/table.h"

/* A branch with less than one in this many parts of the whole is left out. */
#define LEAST_SHARE 200

/* Samples that have come as far as a node, on their way from their leaf to the root. */
struct walker {
	uint32_t node;
	uint32_t leaf;
};

struct tree_branch {
	const char *name;
	uint32_t node;	 /* from the root down */
	GArray *walkers; /* struct walker, from the leaves up */
	struct sample_values self, total;
	uint32_t joined; /* how many small branches it stands for */
	char *lead;	 /* what precedes its name */
	char *indent;	 /* what precedes the lines below it */
};

struct printer {
	const struct call_tree *tree;
	struct sample_values *selves, *totals; /* of one series, for each node */
	bool by_weight;
	bool waits;
	uint64_t whole;
};

static void branch_destroy(void *item)
{
	struct tree_branch *branch = item;

	if (branch->walkers)
		g_array_unref(branch->walkers);
	g_free(branch->lead);
	g_free(branch->indent);
	g_free(branch);
}

static void add_callees(const struct printer *printer, const struct tree_branch *caller,
			GPtrArray *branches)
{
	const struct call_node *nodes = printer->tree->nodes;

	for (uint32_t node = caller->node + 1; node < nodes[caller->node].end;
	     node = nodes[node].end) {
		struct tree_branch callee = { nodes[node].frame->text, node, NULL,
					      printer->selves[node], printer->totals[node] };

		if (callee.total.samples)
			g_ptr_array_add(branches, g_memdup2(&callee, sizeof(callee)));
	}
}

static void add_callers(const struct printer *printer, const struct tree_branch *callee,
			GPtrArray *branches)
{
	g_autoptr(GHashTable) by_frame = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < callee->walkers->len; i++) {
		struct walker walker = g_array_index(callee->walkers, struct walker, i);
		const struct call_node *node = &printer->tree->nodes[walker.node];
		struct tree_branch *branch = g_hash_table_lookup(by_frame, node->frame);

		if (!branch) {
			branch = g_new0(struct tree_branch, 1);
			branch->name = node->frame->text;
			branch->walkers = g_array_new(false, false, sizeof(walker));
			g_hash_table_insert(by_frame, (void *)node->frame, branch);
			g_ptr_array_add(branches, branch);
		}
		sample_values_add(&branch->total, &printer->selves[walker.leaf]);
		walker.node = node->parent;
		if (walker.node)
			g_array_append_val(branch->walkers, walker);
	}
}

static int compare_branches(const void *one_item, const void *other_item, void *context)
{
	const struct tree_branch *one = *(void *const *)one_item,
				 *other = *(void *const *)other_item;
	const struct printer *printer = context;
	uint64_t first = sample_amount(&one->total, printer->by_weight);
	uint64_t second = sample_amount(&other->total, printer->by_weight);

	return (first < second) - (first > second) ?: strcmp(one->name, other->name);
}

static bool is_small(const struct printer *printer, const struct tree_branch *branch)
{
	return (double)sample_amount(&branch->total, printer->by_weight) * LEAST_SHARE <
	       (double)printer->whole;
}

/* Replaces the small ones, which come last, by their sum, unless that is small too. */
static void join_small(const struct printer *printer, GPtrArray *branches)
{
	struct tree_branch rest = {};

	while (branches->len) {
		struct tree_branch *last = branches->pdata[branches->len - 1];

		if (!is_small(printer, last))
			break;
		sample_values_add(&rest.total, &last->total);
		rest.joined++;
		branch_destroy(g_ptr_array_steal_index(branches, branches->len - 1));
	}
	if (rest.joined && !is_small(printer, &rest))
		g_ptr_array_add(branches, g_memdup2(&rest, sizeof(rest)));
}

/* Puts the branches below `parent` on the stack of those to print, the heaviest on top. */
static void push_branches(const struct printer *printer, const struct tree_branch *parent,
			  GPtrArray *pending)
{
	g_autoptr(GPtrArray) branches = g_ptr_array_new();

	if (parent->walkers)
		add_callers(printer, parent, branches);
	else
		add_callees(printer, parent, branches);
	g_ptr_array_sort_with_data(branches, compare_branches, (void *)printer);
	join_small(printer, branches);
	for (guint i = branches->len; i-- > 0;) {
		struct tree_branch *branch = branches->pdata[i];
		bool forks = branches->len > 1, is_last = i + 1 == branches->len;

		branch->lead = g_strconcat(parent->indent,
					   !forks    ? ""
					   : is_last ? "└ "
						     : "├ ",
					   NULL);
		branch->indent = g_strconcat(parent->indent,
					     !forks    ? ""
					     : is_last ? "  "
						       : "│ ",
					     NULL);
		g_ptr_array_add(pending, branch);
	}
}

static void add_line(struct text_table *table, const struct printer *printer,
		     const struct tree_branch *branch)
{
	g_autofree char *name =
		branch->joined ? g_strdup_printf("… %s more, each under %.1f%%",
						 COUNT_TEXT(branch->joined), 100.0 / LEAST_SHARE)
			       : text_shorten_templates(branch->name, TEXT_NAME_WIDTH);

	text_table_share(table, sample_amount(&branch->total, printer->by_weight), printer->whole);
	text_table_share(table, sample_amount(&branch->self, printer->by_weight),
			 branch->self.samples ? printer->whole : 0);
	text_table_add(table, printer->waits ? TIME_TEXT(branch->total.weight)
					     : COUNT_TEXT(branch->total.samples));
	text_table_printf(table, "%s%s", branch->lead, name);
}

static void print_tree(const struct printer *printer, bool callers, FILE *stream)
{
	g_autoptr(text_table) table = text_table_create();
	g_autoptr(GPtrArray) pending = g_ptr_array_new();
	g_autoptr(GArray) leaves = g_array_new(false, false, sizeof(struct walker));

	text_table_column(table, callers ? "Share" : "Total", COLUMN_NUMBER);
	text_table_column(table, "Self", COLUMN_NUMBER);
	text_table_column(table, printer->waits ? "Time" : "Samples", COLUMN_NUMBER);
	text_table_column(table,
			  callers ? "Sampled function, and below each its callers"
				  : "Function, and below each what it calls",
			  COLUMN_TEXT);
	for (uint32_t node = 1; callers && node < printer->tree->node_count; node++)
		if (printer->selves[node].samples)
			g_array_append_vals(leaves, &(struct walker){ node, node }, 1);
	push_branches(printer,
		      &(struct tree_branch){ .walkers = callers ? leaves : NULL, .indent = "" },
		      pending);
	while (pending->len) {
		struct tree_branch *branch = g_ptr_array_steal_index(pending, pending->len - 1);

		add_line(table, printer, branch);
		if (!branch->joined)
			push_branches(printer, branch, pending);
		branch_destroy(branch);
	}
	text_table_print(table, stream);
}

static void write_series(const struct profile *profile, const struct view *view,
			 const struct call_tree *tree, uint8_t series, FILE *stream)
{
	g_autofree struct sample_values *selves = g_new0(struct sample_values, tree->node_count);
	g_autofree struct sample_values *totals = g_new0(struct sample_values, tree->node_count);
	struct printer printer = { tree, selves, totals, weights_compare(profile),
				   event_or_default(profile, series)->waits };
	const uint32_t *leaves = view->callers ? tree->charged : tree->leaves;

	for (guint i = 0; i < profile->samples->len; i++) {
		const struct sample *sample = profile_sample(profile, i);

		if (event_series(profile, sample->key.event) == series)
			sample_values_add(&selves[leaves[i]], &sample->values);
	}
	for (uint32_t node = tree->node_count; node-- > 0;) {
		sample_values_add(&totals[node], &selves[node]);
		if (node)
			sample_values_add(&totals[tree->nodes[node].parent], &totals[node]);
	}
	if (!totals[0].samples)
		return;
	printer.whole = sample_amount(&totals[0], printer.by_weight);
	table_begin_series(profile, series, stream);
	print_tree(&printer, view->callers, stream);
}

bool tree_write(const struct profile *profile, const struct view *view, FILE *stream,
		GError **error)
{
	struct call_tree_options options = { view->by, .memory_bytes = view->memory_bytes };
	g_autoptr(call_tree) tree = call_tree_build(profile, NULL, &options);

	table_write_heading(profile, view, stream);
	for (guint series = 0; series < MAX(profile->events->len, 1); series++)
		write_series(profile, view, tree, series, stream);
	return true;
}
