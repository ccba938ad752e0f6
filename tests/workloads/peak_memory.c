/*
 * peak_memory RESULT COMMAND...: runs the command, and writes the most MiB that its process held at
 * one time in anonymous memory and BPF maps. It looks every few milliseconds, from the moment that
 * the command has a perf event open.
 */
#include <err.h>
#include <glob.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EVERY_US 5000
#define MAPS_EVERY 20

/* The number after `label` in a file that also has `required`; else 0. */
static double field_of(const char *path, const char *required, const char *label)
{
	char text[4096] = "";
	FILE *file = fopen(path, "re");

	if (!file)
		return 0;
	text[fread(text, 1, sizeof(text) - 1, file)] = 0;
	fclose(file);

	const char *field = strstr(text, label);

	return field && strstr(text, required) ? strtod(field + strlen(label), NULL) : 0;
}

static double sum_over_descriptors(pid_t pid, const char *folder, double (*of)(const char *path))
{
	char pattern[64];
	glob_t found = {};
	double sum = 0;

	snprintf(pattern, sizeof(pattern), "/proc/%d/%s/*", pid, folder);
	glob(pattern, GLOB_NOSORT, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		sum += of(found.gl_pathv[i]);
	globfree(&found);
	return sum;
}

static double map_bytes(const char *path)
{
	return field_of(path, "map_type:", "memlock:");
}

static double is_perf_event(const char *path)
{
	char target[64] = "";

	return readlink(path, target, sizeof(target) - 1) > 0 && strstr(target, "[perf_event]");
}

int main(int argc, char **argv)
{
	FILE *result = argc > 2 ? fopen(argv[1], "we") : NULL;
	double peak = 0, maps = 0;
	char status_path[32];
	bool sampling = false;
	int status = 1;

	if (!result)
		errx(2, "usage: peak_memory RESULT COMMAND...");

	pid_t pid = fork();

	if (pid == 0) {
		execvp(argv[2], argv + 2);
		err(127, "%s", argv[2]);
	}
	snprintf(status_path, sizeof(status_path), "/proc/%d/status", pid);
	for (long look = 0; waitpid(pid, &status, WNOHANG) == 0; look++, usleep(EVERY_US)) {
		sampling = sampling || sum_over_descriptors(pid, "fd", is_perf_event) > 0;
		if (!sampling)
			continue;

		double heap = 1024 * field_of(status_path, "", "RssAnon:");

		if (heap + maps > peak || look % MAPS_EVERY == 0)
			maps = sum_over_descriptors(pid, "fdinfo", map_bytes);
		if (heap + maps > peak)
			peak = heap + maps;
	}
	fprintf(result, "%.1f\n", peak / (1 << 20));
	return fclose(result) != 0 || status != 0;
}
