#include "base/standard_streams.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

void standard_streams_reserve(void)
{
	/* open gives the lowest free number, and O_PATH allows neither reading nor writing. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/", O_PATH | O_CLOEXEC) < 0)
			return;
}

static void mask_pipe_signal(int how)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGPIPE);
	sigprocmask(how, &signals, NULL);
}

void pipe_signal_hold(void)
{
	mask_pipe_signal(SIG_BLOCK);
}

void pipe_signal_release(void)
{
	mask_pipe_signal(SIG_UNBLOCK);
}

static void explain_wait(int signal_number)
{
	static const char message[] =
		"hotmap: interrupted: reading on until the pipe ends, to show "
		"what it held; Ctrl-C again quits\n";
	int saved = errno;

	if (write(STDERR_FILENO, message, sizeof(message) - 1) < 0)
		errno = saved;
}

struct pipe_guard pipe_guard_begin(int fd)
{
	struct pipe_guard guard = {};
	struct stat status;

	if (fstat(fd, &status) < 0 || !(S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
		return guard;
	guard.active = true;
	sigaction(SIGHUP, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL);
	sigaction(SIGINT, NULL, &guard.interrupt);
	if (guard.interrupt.sa_handler == SIG_DFL)
		sigaction(SIGINT,
			  &(struct sigaction){ .sa_handler = explain_wait,
					       .sa_flags = SA_RESTART | SA_RESETHAND },
			  NULL);
	return guard;
}

/* A hangup stays ignored: it comes from the shell and from the kernel, at different times. */
void pipe_guard_end(const struct pipe_guard *guard)
{
	if (guard->active)
		sigaction(SIGINT, &guard->interrupt, NULL);
}
