/*
 * stall_file FILE: after a SIGUSR1 and until it is killed, whoever opens or reads the file waits,
 * as on a file system whose server is gone. It prints a line when it starts, and one when it
 * stalls.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/fanotify.h>
#include <unistd.h>

static void stall(int number)
{
	if (write(STDOUT_FILENO, "stalled\n", 8) == 8)
		pause();
}

int main(int argc, char **argv)
{
	int group = fanotify_init(FAN_CLASS_CONTENT, O_RDONLY);
	struct fanotify_event_metadata event;

	if (fanotify_mark(group, FAN_MARK_ADD, FAN_OPEN_PERM | FAN_ACCESS_PERM, AT_FDCWD,
			  argv[argc - 1]) != 0) {
		perror("fanotify");
		return 1;
	}
	signal(SIGUSR1, stall);
	puts("ready");
	fflush(stdout);
	while (read(group, &event, sizeof(event)) == sizeof(event)) {
		struct fanotify_response allow = { event.fd, FAN_ALLOW };

		if (write(group, &allow, sizeof(allow)) < 0)
			return 1;
		close(event.fd);
	}
	return 1;
}
