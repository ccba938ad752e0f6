#include "sys/maps.h"

#include <glib.h>
#include <string.h>
#include <sys/sysmacros.h>

char *maps_read(pid_t pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/maps", pid);
	char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

static bool take_hex(char **rest, const char *separator, uint64_t *number)
{
	const char *field = strsep(rest, separator);

	return field && g_ascii_string_to_unsigned(field, 16, 0, UINT64_MAX, number, NULL);
}

/* START-END PERMISSIONS OFFSET DEVICE INODE NAME. The kernel escapes a newline in the name. */
static bool parse_line(char *line, struct maps_entry *entry)
{
	if (!take_hex(&line, "-", &entry->start) || !take_hex(&line, " ", &entry->end))
		return false;

	const char *permissions = strsep(&line, " ");

	uint64_t major, minor;

	if (!take_hex(&line, " ", &entry->file_offset) || !take_hex(&line, ":", &major) ||
	    !take_hex(&line, " ", &minor) || !line || strlen(permissions) != 4)
		return false;
	entry->device = makedev(major, minor);
	entry->inode = g_ascii_strtoull(strsep(&line, " "), NULL, 10);
	entry->readable = permissions[0] == 'r';
	entry->writable = permissions[1] == 'w';
	entry->executable = permissions[2] == 'x';
	entry->name = line ? line + strspn(line, " ") : "";
	return entry->start < entry->end;
}

bool maps_next(char **rest, struct maps_entry *entry)
{
	for (char *line; (line = strsep(rest, "\n"));)
		if (parse_line(line, entry))
			return true;
	return false;
}
