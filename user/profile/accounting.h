/* What became of every sample: taken = shown + lost. docs/accounting.md lists the reasons. */
#pragma once

#include <glib.h>
#include <json.h>
#include <stdbool.h>
#include <stdint.h>

/* The user asked to leave these samples out, as with --level. */
#define LOST_FILTERED "filtered"

/* Each GTree is a tally: counts by reason, in the order of the reasons' names. */
struct accounting {
	uint64_t taken;
	uint64_t shown;
	uint64_t complete;	    /* shown samples whose stack has its root */
	uint64_t transferred_bytes; /* from the kernel to user space */
	GTree *lost;
	GTree *degraded;   /* shown with less detail than was asked for */
	GTree *incomplete; /* shown with a stack that was cut */
	GTree *unnamed;	   /* distinct code locations, not samples, that got no name */
	GTree *unseen;	   /* estimates of samples that the kernel dropped before they were taken */
	/* With a wait event: the threads' time by state, shown or not. It sums to the time watched.
	 */
	GTree *time_ns;
	uint64_t reused_stack_ns; /* of that, in waits that took the kernel frames of an earlier one
				   */
};

void accounting_init(struct accounting *accounting);
void accounting_deinit(struct accounting *accounting);
/* Adds everything but `shown`, which follows the samples, unless with_shown is set. */
void accounting_add(struct accounting *sum, const struct accounting *part, bool with_shown);
/* For when a filter has left only so many whole stacks and cut ones. */
void accounting_keep_stacks(struct accounting *accounting, uint64_t whole, uint64_t cut);

json_object *accounting_to_json(const struct accounting *accounting);
/* Adds what accounting_to_json wrote, as accounting_add does without `shown`. */
void accounting_add_json(struct accounting *sum, json_object *json);
/* A new one-line summary, such as "48,211 samples taken: 48,211 shown, 0 lost". */
char *accounting_summary(const struct accounting *accounting);

GTree *tally_create(void);
/* The reason is copied. A count of zero adds no entry. */
void tally_add(GTree *tally, const char *reason, uint64_t count);
uint64_t tally_get(GTree *tally, const char *reason);
uint64_t tally_sum(GTree *tally);

#define tally_for_each(node, tally)                                                                \
	for (GTreeNode * (node) = g_tree_node_first(tally); node; (node) = g_tree_node_next(node))
#define tally_reason(node) ((const char *)g_tree_node_key(node))
#define tally_count(node) ((uint64_t)GPOINTER_TO_SIZE(g_tree_node_value(node)))
/* Its start with a wait event: "12.0 s of threads' time: 2.00 s running, 10.0 s sleeping". */
void accounting_append_times(const struct accounting *accounting, GString *line);
