/*
 * turns WARM_SECONDS SECONDS COMMAND...: how much the profiler that started it slows a command,
 * which does one piece of work for each byte that it reads, and then writes a byte.
 *
 * The profiler's events are on for one turn of each pair. It prints the ratio of their CPU times.
 */
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>

#include "../../workloads/borrowed_events.h"

/* Long enough for each to have samples at 99 Hz, or a median would not see them. */
#define TURN_SECONDS 0.02

static struct borrowed_events events;
static int orders[2], answers[2];
static clockid_t command_clock;

static double seconds_of(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double turn(bool on, int pieces)
{
	char byte = '.';

	events_switch(&events, on);

	double start = seconds_of(command_clock);

	while (pieces-- > 0)
		if (write(orders[1], &byte, 1) != 1 || read(answers[0], &byte, 1) != 1)
			errx(1, "the command has ended");
	return seconds_of(command_clock) - start;
}

int main(int argc, char **argv)
{
	posix_spawn_file_actions_t actions;
	pid_t pid;

	if (argc < 4 || pipe(orders) < 0 || pipe(answers) < 0)
		errx(2, "usage: turns WARM_SECONDS SECONDS COMMAND...");
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, orders[0], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, answers[1], STDOUT_FILENO);
	posix_spawn_file_actions_addclose(&actions, orders[1]);
	if (posix_spawnp(&pid, argv[3], &actions, NULL, argv + 3, environ) != 0 ||
	    clock_getcpuclockid(pid, &command_clock) != 0)
		errx(1, "cannot run %s", argv[3]);
	close(answers[1]);
	events_borrow(&events, getppid());
	while (seconds_of(command_clock) < strtod(argv[1], NULL))
		turn(true, 1);

	int pieces = 1 + (int)(TURN_SECONDS / (turn(true, 10) / 10));
	double end = seconds_of(command_clock) + strtod(argv[2], NULL);

	for (bool on_first = true; seconds_of(command_clock) < end; on_first = !on_first) {
		double one = turn(on_first, pieces), other = turn(!on_first, pieces);

		printf("%f\n", on_first ? one / other : other / one);
	}
	close(orders[1]);
	return waitpid(pid, NULL, 0) < 0;
}
