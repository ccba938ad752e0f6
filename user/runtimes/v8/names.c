/* From a description of code, and an offset in it, to functions, files and lines. */
#include "runtimes/v8/maglev.h"
#include "runtimes/v8/positions.h"
#include "runtimes/v8/scripts.h"

/* Functions with no name are told apart by where they start. */
static char *anonymous_name(struct runtime_naming *naming, const struct part *function,
			    const char *file)
{
	g_autofree char *base = file ? g_path_get_basename(file) : NULL;
	uint32_t line = v8_script_line(naming, function->head.script, function->head.start);

	if (!file)
		return g_strdup("(anonymous)");
	return line ? g_strdup_printf("(anonymous %s:%u)", base, line)
		    : g_strdup_printf("(anonymous %s)", base);
}

static bool add_line(struct runtime_naming *naming, const struct part *function, uint64_t position)
{
	g_autofree char *name = v8_part_text(*function);

	if (!name)
		return false;

	char *file = v8_script_file(naming, function->head.script);

	runtime_add_line(
		naming, *name ? g_steal_pointer(&name) : anonymous_name(naming, function, file),
		file, v8_script_line(naming, function->head.script, POSITION_CHARACTER(position)));
	return true;
}

/* Adds the functions that are inlined at the offset, and returns the position in the outer one. */
static uint64_t add_inlined(struct runtime_naming *naming, const struct part *outer,
			    struct cursor parts, int64_t offset)
{
	g_autoptr(GArray) all = v8_all_parts(parts);
	const struct part *functions = (const void *)all->data;

	/* The last two are the tables. Without room for those, the last is a function's. */
	if (all->len < 2 || functions[all->len - 1].head.script ||
	    functions[all->len - 2].head.script)
		return NO_POSITION;

	struct cursor inlinings = functions[all->len - 2].data;
	uint64_t position = v8_position_at(outer, functions[all->len - 1], offset);

	while (POSITION_INLINING(position)) {
		struct inlining inlining = v8_inlining_of(inlinings, position);

		if (naming->lines->len == MOST_NESTED || inlining.function < -1 ||
		    inlining.function >= (int64_t)all->len - 2 ||
		    !add_line(naming, inlining.function < 0 ? outer : &functions[inlining.function],
			      position)) {
			/* With a link missing, the rest would have the wrong caller. */
			g_array_set_size(naming->lines, 0);
			return NO_POSITION;
		}
		position = inlining.call;
	}
	return position;
}

bool v8_name(const struct code_message *code, size_t bytes, uint32_t position,
	     struct runtime_naming *naming)
{
	const struct v8_description *description = (const void *)code;
	struct cursor parts;

	if (!v8_open_parts(code, bytes, &parts) || description->form > V8_REGEXP)
		return false;
	if (description->form == V8_REGEXP) {
		runtime_add_line(naming, g_strdup("(regular expression)"), NULL, 0);
		return true;
	}

	struct part function = v8_next_part(&parts);
	int64_t offset = (int64_t)description->base + position;
	uint64_t source = NO_POSITION;

	if (description->form == V8_BASELINE)
		offset = v8_bytecode_offset_at(&parts, offset);
	if (description->form == V8_OPTIMISED)
		source = add_inlined(naming, &function, parts, offset);
	else if (description->form == V8_INTERPRETED || description->form == V8_BASELINE)
		source = v8_position_at(&function, v8_next_part(&parts), offset);
	return add_line(naming, &function, source);
}

GBytes *v8_shrink(const struct code_message *code, size_t bytes)
{
	const struct v8_description *description = (const void *)code;
	struct cursor parts;

	if (!v8_open_parts(code, bytes, &parts))
		return NULL;
	if (description->form == V8_MAGLEV)
		return v8_give_maglev_positions(description, parts);
	return description->form == V8_PIECE ? v8_keep_line_ends(code, v8_next_part(&parts)) : NULL;
}
