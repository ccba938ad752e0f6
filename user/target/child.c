#include "target/child.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "base/quantity.h"

#define STATUS_NOT_RUNNABLE 126
#define STATUS_NOT_FOUND 127
#define STATUS_SIGNALLED 128

struct child {
	const char *name;
	pid_t pid;
	int pidfd;
	int release_fd; /* a byte lets it go on */
	int failure_fd; /* gives an errno, or nothing once the exec has closed it */
	bool ended;
	int status;
	struct rusage usage;
};

static _Noreturn void hold_then_run(char **command, bool output_to_stderr, int release_fd,
				    int failure_fd)
{
	sigset_t none;
	char byte;

	if (read(release_fd, &byte, 1) != 1)
		_exit(1);
	if (output_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvp(command[0], command);

	int cause = errno;

	_exit(write(failure_fd, &cause, sizeof(cause)) > 0 ? STATUS_NOT_FOUND : 1);
}

struct child *child_fork(char **command, bool output_to_stderr, GError **error)
{
	int release[2], failure[2];

	if (pipe2(release, O_CLOEXEC) < 0 || pipe2(failure, O_CLOEXEC) < 0) {
		error_errno(error, "cannot prepare to run %s", command[0]);
		return NULL;
	}

	/* Were it ignored, the kernel would discard the exit status. */
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	pid_t pid = fork();

	if (pid == 0) {
		signal(SIGCHLD, inherited);
		close(release[1]);
		hold_then_run(command, output_to_stderr, release[0], failure[1]);
	}

	g_autoptr(child) child = g_new(struct child, 1);

	*child = (struct child){ command[0], pid, pid > 0 ? pidfd_open(pid, 0) : -1, release[1],
				 failure[0] };
	close_fd(&release[0]);
	close_fd(&failure[1]);
	if (child->pidfd < 0) {
		error_errno(error, "cannot start a process for %s", command[0]);
		return NULL;
	}
	return g_steal_pointer(&child);
}

bool child_release(struct child *child, GError **error)
{
	bool released = write(child->release_fd, "", 1) == 1;
	int cause;

	close_fd(&child->release_fd);
	if (!released)
		return error_errno(error, "cannot start %s", child->name);
	if (read(child->failure_fd, &cause, sizeof(cause)) != sizeof(cause))
		return true;
	waitpid(child->pid, NULL, 0);
	child->ended = true;
	g_set_error(error, HOTMAP_ERROR, cause == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_RUNNABLE,
		    "cannot run %s: %s; check its name, its permissions and PATH", child->name,
		    g_strerror(cause));
	return false;
}

void child_destroy(struct child *child)
{
	if (!child)
		return;

	bool held = child->release_fd >= 0 && child->pid > 0;

	close_fd(&child->release_fd);
	if (held && !child->ended)
		waitpid(child->pid, NULL, 0);
	close_fd(&child->failure_fd);
	close_fd(&child->pidfd);
	g_free(child);
}

pid_t child_pid(const struct child *child)
{
	return child->pid;
}

int child_fd(const struct child *child)
{
	return child->pidfd;
}

bool child_has_ended(struct child *child)
{
	int status;

	if (!child->ended && wait4(child->pid, &status, WNOHANG, &child->usage) == child->pid) {
		child->ended = true;
		child->status = WIFSIGNALED(status) ? STATUS_SIGNALLED + WTERMSIG(status)
						    : WEXITSTATUS(status);
	}
	return child->ended;
}

int child_status(const struct child *child)
{
	return child->status;
}

static int64_t nanoseconds(struct timeval time)
{
	return time.tv_sec * NS_PER_SECOND + time.tv_usec * 1000;
}

bool child_cpu_time(const struct child *child, int64_t *user_ns, int64_t *system_ns)
{
	*user_ns = nanoseconds(child->usage.ru_utime);
	*system_ns = nanoseconds(child->usage.ru_stime);
	return child->ended;
}
