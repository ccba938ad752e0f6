/*
 * BOLT's .fdata, for `llvm-bolt -data`. A place is "1 SYMBOL OFFSET". With branch records, each
 * line is an edge between two places; without, it is a place and its samples.
 */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "elf/symbols.h"
#include "output/optimizer/executions.h"
#include "output/optimizer/writers.h"

static bool note_namesake(const struct symbol *symbol, void *local_starts)
{
	GArray *starts = symbol->is_local ? g_hash_table_lookup(local_starts, symbol->name) : NULL;

	if (starts)
		g_array_append_val(starts, symbol->start);
	return true;
}

/* Local symbols of one name are numbered by address, as "parse/1". */
static char *name_for(const struct counted_function *function, const GArray *local_starts)
{
	g_autofree char *printable = text_printable(function->name);
	GString *name = g_string_new(printable);
	unsigned int number = 1;

	g_string_replace(name, "\\", "\\\\", 0);
	g_string_replace(name, " ", "\\ ", 0);
	for (guint i = 0; i < local_starts->len; i++)
		number += g_array_index(local_starts, uint64_t, i) < function->code->address;
	if (function->is_local)
		g_string_append_printf(name, "/%u", number);
	return g_string_free(name, false);
}

/* From each struct counted_function to BOLT's name for it. */
static GHashTable *name_functions(const struct executions *executions)
{
	g_autoptr(GHashTable) local_starts =
		g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
	GHashTable *names = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	executions_for_each(node, executions) g_hash_table_insert(
		local_starts, ((struct counted_function *)g_tree_node_value(node))->name,
		g_array_new(false, false, sizeof(uint64_t)));
	binary_each_function(executions->program->binary, note_namesake, local_starts);
	binary_each_object(executions->program->binary, note_namesake, local_starts);
	executions_for_each(node, executions)
	{
		struct counted_function *function = g_tree_node_value(node);

		g_hash_table_insert(
			names, function,
			name_for(function, g_hash_table_lookup(local_starts, function->name)));
	}
	return names;
}

static void print_place(GHashTable *names, struct code_place place, FILE *stream)
{
	if (place.function)
		fprintf(stream, "1 %s %" PRIx64 " ",
			(const char *)g_hash_table_lookup(names, place.function),
			place.instruction->address - place.function->code->address);
	else
		fputs("0 [unknown] 0 ", stream);
}

static void print_edge(GHashTable *names, const struct transfer *edge, FILE *stream)
{
	print_place(names, edge->from, stream);
	print_place(names, edge->to, stream);
	fprintf(stream, "%" PRIu64 " %" PRIu64 "\n", edge->mispredicted, edge->count);
}

/* Where a range runs on from one block into the next. To BOLT, padding is part of neither. */
static void print_fall_throughs(GHashTable *names, struct counted_function *function, FILE *stream)
{
	const struct instruction *instructions = function->code->instructions;
	struct code_place last = { function, instructions };

	for (size_t i = 1; i < function->code->count; i++) {
		if (!instructions[i - 1].is_padding || function->counts[i - 1].starts_block)
			last.instruction = &instructions[i - 1];

		struct transfer edge = { last,
					 { function, &instructions[i] },
					 function->counts[i - 1].runs -
						 function->counts[i - 1].ranges_ended };

		if (edge.count && function->counts[i].starts_block &&
		    instruction_runs_on(last.instruction) && !last.instruction->is_padding)
			print_edge(names, &edge, stream);
	}
}

static void print_samples(GHashTable *names, struct counted_function *function, FILE *stream)
{
	for (size_t i = 0; i < function->code->count; i++) {
		if (function->counts[i].samples == 0)
			continue;
		print_place(names,
			    (struct code_place){ function, &function->code->instructions[i] },
			    stream);
		fprintf(stream, "%.0f\n", MAX(round(function->counts[i].samples), 1));
	}
}

bool bolt_write(const struct profile *profile, const struct view *view, FILE *stream,
		GError **error)
{
	g_autoptr(executions) executions = executions_count(profile, view, error);

	if (!executions)
		return false;

	g_autoptr(GHashTable) names = name_functions(executions);

	/* Told of cycles, BOLT divides a block's samples by its length. That suits time as well. */
	if (!executions->has_branches) {
		fprintf(stream, "no_lbr %s\n",
			g_strcmp0(executions->event->unit, "nanoseconds") == 0
				? "cycles"
				: executions->event->name);
		executions_for_each(node, executions)
			print_samples(names, g_tree_node_value(node), stream);
		return true;
	}
	for (guint i = 0; i < executions->transfers->len; i++)
		print_edge(names, &g_array_index(executions->transfers, struct transfer, i),
			   stream);
	executions_for_each(node, executions)
		print_fall_throughs(names, g_tree_node_value(node), stream);
	return true;
}
