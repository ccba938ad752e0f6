/* floor HZ COMMAND...: runs the command under the sampling timer, with the samples thrown away. */
#include <err.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 3)
		errx(2, "usage: floor HZ COMMAND...");

	/* With no ring buffer and no BPF program, the interrupt is all that is left. */
	struct perf_event_attr timer = {
		.size = sizeof(timer),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = 1000000000 / strtol(argv[1], NULL, 10),
		.inherit = 1,
	};
	int status;

	if (syscall(SYS_perf_event_open, &timer, 0, -1, -1, PERF_FLAG_FD_CLOEXEC) < 0)
		err(1, "perf_event_open");
	if (fork() == 0) {
		execvp(argv[2], argv + 2);
		err(127, "%s", argv[2]);
	}
	return wait(&status) < 0 || status != 0;
}
