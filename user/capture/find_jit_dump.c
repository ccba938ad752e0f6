#include "capture/find_jit_dump.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "capture/files/timed_call.h"
#include "elf/safe_open.h"
#include "sys/maps.h"

/*
 * The link in map_files needs CAP_SYS_ADMIN. The name may lead to any file under the process's
 * root, so only one of its own user's will do.
 */
static int open_mapped(const struct jit_message *message, int root_fd,
		       const struct maps_entry *entry)
{
	g_autofree char *link = g_strdup_printf("/proc/%u/map_files/%lx-%lx", message->process.pid,
						entry->start, entry->end);
	autoclose int path_fd = open(link, O_PATH | O_CLOEXEC);
	int fd = path_fd >= 0 ? safe_reopen(path_fd) : safe_open(root_fd, entry->name);
	struct stat status;

	if (fd >= 0 && (fstat(fd, &status) || status.st_uid != message->owner))
		close_fd(&fd);
	return fd;
}

int find_jit_dump(const struct jit_message *message, int root_fd)
{
	g_autofree char *name = g_strdup_printf("/jit-%u.dump", message->innermost_pid);
	g_autofree char *deleted = g_strconcat(name, " (deleted)", NULL);
	g_autofree char *maps = maps_read_in_time(message->process.pid, message->process.pid);
	struct maps_entry entry;

	for (char *rest = maps; maps_next(&rest, &entry);)
		if (g_str_has_suffix(entry.name, name) || g_str_has_suffix(entry.name, deleted))
			return open_mapped(message, root_fd, &entry);
	return -1;
}
