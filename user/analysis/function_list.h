/* The functions of a profile of stacks, with their own samples and those of their callees. */
#pragma once

#include "analysis/call_tree.h"
#include "analysis/rows.h"
#include "analysis/view.h"

struct function_entry {
	const struct row *row; /* its values of the keys of --by */
	const char *function;
	uint8_t series;
	uint64_t self;	 /* samples */
	uint64_t total;	 /* a recursive function counts once for each sample */
	uint64_t weight; /* of its own samples */
	uint64_t total_weight;
	struct hidden_code hidden;
};

struct function_list {
	GArray *entries; /* struct function_entry, by series, then the heaviest first */
	struct rows *rows;
	struct call_tree *tree;
	/* Each entry is one row, with no function or total: a place in the code, or --totals. */
	bool by_place;
	bool by_weight; /* shares and order are by weight, not by samples */
	bool sort_by_total;
};

static inline uint64_t function_self(const struct function_list *list,
				     const struct function_entry *entry)
{
	return list->by_weight ? entry->weight : entry->self;
}

static inline uint64_t function_total(const struct function_list *list,
				      const struct function_entry *entry)
{
	return list->by_weight ? entry->total_weight : entry->total;
}

/* Whether the keys name a place in the code that is finer or coarser than a function. */
bool keys_name_place(const struct by_keys *by);

/* A sample without a stack is listed under the name of its task. */
struct function_list *function_list_create(const struct profile *profile, const struct view *view);
void function_list_destroy(struct function_list *list);
DEFINE_AUTOPTR(function_list, function_list_destroy)
