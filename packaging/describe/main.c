#include <stdio.h>

#include "describe.h"

int main(int argc, char **argv)
{
	const char *reader = argc == 2 ? argv[1] : "";

	if (g_str_equal(reader, "man")) {
		describe_for_man();
	} else if (g_str_equal(reader, "bash")) {
		describe_for_bash();
	} else if (g_str_equal(reader, "zsh")) {
		describe_for_zsh();
	} else {
		fputs("Usage: describe man|bash|zsh\n", stderr);
		return HOTMAP_ERROR_USAGE;
	}
	return fflush(stdout) != 0 || ferror(stdout);
}
