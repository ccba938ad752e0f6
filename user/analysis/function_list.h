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
};

struct function_list {
	GArray *entries; /* struct function_entry, by series, then by falling self */
	struct rows *rows;
	struct call_tree *tree;
	/* The keys name a place in the code, so each entry is one row, with no function or total.
	 */
	bool by_place;
};

/* A sample without a stack is listed under the name of its task. */
struct function_list *function_list_create(const struct profile *profile, const struct view *view);
void function_list_destroy(struct function_list *list);
DEFINE_AUTOPTR(function_list, function_list_destroy)
