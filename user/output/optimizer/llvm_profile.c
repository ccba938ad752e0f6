/*
 * LLVM's text sample profile. Counts go by source line, numbered from the function's own, so that
 * they outlast changes elsewhere in the file. Inlined code nests under the line of its call.
 */
#include <inttypes.h>

#include "base/text.h"
#include "elf/debug_info.h"
#include "output/optimizer/executions.h"
#include "output/optimizer/writers.h"

#define LINE_OFFSET_MASK 0xffff
#define CURE                                                                                       \
	"build it with -g or -gline-tables-only, and -fdebug-info-for-profiling; then profile "    \
	"that"

/* A function, or one inlined call of it. */
struct body {
	char *name;
	uint64_t total; /* the bytes of code that ran, as llvm-profgen has it */
	uint64_t entries;
	GTree *lines; /* struct line, by line_key */
};

struct line {
	bool has_code;
	uint64_t runs;	/* of the instruction that ran most */
	GTree *calls;	/* a tally, by callee */
	GTree *inlined; /* struct body, by name */
};

static void destroy_body(void *item)
{
	struct body *body = item;

	g_tree_unref(body->lines);
	g_free(body->name);
	g_free(body);
}

static void destroy_line(void *item)
{
	struct line *line = item;

	g_tree_unref(line->calls);
	g_tree_unref(line->inlined);
	g_free(line);
}

static GTree *bodies_create(void)
{
	return g_tree_new_full(text_compare, NULL, NULL, destroy_body);
}

static int compare_line_keys(const void *one, const void *other, void *unused)
{
	return ((uintptr_t)one > (uintptr_t)other) - ((uintptr_t)one < (uintptr_t)other);
}

/* The format has no escapes: a space parts its fields, and a digit starts a count. */
static char *name_of(const struct source_frame *frame)
{
	char *name = g_strdelimit(text_printable(frame->linkage_name ?: frame->function), " ", '_');

	if (strchr("0123456789#[!", *name)) {
		g_autofree char *bare = name;

		return g_strconcat("_", bare, NULL);
	}
	return name;
}

static struct body *body_for(GTree *bodies, const struct source_frame *frame)
{
	g_autofree char *name = name_of(frame);
	struct body *body = g_tree_lookup(bodies, name);

	if (body)
		return body;
	body = g_new0(struct body, 1);
	body->name = g_steal_pointer(&name);
	body->lines = g_tree_new_full(compare_line_keys, NULL, NULL, destroy_line);
	g_tree_insert(bodies, body->name, body);
	return body;
}

/*
 * LLVM packs numbers into a discriminator: which of the line's blocks it is, and then for how many
 * iterations an unrolled or vectorized instruction stands. Each takes 1 bit if it is 0, else 7
 * or 14.
 */
static uint32_t take_component(uint32_t *discriminator)
{
	uint32_t bits = *discriminator;

	*discriminator >>= bits & 1 ? 1 : bits & 0x40 ? 14 : 7;
	if (bits & 1)
		return 0;
	return (bits >> 1 & 0x1f) | (bits & 0x40 ? bits >> 2 & 0xfe0 : 0);
}

static uint32_t iterations_of(const struct source_frame *frame)
{
	uint32_t discriminator = frame->discriminator;

	take_component(&discriminator);
	return take_component(&discriminator) ?: 1;
}

static struct line *line_for(struct body *body, const struct source_frame *frame)
{
	uint32_t discriminator = frame->discriminator;
	uint64_t offset = (frame->line - frame->function_line) & LINE_OFFSET_MASK;
	void *key = GSIZE_TO_POINTER(offset << 32 | take_component(&discriminator));
	struct line *line = g_tree_lookup(body->lines, key);

	if (line)
		return line;
	line = g_new0(struct line, 1);
	line->calls = tally_create();
	line->inlined = bodies_create();
	g_tree_insert(body->lines, key, line);
	return line;
}

/* 0 unless DWARF gives each frame a name, and the line at which its function starts. */
static size_t frames_at(struct binary *binary, uint64_t address, struct source_frame *frames)
{
	size_t count = binary_source_frames(binary, address, frames);

	for (size_t i = 0; i < count; i++)
		if (!frames[i].function_line || !(frames[i].linkage_name ?: frames[i].function))
			return 0;
	return count;
}

/* Adds the runs to each body around the instruction. Returns its line, or NULL if it has none. */
static struct line *add_instruction(GTree *functions, struct binary *binary,
				    const struct instruction *instruction, uint64_t runs)
{
	struct source_frame frames[MAX_SOURCE_FRAMES];
	size_t count = frames_at(binary, instruction->address, frames);
	struct line *line = NULL;

	if (!count || !frames[0].line)
		return NULL;
	while (count--) {
		struct body *body = body_for(line ? line->inlined : functions, &frames[count]);

		body->total += runs * instruction->length;
		line = line_for(body, &frames[count]);
	}
	line->has_code = true;
	line->runs = MAX(line->runs, runs * iterations_of(&frames[0]));
	return line;
}

static void add_call(GTree *functions, struct binary *binary, const struct transfer *call)
{
	struct source_frame frames[MAX_SOURCE_FRAMES];
	size_t count = frames_at(binary, call->to.instruction->address, frames);

	/* The cold part of a function has a symbol of its own, and is no function. */
	if (!count || !call->count || strstr(call->to.function->name, ".cold"))
		return;

	struct body *callee = body_for(functions, &frames[count - 1]);
	struct line *line = call->from.function
				    ? add_instruction(functions, binary, call->from.instruction, 0)
				    : NULL;

	callee->entries += call->count;
	if (line)
		tally_add(line->calls, callee->name, call->count);
}

static void print_line_key(GTreeNode *node, int depth, FILE *stream)
{
	uint64_t key = GPOINTER_TO_SIZE(g_tree_node_key(node));

	fprintf(stream, "%*s%" PRIu64, depth, "", key >> 32);
	if ((uint32_t)key)
		fprintf(stream, ".%u", (uint32_t)key);
	fputs(": ", stream);
}

static void print_lines(const struct body *body, int depth, FILE *stream)
{
	tally_for_each(node, body->lines) {
		const struct line *line = g_tree_node_value(node);

		if (line->has_code) {
			print_line_key(node, depth, stream);
			fprintf(stream, "%" PRIu64, line->runs);
			tally_for_each(call, line->calls)
				fprintf(stream, " %s:%" PRIu64, tally_reason(call),
					tally_count(call));
			fputc('\n', stream);
		}
		tally_for_each(call, line->inlined) {
			const struct body *inlined = g_tree_node_value(call);

			print_line_key(node, depth, stream);
			fprintf(stream, "%s:%" PRIu64 "\n", inlined->name, inlined->total);
			print_lines(inlined, depth + 1, stream);
		}
	}
}

static int compare_totals(const void *one_item, const void *other_item)
{
	const struct body *one = *(void *const *)one_item, *other = *(void *const *)other_item;

	return (one->total < other->total) - (one->total > other->total);
}

/* False if none has run. */
static bool print_functions(GTree *functions, FILE *stream)
{
	g_autoptr(GPtrArray) bodies = g_ptr_array_new();

	tally_for_each(node, functions)
		if (((struct body *)g_tree_node_value(node))->total)
			g_ptr_array_add(bodies, g_tree_node_value(node));
	g_ptr_array_sort(bodies, compare_totals);
	for (guint i = 0; i < bodies->len; i++) {
		const struct body *body = bodies->pdata[i];

		fprintf(stream, "%s:%" PRIu64 ":%" PRIu64 "\n", body->name, body->total,
			body->entries);
		print_lines(body, 1, stream);
	}
	return bodies->len;
}

static bool check_lines(struct binary *binary, const char *path, GError **error)
{
	return binary_find_section(binary, ".debug_line", &(struct segment){}) ||
	       binary_debug_elf(binary) || binary_dwarf(binary) ||
	       error_failed(error, "%s has no line tables; " CURE, path);
}

bool optimizer_check_binary(const char *path, bool needs_lines, GError **error)
{
	g_autoptr(binary) binary = program_open_named(path, error);

	return binary && (!needs_lines || check_lines(binary, path, error));
}

bool llvm_profile_write(const struct profile *profile, const struct view *view, FILE *stream,
			GError **error)
{
	g_autoptr(executions) executions = executions_count(profile, view, error);
	g_autoptr(GTree) functions = bodies_create();

	if (!executions)
		return false;

	struct binary *binary = executions->program->binary;

	if (!check_lines(binary, executions->program->path, error))
		return false;
	/* A line with a count of 0 is cold. One with no count would be guessed from its neighbours.
	 */
	executions_for_each(node, executions)
	{
		const struct counted_function *function = g_tree_node_value(node);

		for (size_t i = 0; function->has_run && i < function->code->count; i++)
			add_instruction(functions, binary, &function->code->instructions[i],
					function->counts[i].runs);
	}
	for (guint i = 0; i < executions->transfers->len; i++) {
		const struct transfer *transfer =
			&g_array_index(executions->transfers, struct transfer, i);

		if (place_is_entry(transfer->to))
			add_call(functions, binary, transfer);
	}
	return print_functions(functions, stream) ||
	       error_failed(error,
			    "the line tables of %s do not say where its sampled functions "
			    "start; " CURE,
			    executions->program->path);
}
