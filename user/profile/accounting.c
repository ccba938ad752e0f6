#include "profile/accounting.h"

#include <string.h>

#include "base/text.h"
#include "profile/names.h"

GTree *tally_create(void)
{
	return g_tree_new_full(text_compare, NULL, g_free, NULL);
}

uint64_t tally_get(GTree *tally, const char *reason)
{
	return GPOINTER_TO_SIZE(g_tree_lookup(tally, reason));
}

void tally_add(GTree *tally, const char *reason, uint64_t count)
{
	if (!count)
		return;

	char *key = text_printable(reason);

	g_tree_insert(tally, key, GSIZE_TO_POINTER(tally_get(tally, key) + count));
}

uint64_t tally_sum(GTree *tally)
{
	uint64_t sum = 0;

	tally_for_each(node, tally)
		sum += tally_count(node);
	return sum;
}

static void tally_merge(GTree *sum, GTree *part)
{
	tally_for_each(node, part)
		tally_add(sum, tally_reason(node), tally_count(node));
}

void accounting_init(struct accounting *accounting)
{
	*accounting = (struct accounting){
		.lost = tally_create(),
		.degraded = tally_create(),
		.incomplete = tally_create(),
		.unnamed = tally_create(),
		.unseen = tally_create(),
		.time_ns = tally_create(),
	};
}

void accounting_deinit(struct accounting *accounting)
{
	g_clear_pointer(&accounting->lost, g_tree_unref);
	g_clear_pointer(&accounting->degraded, g_tree_unref);
	g_clear_pointer(&accounting->incomplete, g_tree_unref);
	g_clear_pointer(&accounting->unnamed, g_tree_unref);
	g_clear_pointer(&accounting->unseen, g_tree_unref);
	g_clear_pointer(&accounting->time_ns, g_tree_unref);
}

void accounting_add(struct accounting *sum, const struct accounting *part, bool with_shown)
{
	sum->taken += part->taken;
	sum->shown += with_shown ? part->shown : 0;
	sum->complete += part->complete;
	sum->transferred_bytes += part->transferred_bytes;
	tally_merge(sum->lost, part->lost);
	tally_merge(sum->degraded, part->degraded);
	tally_merge(sum->incomplete, part->incomplete);
	tally_merge(sum->unnamed, part->unnamed);
	tally_merge(sum->unseen, part->unseen);
	tally_merge(sum->time_ns, part->time_ns);
	sum->reused_stack_ns += part->reused_stack_ns;
}

/* A sample does not carry its reason, so of several reasons none can be kept. */
void accounting_keep_stacks(struct accounting *accounting, uint64_t whole, uint64_t cut)
{
	GTree *reasons = accounting->incomplete;

	accounting->complete = MIN(accounting->complete, whole);
	if (cut >= tally_sum(reasons))
		return;

	g_autofree char *reason =
		g_strdup(g_tree_nnodes(reasons) == 1 ? tally_reason(g_tree_node_first(reasons))
						     : "truncated");

	g_tree_remove_all(reasons);
	tally_add(reasons, reason, cut);
}

static json_object *tally_to_json(GTree *tally)
{
	json_object *json = json_object_new_object();

	tally_for_each(node, tally)
		json_object_object_add(json, tally_reason(node),
				       json_object_new_uint64(tally_count(node)));
	return json;
}

json_object *accounting_to_json(const struct accounting *accounting)
{
	json_object *json = json_object_new_object();
	json_object *stacks = json_object_new_object();

	json_object_object_add(json, "taken", json_object_new_uint64(accounting->taken));
	json_object_object_add(json, "shown", json_object_new_uint64(accounting->shown));
	json_object_object_add(json, "lost", tally_to_json(accounting->lost));
	json_object_object_add(json, "degraded", tally_to_json(accounting->degraded));
	json_object_object_add(stacks, "complete", json_object_new_uint64(accounting->complete));
	json_object_object_add(stacks, "incomplete", tally_to_json(accounting->incomplete));
	json_object_object_add(json, "stacks", stacks);
	json_object_object_add(json, "unnamed_locations", tally_to_json(accounting->unnamed));
	json_object_object_add(json, "estimated_unseen", tally_to_json(accounting->unseen));
	json_object_object_add(json, "transferred_bytes",
			       json_object_new_uint64(accounting->transferred_bytes));
	if (g_tree_nnodes(accounting->time_ns)) {
		json_object_object_add(json, "time_ns", tally_to_json(accounting->time_ns));
		json_object_object_add(json, "reused_stack_ns",
				       json_object_new_uint64(accounting->reused_stack_ns));
	}
	return json;
}

static json_object *member(json_object *json, const char *name)
{
	return json_object_object_get(json, name);
}

static void tally_add_json(GTree *tally, json_object *json)
{
	if (!json_object_is_type(json, json_type_object))
		return;
	json_object_object_foreach(json, reason, count)
		tally_add(tally, reason, json_object_get_uint64(count));
}

void accounting_add_json(struct accounting *sum, json_object *json)
{
	json_object *stacks = member(json, "stacks");

	sum->taken += json_object_get_uint64(member(json, "taken"));
	sum->complete += json_object_get_uint64(member(stacks, "complete"));
	sum->transferred_bytes += json_object_get_uint64(member(json, "transferred_bytes"));
	tally_add_json(sum->lost, member(json, "lost"));
	tally_add_json(sum->degraded, member(json, "degraded"));
	tally_add_json(sum->incomplete, member(stacks, "incomplete"));
	tally_add_json(sum->unnamed, member(json, "unnamed_locations"));
	tally_add_json(sum->unseen, member(json, "estimated_unseen"));
	tally_add_json(sum->time_ns, member(json, "time_ns"));
	sum->reused_stack_ns += json_object_get_uint64(member(json, "reused_stack_ns"));
}

/* What the user filtered out is no loss to a reader, and is left out. */
static void append_tally(GString *line, const char *before, GTree *tally, const char *after)
{
	uint64_t sum = tally_sum(tally) - tally_get(tally, LOST_FILTERED);
	const char *separator = " (";

	g_string_append_printf(line, "%s%s%s", before, COUNT_TEXT(sum), after);
	tally_for_each(node, tally) {
		if (strcmp(tally_reason(node), LOST_FILTERED) == 0)
			continue;
		g_string_append_printf(line, "%s%s %s", separator, tally_reason(node),
				       COUNT_TEXT(tally_count(node)));
		separator = ", ";
	}
	if (sum)
		g_string_append_c(line, ')');
}

void accounting_append_times(const struct accounting *accounting, GString *line)
{
	const char *separator = ": ";

	g_string_append_printf(line, "%s of threads' time",
			       TIME_TEXT(tally_sum(accounting->time_ns)));
	for (enum thread_state state = 0; state < STATE_COUNT; state++) {
		uint64_t ns = tally_get(accounting->time_ns, state_names[state]);

		if (!ns)
			continue;
		g_string_append_printf(line, "%s%s %s", separator, TIME_TEXT(ns),
				       state_names[state]);
		separator = ", ";
	}
	if (accounting->reused_stack_ns)
		g_string_append_printf(line,
				       "; for %s the kernel's frames are an estimate, from an "
				       "earlier wait",
				       TIME_TEXT(accounting->reused_stack_ns));
}

char *accounting_summary(const struct accounting *accounting)
{
	uint64_t filtered = tally_get(accounting->lost, LOST_FILTERED);
	GString *line = g_string_new(NULL);

	if (g_tree_nnodes(accounting->time_ns)) {
		accounting_append_times(accounting, line);
		g_string_append(line, "; ");
	}
	g_string_append_printf(line, "%s sample%s taken: %s shown", COUNT_TEXT(accounting->taken),
			       accounting->taken == 1 ? "" : "s", COUNT_TEXT(accounting->shown));
	append_tally(line, ", ", accounting->lost, " lost");
	if (filtered)
		g_string_append_printf(line, ", %s filtered out", COUNT_TEXT(filtered));
	if (g_tree_nnodes(accounting->degraded))
		append_tally(line, "; ", accounting->degraded, " with less detail");
	if (g_tree_nnodes(accounting->incomplete))
		append_tally(line, "; ", accounting->incomplete,
			     tally_sum(accounting->incomplete) == 1 ? " stack cut" : " stacks cut");
	if (g_tree_nnodes(accounting->unseen))
		append_tally(line, "; the kernel dropped an estimated ", accounting->unseen,
			     " more");
	return g_string_free(line, false);
}
