#include "analysis/frame.h"

#define SUFFIX_LENGTH 4

const char *module_short_name(const struct module *module)
{
	if (!module || !module->path || !*module->path)
		return "[unknown]";

	const char *slash = strrchr(module->path, '/');

	return slash && slash[1] ? slash + 1 : module->path;
}

static const char *function_of(const struct location *location, uint32_t line)
{
	const char *function = line < location->line_count ? location->lines[line].function : NULL;

	return function && *function ? function : NULL;
}

void location_append_name_or_file(const struct location *location, uint32_t line, GString *text)
{
	const char *function = function_of(location, line);
	const char *module = function ? NULL : module_short_name(location->module);

	if (function || *module == '[')
		g_string_append(text, function ? function : module);
	else
		g_string_append_printf(text, "[%s]", module);
}

void location_append_name(const struct location *location, uint32_t line, GString *text)
{
	location_append_name_or_file(location, line, text);
	if (!location->line_count && location->function_start) {
		g_string_truncate(text, text->len - g_str_has_suffix(text->str, "]"));
		g_string_append_printf(text, "+0x%lx]", location->function_start);
	}
}

enum frame_kind location_frame_kind(const struct location *location, uint32_t line)
{
	enum module_kind kind = location->module ? location->module->kind : MODULE_UNKNOWN;

	if (kind == MODULE_KERNEL)
		return FRAME_KERNEL;
	if (kind == MODULE_STATE)
		return FRAME_STATE;
	if (line + 1 < location->line_count)
		return FRAME_INLINED;
	if (kind == MODULE_JIT)
		return FRAME_JIT;
	return function_of(location, line) ? FRAME_USER : FRAME_UNNAMED;
}

static void trim_spaces(GString *name)
{
	g_string_erase(name, 0, strspn(name->str, " "));
	while (name->len && name->str[name->len - 1] == ' ')
		g_string_truncate(name, name->len - 1);
}

/* Consumers would read "worker 3 500" as two counts. */
static void join_final_number(GString *name)
{
	char *space = strrchr(name->str, ' ');

	if (space && g_ascii_isdigit(space[1]) && !space[1 + strspn(space + 1, "0123456789.")])
		*space = '_';
}

/* A name must not pass for another kind of frame, nor end up with two suffixes. */
static void disarm_suffix(GString *name, bool gets_suffix)
{
	if (name->len < SUFFIX_LENGTH)
		return;

	char *end = name->str + name->len - SUFFIX_LENGTH;

	if (end[0] == '_' && end[1] == '[' && end[3] == ']' &&
	    strchr(gets_suffix ? "kjiw" : "kji", end[2])) {
		end[1] = '(';
		end[3] = ')';
	}
}

uint32_t frame_make_text(GString *name, enum frame_kind kind, bool last)
{
	const char *suffix = kind == FRAME_KERNEL    ? "_[k]"
			     : kind == FRAME_JIT     ? "_[j]"
			     : kind == FRAME_INLINED ? "_[i]"
						     : "";

	trim_spaces(name);
	if (!name->len)
		g_string_assign(name, "[unknown]");
	for (char *at = name->str; (at = strchr(at, ';'));)
		*at = ':';
	/* Some consumers take a line that starts with '#' for a comment, or drop a byte order mark.
	 */
	if (kind == FRAME_TASK && (*name->str == '#' || g_str_has_prefix(name->str, "\ufeff")))
		g_string_prepend_c(name, '_');
	if (last && !*suffix)
		join_final_number(name);
	disarm_suffix(name, *suffix);

	uint32_t name_length = name->len;

	g_string_append(name, suffix);
	return name_length;
}
