/*
 * How often each instruction of a program ran, which is what optimizers ask. Branch records say it.
 * Plain samples give an estimate: a basic block's samples over its number of instructions.
 * Either way the counts are relative to one another.
 */
#pragma once

#include "arch/function.h"
#include "output/optimizer/program.h"

struct counted_instruction {
	double samples;	       /* in units of the profile's mean period */
	uint64_t runs;	       /* how often it ran */
	uint64_t ranges_ended; /* how many ranges of the branch records end with it */
	bool starts_block;
};

struct counted_function {
	char *name; /* its symbol's */
	bool is_local;
	bool has_run; /* else it is only the target of a branch */
	struct function_code *code;
	struct counted_instruction *counts; /* one for each of code->instructions */
};

/* An instruction. Both members are NULL outside the program's functions. */
struct code_place {
	struct counted_function *function;
	const struct instruction *instruction;
};

/* A taken branch, jump or call; never a return. From plain samples there are only calls. */
struct transfer {
	struct code_place from, to;
	uint64_t count;
	uint64_t mispredicted;
};

struct executions {
	struct program *program;
	const struct profile_event *event;
	bool has_branches;
	GTree *functions;  /* struct counted_function, by address */
	GArray *transfers; /* each pair of places once, by address */
};

/* Fails, with the cure, unless the profile has running code of a binary that is at hand. */
struct executions *executions_count(const struct profile *profile, const struct view *view,
				    GError **error);
void executions_destroy(struct executions *executions);
DEFINE_AUTOPTR(executions, executions_destroy)

#define executions_for_each(node, executions)                                                      \
	for (GTreeNode * (node) = g_tree_node_first((executions)->functions); node;                \
	     (node) = g_tree_node_next(node))

static inline struct counted_instruction *counts_at(struct code_place place)
{
	return &place.function->counts[place.instruction - place.function->code->instructions];
}

static inline bool place_is_entry(struct code_place place)
{
	return place.function && place.instruction == place.function->code->instructions;
}
