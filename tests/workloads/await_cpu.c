/*
 * await_cpu PID SECONDS: exits once that process has had so much more CPU time. As the command of
 * a run on PID, it gives as many samples on a busy machine as on an idle one.
 */
#include <err.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double seconds_of(clockid_t clock)
{
	struct timespec now;

	if (clock_gettime(clock, &now))
		errx(1, "the process has ended");
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
	clockid_t clock;

	if (argc != 3 || clock_getcpuclockid((pid_t)strtol(argv[1], NULL, 10), &clock))
		errx(2, "usage: await_cpu PID SECONDS");

	double end = seconds_of(clock) + strtod(argv[2], NULL);

	while (seconds_of(clock) < end)
		usleep(20000);
	return 0;
}
