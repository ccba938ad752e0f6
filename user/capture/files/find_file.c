#include "capture/files/find_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "base/cleanup.h"
#include "elf/safe_open.h"

static char *path_of(const struct file_message *message)
{
	const char *end = message->names + message->names_bytes;
	GString *path = g_string_new(NULL);

	for (const char *name = message->names; name < end; name += strlen(name) + 1) {
		if (strcmp(name, "/") != 0) {
			g_string_prepend(path, name);
			g_string_prepend_c(path, '/');
		}
	}
	return g_string_free(path, false);
}

static int open_in_proc(uint32_t pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/%s", pid, name);

	return pid ? open(path, O_PATH | O_CLOEXEC) : -1;
}

int find_root(const struct process_hint *process)
{
	uint32_t pids[] = { process->tid, process->pid, process->parent_pid };
	int fd = -1;

	for (size_t i = 0; i < G_N_ELEMENTS(pids) && fd < 0; i++)
		fd = open_in_proc(pids[i], "root");
	return fd;
}

/* The path came from the kernel and has no symlink in it, so one there now is not our file. */
static int open_by_path(int root_fd, const char *path)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC,
		.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS,
	};

	return syscall(SYS_openat2, root_fd, path, &how, sizeof(how));
}

/* An overlay may show other inode numbers than those of the layer that is mapped. */
static bool is_on_overlay(int fd)
{
	struct statfs status;

	return fstatfs(fd, &status) == 0 && status.f_type == OVERLAYFS_SUPER_MAGIC;
}

/* What is still mapped at the same addresses may have been written to since, as JIT code is. */
static bool is_the_file(int fd, const struct file_identity *identity, bool still_mapped)
{
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0)
		return false;

	bool same_inode = status.st_ino == identity->inode;
	bool unchanged = (uint64_t)status.st_size == identity->size &&
			 status.st_mtim.tv_sec == identity->modified_seconds &&
			 status.st_mtim.tv_nsec == identity->modified_ns;

	return same_inode ? unchanged || still_mapped : unchanged && is_on_overlay(fd);
}

/* Takes over the O_PATH descriptor. True if it is the file, whether or not that can be read. */
static bool try_candidate(struct found_file *file, const struct file_message *message,
			  int candidate, bool still_mapped)
{
	autoclose int path_fd = candidate;

	if (path_fd < 0 && errno == EMFILE)
		file->failure = FAILURE_DESCRIPTOR_LIMIT;
	if (!is_the_file(path_fd, &message->identity, still_mapped))
		return false;
	file->fd = safe_reopen(path_fd);
	if (file->fd >= 0)
		file->failure = NULL;
	else if (errno == EMFILE)
		file->failure = FAILURE_DESCRIPTOR_LIMIT;
	else
		file->failure = errno == ENODEV ? "not-a-regular-file" : "file-unreadable";
	file->may_retry = file->fd < 0 && errno != ENODEV;
	return true;
}

struct found_file find_file(const struct file_message *message)
{
	const struct process_hint *process = &message->process;
	struct found_file file = { .path = path_of(message), .fd = -1, .root_fd = -1 };

	/* Any user can serve one, and never answer a read. */
	if (strncmp(message->file_system, "fuse", sizeof(message->file_system)) == 0) {
		file.failure = "on-fuse";
		return file;
	}
	file.failure = "file-gone";
	file.may_retry = true;

	g_autofree char *mapping =
		g_strdup_printf("map_files/%lx-%lx", message->start, message->end);
	bool found = try_candidate(&file, message, open_in_proc(process->tid, mapping), true) ||
		     try_candidate(&file, message, open_in_proc(process->pid, mapping), true) ||
		     try_candidate(&file, message, open_in_proc(process->pid, "exe"), false);

	file.root_fd = find_root(process);
	if (found || try_candidate(&file, message, open_by_path(file.root_fd, file.path), false))
		return file;
	close_fd(&file.root_fd);
	file.root_fd = open("/", O_PATH | O_CLOEXEC);
	try_candidate(&file, message, open_by_path(file.root_fd, file.path), false);
	return file;
}

struct found_file forgo_file(const struct file_message *message)
{
	return (struct found_file){
		.path = path_of(message),
		.fd = -1,
		.root_fd = -1,
		.failure = FAILURE_DESCRIPTOR_LIMIT,
	};
}

void found_file_clear(struct found_file *file)
{
	g_clear_pointer(&file->path, g_free);
	close_fd(&file->fd);
	close_fd(&file->root_fd);
}
