/*
 * Stacks, by function. Each function is judged by its own samples. A caller is shown with its
 * callees instead where that is the better account: where much moved, and it grew the most.
 */
#include <math.h>

#include "compare/judge.h"

/* Only so many callers are tried, each in one pass over its nodes, which keeps the time linear. */
#define MOST_CALLERS 32
/* A caller that has more of the whole says nothing that the total does not. */
#define MOST_CALLER_SHARE 0.9
/* Evidence within this share of a caller's may be the same change, nearer to its cause. */
#define NEARER_EVIDENCE 0.9
/* A stack with this share of the samples may have stayed the same when its function did not. */
#define LARGE_STACK_SHARE 0.02

struct account {
	struct function *function;
	struct change change;
	double evidence;
	bool is_settled;
};

struct function {
	struct series *self;
	struct series *total;
	uint32_t first_node; /* then through next_nodes, in the tree's order */
	uint32_t depth;	     /* the least at which it is called */
	size_t last_sample;  /* that was added to its total, from 1 */
	double under;	     /* what moved in it, below the caller that is being tried */
	struct account own;
	struct change *row; /* NULL until it has one */
};

struct functions {
	struct judge *judge;
	const struct call_tree *tree;
	struct function *all;	      /* by frame */
	uint32_t *next_nodes;	      /* of the same function; 0 after the last */
	double *moved;		      /* by node, without callees */
	const struct change **owners; /* by node: the row that accounts for what moved in it */
	struct change_group *group;
};

static struct function *function_of(const struct functions *functions, uint32_t node)
{
	return &functions->all[functions->tree->nodes[node].frame->index];
}

static void add_sample(struct functions *functions, enum side side, const struct sample *sample,
		       size_t number)
{
	const struct call_node *nodes = functions->tree->nodes;
	uint32_t leaf = functions->tree->charged[number - 1];

	judge_add(functions->judge, function_of(functions, leaf)->self, side, sample);
	for (uint32_t node = leaf; node && nodes[node].frame->kind != FRAME_TASK;
	     node = nodes[node].parent) {
		struct function *function = function_of(functions, node);

		if (function->last_sample != number)
			judge_add(functions->judge, function->total, side, sample);
		function->last_sample = number;
	}
}

/* The series of each large stack, and that of the rest of each function. */
static GPtrArray *sum_samples(struct functions *functions)
{
	const struct judge *judge = functions->judge;
	const struct call_tree *tree = functions->tree;
	g_autoptr(GHashTable) large = g_hash_table_new(NULL, NULL);
	GPtrArray *pieces = g_ptr_array_new_with_free_func(g_free);
	double least =
		LARGE_STACK_SHARE * (judge->whole->samples[BEFORE] + judge->whole->samples[AFTER]);
	size_t number = 0;

	for (guint i = 0; i < tree->frames->len; i++) {
		functions->all[i].self = series_create(judge->counts);
		functions->all[i].total = series_create(judge->counts);
		g_ptr_array_add(pieces, series_create(judge->counts));
	}
	for (enum side side = BEFORE; side <= AFTER; side++) {
		const struct profile *profile = judge->comparison->runs->profiles[side];

		for (guint i = 0; i < profile->samples->len; i++) {
			const struct call_node *leaf = &tree->nodes[tree->charged[number++]];
			struct series *piece = pieces->pdata[leaf->frame->index];

			if (leaf->self >= least && !(piece = g_hash_table_lookup(large, leaf))) {
				piece = series_create(judge->counts);
				g_hash_table_insert(large, (void *)leaf, piece);
				g_ptr_array_add(pieces, piece);
			}
			judge_add(judge, piece, side, profile_sample(profile, i));
			add_sample(functions, side, profile_sample(profile, i), number);
		}
	}
	return pieces;
}

static void index_nodes(struct functions *functions)
{
	const uint32_t *leaf = functions->tree->charged;

	for (enum side side = BEFORE; side <= AFTER; side++) {
		const struct profile *profile = functions->judge->comparison->runs->profiles[side];

		for (guint i = 0; i < profile->samples->len; i++)
			functions->moved[*leaf++] +=
				(side == AFTER ? 1 : -1) *
				judge_figure_of(functions->judge, side, profile_sample(profile, i));
	}
	for (uint32_t node = functions->tree->node_count - 1; node > 0; node--) {
		struct function *function = function_of(functions, node);

		functions->next_nodes[node] = function->first_node;
		function->first_node = node;
		function->depth =
			MIN(function->depth ?: UINT32_MAX, functions->tree->nodes[node].depth);
	}
}

static double moved_in(const struct change *change)
{
	return change->figures[AFTER] - change->figures[BEFORE];
}

static struct account account_of(const struct functions *functions, struct function *function,
				 bool with_callees)
{
	struct account account = { function, { .with_callees = with_callees } };
	struct change *change = &account.change;

	judge_change(functions->judge, with_callees ? function->total : function->self, change);
	if (change->verdict)
		account.evidence = moved_in(change) * moved_in(change) /
				   (change->figures[BEFORE] + change->figures[AFTER]);
	return account;
}

static int compare_evidence(const void *one_item, const void *other_item)
{
	const struct account *one = one_item, *other = other_item;

	return (one->evidence < other->evidence) - (one->evidence > other->evidence);
}

static bool may_be_caller(const struct function *function)
{
	return function->total->samples[BEFORE] + function->total->samples[AFTER] >
	       function->self->samples[BEFORE] + function->self->samples[AFTER];
}

/* The real ones, with the most evidence first. */
static GArray *find_accounts(struct functions *functions)
{
	GArray *accounts = g_array_new(false, false, sizeof(struct account));
	guint count = functions->tree->frames->len;

	for (guint i = 0; i < count; i++) {
		if (!may_be_caller(&functions->all[i]))
			continue;

		struct account account = account_of(functions, &functions->all[i], true);

		if (account.change.verdict &&
		    fmin(account.change.shares[BEFORE], account.change.shares[AFTER]) <
			    MOST_CALLER_SHARE)
			g_array_append_val(accounts, account);
	}
	g_array_sort(accounts, compare_evidence);
	g_array_set_size(accounts, MIN(accounts->len, MOST_CALLERS));
	for (guint i = 0; i < count; i++) {
		functions->all[i].own = account_of(functions, &functions->all[i], false);
		if (functions->all[i].own.change.verdict)
			g_array_append_val(accounts, functions->all[i].own);
	}
	g_array_sort(accounts, compare_evidence);
	return accounts;
}

static struct change *add_row(struct functions *functions, const struct account *account)
{
	struct function *function = account->function;
	const struct frame *frame = functions->tree->frames->pdata[function - functions->all];

	function->row = g_memdup2(&account->change, sizeof(account->change));
	function->row->cells = g_strdupv((char *[]){ (char *)frame->text, NULL });
	g_ptr_array_add(functions->group->changes, function->row);
	return function->row;
}

static void settle_own(struct functions *functions, const struct account *account)
{
	struct change *row = add_row(functions, account);
	const struct change *caller = NULL;
	double left = 0, most = 0;

	for (uint32_t node = account->function->first_node; node;
	     node = functions->next_nodes[node]) {
		double part = functions->moved[node] / moved_in(row);

		if (!functions->owners[node]) {
			left += part;
			functions->owners[node] = row;
		} else if (part > most) {
			most = part;
			caller = functions->owners[node];
		}
	}
	row->own_impact = left * row->impact;
	if (left < 0.5 && caller && caller->verdict == row->verdict)
		row->within = caller;
}

/* The nodes at and below a function's that no row accounts for yet. */
static GArray *nodes_left_under(const struct functions *functions, const struct function *function)
{
	GArray *left = g_array_new(false, false, sizeof(uint32_t));
	uint32_t node = 0;

	for (uint32_t top = function->first_node; top; top = functions->next_nodes[top])
		for (node = MAX(node, top); node < functions->tree->nodes[top].end; node++)
			if (!functions->owners[node] && functions->moved[node] != 0)
				g_array_append_val(left, node);
	return left;
}

/*
 * What moved in these nodes, as far as their functions moved with it. A caller that only got
 * another name, or a new wrapper, takes over its callees' time, and they stay as they were.
 */
static double moved_with_functions(const struct functions *functions, const GArray *nodes)
{
	const uint32_t *list = (uint32_t *)nodes->data;
	double sum = 0;

	for (guint i = 0; i < nodes->len; i++)
		function_of(functions, list[i])->under += functions->moved[list[i]];
	for (guint i = 0; i < nodes->len; i++) {
		struct function *function = function_of(functions, list[i]);
		double most = fabs(function->under);

		sum += CLAMP(moved_in(&function->own.change), -most, most);
		function->under = 0;
	}
	return sum;
}

static void settle_caller(struct functions *functions, const struct account *account)
{
	g_autoptr(GArray) nodes = nodes_left_under(functions, account->function);
	double part = moved_with_functions(functions, nodes) / moved_in(&account->change);

	if (part < 0.5)
		return;

	struct change *row = add_row(functions, account);

	row->own_impact = fmin(part, 1) * row->impact;
	for (guint i = 0; i < nodes->len; i++)
		functions->owners[g_array_index(nodes, uint32_t, i)] = row;
}

/* Of accounts with about as much evidence as the first, the one that is nearest to the leaves. */
static struct account *nearest_cause(struct account *first, const struct account *end)
{
	struct account *best = first;

	for (struct account *next = first + 1; best->change.with_callees && next < end &&
					       next->evidence >= NEARER_EVIDENCE * first->evidence;
	     next++)
		if (!next->is_settled && next->change.verdict == first->change.verdict &&
		    (!next->change.with_callees || next->function->depth > best->function->depth))
			best = next;
	return best;
}

static void settle_all(struct functions *functions)
{
	g_autoptr(GArray) accounts = find_accounts(functions);

	for (guint i = 0; i < accounts->len;) {
		struct account *all = (struct account *)accounts->data;

		if (all[i].is_settled) {
			i++;
			continue;
		}

		struct account *account = nearest_cause(&all[i], all + accounts->len);

		account->is_settled = true;
		if (!account->function->row)
			(account->change.with_callees ? settle_caller : settle_own)(functions,
										    account);
	}
	for (guint i = 0; i < functions->tree->frames->len; i++) {
		const struct function *function = &functions->all[i];

		if (!function->row &&
		    (function->self->samples[BEFORE] || function->self->samples[AFTER]))
			add_row(functions, &function->own);
	}
}

void compare_functions(struct judge *judge, struct change_tree *stacks)
{
	const struct call_tree *tree = stacks->tree;
	g_autofree struct function *all = g_new0(struct function, tree->frames->len);
	g_autofree uint32_t *next_nodes = g_new0(uint32_t, tree->node_count);
	g_autofree double *moved = g_new0(double, tree->node_count);
	g_autofree const struct change **owners = g_new0(const struct change *, tree->node_count);
	struct functions functions = { judge, tree, all, next_nodes, moved, owners };
	g_autoptr(GPtrArray) pieces = sum_samples(&functions);

	judge_set_steady(judge, pieces);
	functions.group =
		judge_add_group(judge, (struct change_group){ .by = { { BY_FUNCTION }, 1 } });
	index_nodes(&functions);
	settle_all(&functions);
	change_group_sort(functions.group);
	for (uint32_t node = 1; stacks->changes && node < tree->node_count; node++) {
		const struct change *row = function_of(&functions, node)->row;

		if (row && row->verdict && (row->with_callees || tree->nodes[node].self))
			stacks->changes[node] = row;
	}
	for (guint i = 0; i < tree->frames->len; i++) {
		g_free(all[i].self);
		g_free(all[i].total);
	}
}
