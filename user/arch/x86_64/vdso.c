/*
 * Every system call of a 32-bit process goes through its vDSO, which is not the one that we have.
 * A target could have changed its own, so we ask the kernel: it maps the 32-bit one for a process
 * that has none. A child of ours gives up its own for that.
 */
#include "arch/x86_64/vdso.h"

#ifdef __x86_64__
#include <asm/prctl.h>
#include <elf.h>
#include <glib.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/page.h"

/* The kernel's data pages come before the image. There are only a few. */
#define MAX_DATA_PAGES 64

struct range {
	char *start, *end;
};

/* Our vDSO and its data pages, which are neighbours. */
static struct range find_own_vdso(void)
{
	g_autofree char *maps = NULL;
	struct range all = { NULL };

	if (!g_file_get_contents("/proc/self/maps", &maps, NULL, NULL))
		return all;
	for (char *rest = maps, *line; (line = strsep(&rest, "\n"));) {
		if (strchr(line, '/') || (!strstr(line, "[vdso]") && !strstr(line, "[vvar")))
			continue;

		char *start = GSIZE_TO_POINTER(strtoul(line, &line, 16));

		all.start = all.start ?: start;
		all.end = GSIZE_TO_POINTER(strtoul(line + 1, NULL, 16));
	}
	return all;
}

/* It runs in the child of a process that has threads, so it makes only system calls. */
static bool write_compat_vdso(struct range own, int fd)
{
	size_t room = MAX_DATA_PAGES * page_bytes();
	char *place = mmap(NULL, 2 * room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	char magic[SELFMAG];

	if (place == MAP_FAILED || munmap(own.start, own.end - own.start) ||
	    munmap(place, 2 * room))
		return false;

	long size = syscall(SYS_arch_prctl, ARCH_MAP_VDSO_32, place);

	/* Reading a data page may fault, which to write is only an error. */
	for (size_t at = 0; size > 0 && at < room; at += page_bytes())
		if (pwrite(fd, place + at, size, 0) == size &&
		    pread(fd, magic, SELFMAG, 0) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG))
			return true;
	return false;
}

int x86_copy_compat_vdso(void)
{
	struct range own = find_own_vdso();
	int fd = own.start ? memfd_create("vdso", MFD_CLOEXEC) : -1, status = -1;
	/* With no SIGCHLD, which would look like the end of the user's command. */
	pid_t child = fd < 0 ? -1 : (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, 0);

	if (!child)
		syscall(SYS_exit, !write_compat_vdso(own, fd));
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, &status, __WCLONE));
	if (status && fd >= 0)
		close(fd);
	return status ? -1 : fd;
}
#endif
