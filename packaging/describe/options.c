#include <string.h>

#include "describe.h"
#include "output/diff/diff.h"
#include "output/format.h"

static const struct {
	const char *value_name;
	enum value_kind kind;
} kinds[] = {
	{ "FILE", VALUE_FILE },	  { "DIR", VALUE_FOLDER },  { "PID,...", VALUE_PID },
	{ "PATH", VALUE_CGROUP }, { "EVENT", VALUE_EVENT }, { "EVENT,...", VALUE_EVENT },
};

static bool takes_format(const char *command, const char *word)
{
	if (strcmp(command, "diff") == 0)
		return g_strv_contains(diff_formats, word);
	return format_by_name(word, NULL);
}

static bool takes_key(const char *command, const char *word)
{
	int key = NAME_INDEX(by_key_names, word);

	if (key >= 0 && strcmp(command, "record") == 0)
		return view_suits_kind(&(struct by_keys){ { key }, 1 }, 0, PROFILE_STACKS, NULL);
	return key >= 0;
}

static bool takes_word(const char *command, const char *option, const char *word)
{
	if (strcmp(option, "format") == 0)
		return takes_format(command, word);
	if (strcmp(option, "by") == 0)
		return takes_key(command, word);
	if (strcmp(option, "source") == 0)
		return NAME_INDEX(source_names, word) >= SOURCE_PEBS;
	if (strcmp(option, "op") == 0)
		return NAME_INDEX(op_names, word) >= OP_LOAD;
	return false;
}

/* The help of an option names the values that it takes. Only the levels are too many for that. */
static char *choices_of(const char *command, const struct argp_option *option)
{
	g_auto(GStrv) words = g_strsplit_set(option->doc, " ,;()", -1);
	GString *choices = g_string_new(NULL);

	for (int i = 0; strcmp(option->name, "level") == 0 && i < LEVEL_COUNT; i++)
		g_string_append_printf(choices, "%s ", level_names[i]);
	for (char **word = words; *word; word++)
		if (**word && takes_word(command, option->name, *word))
			g_string_append_printf(choices, "%s ", *word);
	return g_strchomp(g_string_free(choices, false));
}

static enum value_kind kind_of(const char *value_name, const char *choices)
{
	if (!value_name)
		return VALUE_NONE;
	if (*choices)
		return g_str_has_suffix(value_name, ",...") ? VALUE_CHOICES : VALUE_CHOICE;
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (strcmp(value_name, kinds[i].value_name) == 0)
			return kinds[i].kind;
	return VALUE_TEXT;
}

static void add_option(GArray *all, const char *command, const struct argp_option *option,
		       int group, const char *heading)
{
	struct described_option described = {
		.name = option->name,
		.letter = option->key < 0x80 ? (char)option->key : '\0',
		.value_name = option->arg,
		.help = option->doc,
		.choices = choices_of(command, option),
		.group = group,
		.heading = heading,
	};

	described.kind = kind_of(option->arg, described.choices);
	g_array_append_val(all, described);
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the tables nest */
static void add_table(GArray *all, const char *command, const struct argp *argp, int group,
		      const char *heading)
{
	int own_group = group;

	for (const struct argp_option *at = argp->options; at && (at->name || at->doc); at++) {
		own_group = at->group ?: own_group;
		if (!at->name)
			heading = at->doc;
		else if (!(at->flags & OPTION_HIDDEN))
			add_option(all, command, at, own_group, g_steal_pointer(&heading));
	}
	for (const struct argp_child *child = argp->children; child && child->argp; child++)
		add_table(all, command, child->argp, child->group ?: group, child->header);
}

static int compare_groups(const void *a, const void *b)
{
	return ((const struct described_option *)a)->group -
	       ((const struct described_option *)b)->group;
}

static void clear_option(void *option)
{
	g_free(((struct described_option *)option)->choices);
}

GArray *describe_options(const struct command *command)
{
	GArray *all = g_array_new(false, false, sizeof(struct described_option));

	g_array_set_clear_func(all, clear_option);
	add_table(all, command->name, command->argp, 0, NULL);
	g_array_sort(all, compare_groups);
	return all;
}

enum value_kind describe_operands(const struct command *command)
{
	const char *operands = command->argp->args_doc;

	if (!operands)
		return VALUE_NONE;
	if (strstr(operands, "COMMAND"))
		return VALUE_COMMAND;
	return strstr(operands, "PATTERN") ? VALUE_TEXT : VALUE_FILE;
}
