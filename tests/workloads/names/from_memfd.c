/* from_memfd ARG...: runs the program on standard input from a file that has no path. */
#include <err.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int fd = memfd_create("program", MFD_CLOEXEC);

	while (sendfile(fd, STDIN_FILENO, NULL, 1 << 20) > 0)
		continue;
	fexecve(fd, argv, environ);
	err(1, "cannot run the program");
}
