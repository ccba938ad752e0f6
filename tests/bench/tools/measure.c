/*
 * measure RESULTS COMMAND...: runs the command, and appends "CPU_SECONDS WALL_SECONDS PEAK_MIB".
 * The CPU time includes all descendants. The memory is the command's own process: its peak resident
 * size plus the peak of its BPF maps. A map that it also maps counts twice.
 */
#include <dirent.h>
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define RESIDENT_EVERY_MS 10
#define MAPS_EVERY_MS 200

/* The number after `label` in a file of /proc that also has `required`; else 0. */
static double read_field(int folder, const char *path, const char *required, const char *label)
{
	char text[4096] = "";
	int fd = openat(folder, path, O_RDONLY);
	ssize_t size = read(fd, text, sizeof(text) - 1);
	const char *field = strstr(text, label);

	close(fd);
	return size > 0 && field && strstr(text, required) ? strtod(field + strlen(label), NULL)
							   : 0;
}

static double map_bytes(int process)
{
	DIR *descriptors = fdopendir(openat(process, "fdinfo", O_RDONLY));
	double bytes = 0;

	if (!descriptors)
		return 0;
	for (struct dirent *entry; (entry = readdir(descriptors));)
		bytes += read_field(dirfd(descriptors), entry->d_name, "map_type:", "memlock:");
	closedir(descriptors);
	return bytes;
}

static double now_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static double peak_bytes_until_exit(pid_t pid)
{
	struct pollfd ended = { pidfd_open(pid, 0), POLLIN };
	double resident = 0, maps = 0;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d", pid);

	int process = open(path, O_RDONLY);

	for (long ms = 0; poll(&ended, 1, RESIDENT_EVERY_MS) == 0; ms += RESIDENT_EVERY_MS) {
		double now_resident = 1024 * read_field(process, "status", "", "VmHWM:");
		double now_maps =
			ms % MAPS_EVERY_MS && now_resident <= resident ? 0 : map_bytes(process);

		resident = now_resident > resident ? now_resident : resident;
		maps = now_maps > maps ? now_maps : maps;
	}
	return resident + maps;
}

int main(int argc, char **argv)
{
	FILE *results = argc > 2 ? fopen(argv[1], "ae") : NULL;
	double start = now_seconds();
	struct rusage usage;
	int status;

	if (!results)
		errx(2, "usage: measure RESULTS COMMAND...");

	pid_t pid = fork();

	if (pid == 0) {
		execvp(argv[2], argv + 2);
		err(127, "%s", argv[2]);
	}

	double peak = peak_bytes_until_exit(pid);

	if (wait4(pid, &status, 0, &usage) < 0)
		err(1, "wait4");
	fprintf(results, "%.4f %.4f %.1f\n",
		usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
			(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
		now_seconds() - start, peak / (1 << 20));
	return fclose(results) != 0 || status != 0;
}
