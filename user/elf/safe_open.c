#include "elf/safe_open.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/cleanup.h"

/* The kernel gives up with EAGAIN when a rename or a mount anywhere races with a "..". */
#define RESOLVE_TRIES 8

/* The kernel's own file systems call their files regular, though a read may consume or act. */
static bool is_ordinary(int path_fd)
{
	struct statfs file_system;
	struct stat status;

	if (fstat(path_fd, &status) || !S_ISREG(status.st_mode) || fstatfs(path_fd, &file_system))
		return false;
	switch (file_system.f_type) {
	case PROC_SUPER_MAGIC:
	case SYSFS_MAGIC:
	case DEBUGFS_MAGIC:
	case TRACEFS_MAGIC:
	case SECURITYFS_MAGIC:
	case CGROUP_SUPER_MAGIC:
	case CGROUP2_SUPER_MAGIC:
	case BPF_FS_MAGIC:
		return false;
	default:
		return true;
	}
}

int safe_reopen(int path_fd)
{
	char link[32];

	if (!is_ordinary(path_fd)) {
		errno = ENODEV;
		return -1;
	}
	snprintf(link, sizeof(link), "/proc/self/fd/%d", path_fd);
	return open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static int resolve(int root_fd, const char *path, int flags)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC | flags,
		.resolve = RESOLVE_NO_MAGICLINKS | (root_fd >= 0 ? RESOLVE_IN_ROOT : 0),
	};
	int fd, tries = 0;

	do {
		fd = (int)syscall(SYS_openat2, root_fd >= 0 ? root_fd : AT_FDCWD, path, &how,
				  sizeof(how));
	} while (fd < 0 && errno == EAGAIN && ++tries < RESOLVE_TRIES);
	return fd;
}

int safe_open(int root_fd, const char *path)
{
	autoclose int path_fd = resolve(root_fd, path, 0);

	return path_fd < 0 ? -1 : safe_reopen(path_fd);
}

int safe_open_directory(int root_fd, const char *path)
{
	return resolve(root_fd, path, O_DIRECTORY);
}
