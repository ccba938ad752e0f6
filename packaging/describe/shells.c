/* The tables of packaging/completion.bash and packaging/completion.zsh. */
#include <stdio.h>

#include "describe.h"

static const struct {
	const char *bash; /* a case of _hotmap_value */
	const char *zsh;  /* an action of _arguments; %s is the choices */
} actions[] = {
	[VALUE_NONE] = { "none", " " },
	[VALUE_TEXT] = { "text", " " },
	[VALUE_FILE] = { "file", "_files" },
	[VALUE_FOLDER] = { "folder", "_files -/" },
	[VALUE_PID] = { "pid", "_sequence _pids" },
	[VALUE_CGROUP] = { "cgroup", "_files -/ -W /sys/fs/cgroup" },
	[VALUE_EVENT] = { "event", "_hotmap_events" },
	[VALUE_CHOICE] = { "choice", "(%s)" },
	[VALUE_CHOICES] = { "choices", "_sequence compadd - %s" },
	[VALUE_COMMAND] = { "command", "_normal" },
};

static void print_bash_command(const struct command *command)
{
	g_autoptr(GArray) options = describe_options(command);

	printf("\t%s)\n\t\toperands=%s\n\t\tvalues=(\n", command->name,
	       actions[describe_operands(command)].bash);
	for (guint i = 0; i < options->len; i++) {
		const struct described_option *option =
			&g_array_index(options, struct described_option, i);
		const char *action = actions[option->kind].bash;

		printf("\t\t\t[--%s]='%s %s'\n", option->name, action, option->choices);
		if (option->letter)
			printf("\t\t\t[-%c]='%s %s'\n", option->letter, action, option->choices);
	}
	puts("\t\t\t[--help]=none\n\t\t)\n\t\t;;");
}

void describe_for_bash(void)
{
	fputs("\t'') commands=(", stdout);
	for (const struct command *const *command = commands; *command; command++)
		printf(" %s", (*command)->name);
	puts(" ) ;;");
	for (const struct command *const *command = commands; *command; command++)
		print_bash_command(*command);
}

static void print_zsh_word(const char *word)
{
	g_autofree char *quoted = g_shell_quote(word);

	printf("\t\t\t%s\n", quoted);
}

/* Any option may be given again, so none is dropped from the list once it is on the line. */
static void print_zsh_option(const struct described_option *option, const char *spelling,
			     const char *joint)
{
	g_autoptr(GString) help = g_string_new(option->help);
	g_autoptr(GString) spec = g_string_new(NULL);

	g_string_replace(help, "\\", "\\\\", 0);
	g_string_replace(help, "]", "\\]", 0);
	g_string_printf(spec, "*%s%s[%s]", spelling, option->value_name ? joint : "", help->str);
	if (option->value_name) {
		g_autoptr(GString) label = g_string_new(option->value_name);

		g_string_replace(label, ":", "\\:", 0);
		g_string_append_printf(spec, ":%s:", label->str);
		g_string_append_printf(spec, actions[option->kind].zsh, option->choices);
	}
	print_zsh_word(spec->str);
}

static void print_zsh_command(const struct command *command)
{
	g_autoptr(GArray) options = describe_options(command);
	enum value_kind operands = describe_operands(command);
	/* With two colons, the action sees only the operands, as if they were a line of their own.
	 */
	g_autofree char *rest = g_strconcat(operands == VALUE_COMMAND ? "(-)*::" : "*:", "operand:",
					    actions[operands].zsh, NULL);

	printf("\t%s)\n\t\tspecs=(\n", command->name);
	for (guint i = 0; i < options->len; i++) {
		const struct described_option *option =
			&g_array_index(options, struct described_option, i);
		g_autofree char *long_spelling = g_strconcat("--", option->name, NULL);

		print_zsh_option(option, long_spelling, "=");
		if (option->letter)
			print_zsh_option(option, (char[]){ '-', option->letter, '\0' }, "+");
	}
	print_zsh_word("--help[Show the options and examples]");
	if (operands != VALUE_NONE)
		print_zsh_word(rest);
	puts("\t\t)\n\t\t;;");
}

void describe_for_zsh(void)
{
	puts("\t'')\n\t\tspecs=(");
	for (const struct command *const *command = commands; *command; command++) {
		g_autofree char *entry =
			g_strjoin(":", (*command)->name, (*command)->summary, NULL);

		print_zsh_word(entry);
	}
	puts("\t\t)\n\t\t;;");
	for (const struct command *const *command = commands; *command; command++)
		print_zsh_command(*command);
}
