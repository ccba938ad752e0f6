#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/notice.h"
#include "base/standard_streams.h"
#include "cli/command.h"

const char *argp_program_version = "hotmap " HOTMAP_VERSION;

static void print_help(FILE *stream)
{
	fputs("Usage: hotmap COMMAND [OPTION...]\n"
	      "Shows which code is hot, and which data it waits for.\n\nCommands:\n",
	      stream);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(stream, "  %-8s %s\n", (*command)->name, (*command)->summary);
	fputs("\nExamples:\n"
	      "  hotmap record -o flame.svg -- make    a flame graph of a build\n"
	      "  hotmap mem -p 4121 -d 10              the data that a process waits for\n"
	      "\n'hotmap help COMMAND' has the options and examples of each.\n",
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

static int run_named(int argc, char **argv)
{
	for (const struct command *const *command = commands; *command; command++)
		if (strcmp(argv[0], (*command)->name) == 0)
			return run(*command, argc, argv);
	notice("'%s' is not a command; 'hotmap --help' lists them", argv[0]);
	return HOTMAP_ERROR_USAGE;
}

static bool asks_for_help(const char *word)
{
	return g_strv_contains((const char *[]){ "--help", "-h", "-?", "help", NULL }, word);
}

/* At exit, since argp ends the program itself after --help. */
static void check_standard_output(int status, void *unused)
{
	if (status || (fflush(stdout) == 0 && !ferror(stdout)))
		return;
	notice("cannot write standard output: %s", g_strerror(errno));
	_exit(HOTMAP_ERROR_FAILED);
}

int main(int argc, char **argv)
{
	standard_streams_reserve();
	on_exit(check_standard_output, NULL);
	/* Only the character set follows the user's locale: numbers are for scripts too. */
	setlocale(LC_CTYPE, "");
	if (argc < 2) {
		print_help(stderr);
		return HOTMAP_ERROR_USAGE;
	}
	if (asks_for_help(argv[1])) {
		if (argc > 2 && !asks_for_help(argv[2]))
			return run_named(2, (char *[]){ argv[2], "--help", NULL });
		print_help(stdout);
		return 0;
	}
	if (g_strv_contains((const char *[]){ "--version", "-V", NULL }, argv[1])) {
		puts(argp_program_version);
		return 0;
	}
	return run_named(argc - 1, argv + 1);
}
