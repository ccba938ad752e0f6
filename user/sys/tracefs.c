#include "sys/tracefs.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <stdio.h>
#include <sys/syscall.h>

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-"

/* It is in no folder, and goes with its descriptor, so the machine's mounts do not change. */
static int mount_detached(void)
{
	autoclose int context = syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
		return -1;
	return syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

static FILE *open_file(const struct machine *machine, const char *name)
{
	g_autofree char *folder = g_build_filename(machine->root, "sys/kernel/tracing", NULL);
	autoclose int root = open(folder, O_PATH | O_CLOEXEC);

	if (machine == machine_host() && faccessat(root, "events", F_OK, AT_EACCESS) < 0) {
		close_fd(&root);
		root = mount_detached();
	}

	int fd = root < 0 ? -1 : openat(root, name, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? NULL : fdopen(fd, "r");
}

int64_t tracefs_id(const struct machine *machine, const char *name)
{
	g_auto(GStrv) parts = g_strsplit(name, ":", -1);
	char text[24] = "";
	guint64 id;

	errno = ENOENT;
	if (g_strv_length(parts) != 2 || name[strspn(name, NAME_CHARACTERS ":")])
		return -1;

	g_autofree char *path = g_strdup_printf("events/%s/%s/id", parts[0], parts[1]);
	FILE *file = open_file(machine, path);

	if (!file)
		return -1;

	bool known = fgets(text, sizeof(text), file) &&
		     g_ascii_string_to_unsigned(g_strchomp(text), 10, 0, INT32_MAX, &id, NULL);

	fclose(file);
	errno = ENOENT;
	return known ? (int64_t)id : -1;
}

GPtrArray *tracefs_names(const struct machine *machine)
{
	GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
	FILE *file = open_file(machine, "available_events");
	char line[256];

	while (file && fgets(line, sizeof(line), file))
		g_ptr_array_add(names, g_strdup(g_strchomp(line)));
	if (file)
		fclose(file);
	return names;
}
