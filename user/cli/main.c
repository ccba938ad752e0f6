#include <locale.h>
#include <stdio.h>
#include <string.h>

#include "base/notice.h"
#include "cli/command.h"

const char *argp_program_version = "hotmap " HOTMAP_VERSION;

#define SLOTS 9

static void print_help(FILE *stream)
{
	fputs("Usage: hotmap COMMAND [OPTION...]\n"
	      "Shows which code is hot, and which data it waits for.\n\nCommands:\n",
	      stream);
	for (int i = 0; i < SLOTS; i++)
		if (commands[i])
			fprintf(stream, "  %-8s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\nExamples:\n"
	      "  hotmap record -o flame.svg -- make    a flame graph of a build\n"
	      "  hotmap mem -p 4121 -d 10              the data that a process waits for\n"
	      "\n'hotmap COMMAND --help' has the options of each.\n",
	      stream);
}

static int run(const struct command *command, int argc, char **argv)
{
	g_autofree char *name = g_strconcat("hotmap ", command->name, NULL);
	g_autoptr(GError) error = NULL;

	argv[0] = name;

	int status = command->run(argc, argv, &error);

	if (!error)
		return status;
	notice("%s", error->message);
	return error->domain == HOTMAP_ERROR ? error->code : HOTMAP_ERROR_FAILED;
}

int main(int argc, char **argv)
{
	/* Only the character set follows the user's locale: numbers are for scripts too. */
	setlocale(LC_CTYPE, "");
	if (argc < 2) {
		print_help(stderr);
		return HOTMAP_ERROR_USAGE;
	}
	if (g_strv_contains((const char *[]){ "--help", "-h", "-?", "help", NULL }, argv[1])) {
		print_help(stdout);
		return 0;
	}
	if (g_strv_contains((const char *[]){ "--version", "-V", NULL }, argv[1])) {
		puts(argp_program_version);
		return 0;
	}
	for (int i = 0; i < SLOTS; i++)
		if (commands[i] && strcmp(argv[1], commands[i]->name) == 0)
			return run(commands[i], argc - 1, argv + 1);
	notice("'%s' is not a command; 'hotmap --help' lists them", argv[1]);
	return HOTMAP_ERROR_USAGE;
}
