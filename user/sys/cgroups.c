#include "sys/cgroups.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdlib.h>
#include <sys/vfs.h>

#include "base/cleanup.h"

#define FILEID_KERNFS 0xfe

char *cgroup_mount_point(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *point = NULL;
	struct mntent mount;
	char line[8192];

	while (mounts && !point && getmntent_r(mounts, &mount, line, sizeof(line)))
		if (strcmp(mount.mnt_type, "cgroup2") == 0)
			point = g_strdup(mount.mnt_dir);
	if (mounts)
		endmntent(mounts);
	return point;
}

static long file_system_of(const char *directory)
{
	struct statfs status;

	return g_file_test(directory, G_FILE_TEST_IS_DIR) && statfs(directory, &status) == 0
		       ? status.f_type
		       : 0;
}

char *cgroup_resolve(const char *name, GError **error)
{
	g_autofree char *root = cgroup_mount_point();
	g_autofree char *below_root = root ? g_build_filename(root, name, NULL) : NULL;

	if (file_system_of(name) == CGROUP2_SUPER_MAGIC)
		return realpath(name, NULL);
	if (root && *name && file_system_of(below_root) == CGROUP2_SUPER_MAGIC)
		return realpath(below_root, NULL);

	if (!root)
		error_failed(error,
			     "-G %s: no cgroup v2 hierarchy is mounted; mount one with 'mount -t "
			     "cgroup2 none DIR', or name the processes with -p",
			     name);
	else if (file_system_of(name) == CGROUP_SUPER_MAGIC)
		error_failed(
			error,
			"-G %s is a cgroup v1 path; give the v2 one under %s, which the \"0::\" "
			"line of /proc/PID/cgroup shows",
			name, root);
	else
		error_failed(
			error,
			"-G %s: no such cgroup; give a folder under %s, as the \"0::\" line of "
			"/proc/PID/cgroup shows it",
			name, root);
	return NULL;
}

bool cgroup_is_under(const char *path, const char *ancestor)
{
	size_t length = strlen(ancestor);

	return strncmp(path, ancestor, length) == 0 && (!path[length] || path[length] == '/');
}

/* A cgroup's id is its file handle. */
char *cgroup_path_of_id(const char *mount_point, uint64_t id)
{
	g_autofree struct file_handle *handle = g_malloc(sizeof(*handle) + sizeof(id));

	handle->handle_bytes = sizeof(id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &id, sizeof(id));

	autoclose int mount = open(mount_point, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	autoclose int cgroup = open_by_handle_at(mount, handle, O_PATH | O_CLOEXEC);
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", cgroup);
	g_autofree char *path = cgroup >= 0 ? g_file_read_link(link, NULL) : NULL;

	if (!path || !cgroup_is_under(path, mount_point))
		return NULL;

	const char *below = path + strlen(mount_point);

	return g_strdup(*below ? below : "/");
}
