/*
 * The first part goes into a file with no name, which is linked in when it is complete. Later
 * parts are gathered in memory and appended with one write.
 */
#include "base/whole_file.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#define MOST_LINKS 40

struct whole_file {
	char *name;	 /* as the user gave it */
	char *path;	 /* where the file will appear; NULL once it has, and for a stream */
	char *temporary; /* its name until then, on a file system that needs one */
	int fd;
	bool regular;
	bool must_be_new;
	FILE *stream;
	char *part;
	size_t part_size;
};

static char *temporary_template(const char *path)
{
	g_autofree char *directory = g_path_get_dirname(path);

	return g_build_filename(directory, ".hotmap-XXXXXX", NULL);
}

static bool open_stream(struct whole_file *file)
{
	int fd = file->fd < 0 ? -1 : fcntl(file->fd, F_DUPFD_CLOEXEC, 3);

	file->stream = fd < 0 ? NULL : fdopen(fd, "w");
	/* Such a descriptor is not open for writing. */
	if (!file->stream && errno == EINVAL)
		errno = EBADF;
	return file->stream;
}

/*
 * Where a chain of links ends, or the path itself. NULL if a link is neither ours nor of its
 * folder's owner: in a shared folder, it could lead root to make a file anywhere.
 */
static char *follow_dangling_links(const char *start)
{
	g_autofree char *path = g_strdup(start);

	for (int i = 0; i < MOST_LINKS; i++) {
		autoclose int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
		g_autofree char *directory = g_path_get_dirname(path);
		char target[PATH_MAX] = "";
		struct stat link, parent;

		if (fd < 0 || fstat(fd, &link) < 0 ||
		    readlinkat(fd, "", target, sizeof(target) - 1) < 0)
			return g_steal_pointer(&path);
		if (link.st_uid != geteuid() &&
		    (stat(directory, &parent) < 0 || link.st_uid != parent.st_uid))
			break;
		g_free(path);
		path = *target == '/' ? g_strdup(target)
				      : g_build_filename(directory, target, NULL);
	}
	errno = EACCES;
	return NULL;
}

/* Only root can give a file away. Others can still keep a group that they are in. */
static bool copy_owner_and_mode(int fd, const struct stat *replaced)
{
	if (fchown(fd, replaced->st_uid, replaced->st_gid) < 0 &&
	    fchown(fd, -1, replaced->st_gid) < 0)
		errno = 0;
	return fchmod(fd, replaced->st_mode & 0777) == 0;
}

static bool open_unnamed(struct whole_file *file, const struct stat *replaced)
{
	g_autofree char *resolved = replaced ? realpath(file->name, NULL) : NULL;

	if (replaced || file->must_be_new)
		file->path = g_strdup(resolved ? resolved : file->name);
	else if (!(file->path = follow_dangling_links(file->name)))
		return false;

	g_autofree char *directory = g_path_get_dirname(file->path);

	file->fd = open(directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
	if (file->fd < 0 && errno == EOPNOTSUPP) {
		file->temporary = temporary_template(file->path);
		file->fd = g_mkstemp_full(file->temporary, O_WRONLY | O_CLOEXEC, 0666);
	}
	if (file->fd < 0 || (replaced && !copy_owner_and_mode(file->fd, replaced)))
		return false;
	file->regular = true;
	return open_stream(file);
}

static bool is_open_as(int fd, const struct stat *status)
{
	struct stat other;

	return fstat(fd, &other) == 0 && other.st_dev == status->st_dev &&
	       other.st_ino == status->st_ino;
}

static bool open_target(struct whole_file *file, const char *path)
{
	struct stat status;

	if (path && stat(path, &status) < 0)
		return errno == ENOENT && *path && open_unnamed(file, NULL);
	/* A name such as /dev/stdout must not replace the file that the shell opened for us. */
	if (!path || is_open_as(STDOUT_FILENO, &status))
		file->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	else if (is_open_as(STDERR_FILENO, &status))
		file->fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3);
	else if (S_ISREG(status.st_mode))
		return access(path, W_OK) == 0 && open_unnamed(file, &status);
	else
		file->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	return open_stream(file);
}

static struct whole_file *open_file(const char *path, bool must_be_new, GError **error)
{
	g_autoptr(whole_file) file = g_new0(struct whole_file, 1);

	if (g_strcmp0(path, "-") == 0)
		path = NULL;
	file->fd = -1;
	file->name = g_strdup(path ? path : "standard output");
	file->must_be_new = must_be_new;
	if (must_be_new ? !open_unnamed(file, NULL) : !open_target(file, path)) {
		int cause = errno;

		error_failed(error, "cannot write %s: %s; %s", file->name, g_strerror(cause),
			     cause == EMFILE  ? "raise ulimit -n"
			     : cause == EBADF ? "it is closed, so name a file with -o"
					      : "name a file in a folder that you can write to");
		g_clear_pointer(&file, whole_file_close);
		errno = cause;
		return NULL;
	}
	return g_steal_pointer(&file);
}

struct whole_file *whole_file_open(const char *path, GError **error)
{
	return open_file(path, false, error);
}

struct whole_file *whole_file_open_new(const char *path, GError **error)
{
	return open_file(path, true, error);
}

FILE *whole_file_stream(struct whole_file *file)
{
	if (!file->stream)
		file->stream = open_memstream(&file->part, &file->part_size);
	return file->stream;
}

/* linkat cannot replace a file, so an existing one takes a second name and a rename. */
static bool give_name(struct whole_file *file)
{
	g_autofree char *unnamed = g_strdup_printf("/proc/self/fd/%d", file->fd);

	if (!file->temporary) {
		if (linkat(AT_FDCWD, unnamed, AT_FDCWD, file->path, AT_SYMLINK_FOLLOW) == 0)
			return true;
		if (errno != EEXIST || file->must_be_new)
			return false;

		g_autofree char *directory = g_path_get_dirname(file->path);
		g_autofree char *unique = g_uuid_string_random();

		file->temporary = g_strdup_printf("%s/.hotmap-%s", directory, unique);
		if (linkat(AT_FDCWD, unnamed, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW) < 0)
			return false;
	}
	if (rename(file->temporary, file->path) < 0)
		return false;
	g_clear_pointer(&file->temporary, g_free);
	return true;
}

static bool append_part(struct whole_file *file)
{
	bool complete = fclose(g_steal_pointer(&file->stream)) == 0;
	g_autofree char *part = g_steal_pointer(&file->part);
	off_t start = lseek(file->fd, 0, SEEK_END);

	for (size_t done = 0; complete && done < file->part_size;) {
		ssize_t written = write(file->fd, part + done, file->part_size - done);

		complete = written > 0;
		done += written;
	}
	if (!complete) {
		int cause = errno;

		if (ftruncate(file->fd, start) == 0)
			errno = cause;
	}
	return complete;
}

static bool publish(struct whole_file *file)
{
	FILE *stream = whole_file_stream(file);

	if (file->regular && !file->path)
		return append_part(file);
	if (fflush(stream) != 0 || ferror(stream))
		return false;
	if (!file->regular)
		return true;
	if (fdatasync(file->fd) < 0 || !give_name(file))
		return false;
	g_clear_pointer(&file->path, g_free);
	g_clear_pointer(&file->stream, fclose);
	return true;
}

bool whole_file_commit(struct whole_file *file, GError **error)
{
	if (publish(file))
		return true;

	int cause = errno;

	error_failed(error, "cannot write %s: %s%s", file->name, g_strerror(cause),
		     cause == ENOSPC  ? "; free some space, or write elsewhere"
		     : cause == EPIPE ? "; its reader has ended, as most do at Ctrl-C: end the run "
					"with -d, or write to a file with -o"
				      : "");
	errno = cause;
	return false;
}

void whole_file_close(struct whole_file *file)
{
	if (!file)
		return;
	if (file->stream)
		fclose(file->stream);
	if (file->temporary && file->fd >= 0)
		unlink(file->temporary);
	close_fd(&file->fd);
	free(file->part);
	g_free(file->temporary);
	g_free(file->path);
	g_free(file->name);
	g_free(file);
}

bool whole_file_same(const char *one, const char *other)
{
	struct stat first, second;

	if (strcmp(one, "-") == 0 || strcmp(other, "-") == 0)
		return false;
	if (stat(one, &first) == 0 && stat(other, &second) == 0)
		return S_ISREG(first.st_mode) && first.st_dev == second.st_dev &&
		       first.st_ino == second.st_ino;

	g_autofree char *absolute = g_canonicalize_filename(one, NULL);
	g_autofree char *other_absolute = g_canonicalize_filename(other, NULL);

	return strcmp(absolute, other_absolute) == 0;
}
