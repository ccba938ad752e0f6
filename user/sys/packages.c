#include "sys/packages.h"

#include <glib.h>

#define FILE_LISTS "/var/lib/dpkg/info"

char *debug_package_of(const char *path)
{
	g_autoptr(GDir) lists = g_dir_open(FILE_LISTS, 0, NULL);
	g_autofree char *line = g_strdup_printf("\n%s\n", path);
	/* A package may list under /lib what a merged /usr shows under /usr/lib. */
	g_autofree char *unmerged =
		g_strdup_printf("\n%s\n", path + (g_str_has_prefix(path, "/usr/") ? 4 : 0));

	for (const char *name; lists && (name = g_dir_read_name(lists));) {
		g_autofree char *list = g_build_filename(FILE_LISTS, name, NULL);
		g_autofree char *files = NULL;

		if (!g_str_has_suffix(name, ".list") ||
		    !g_file_get_contents(list, &files, NULL, NULL) ||
		    (!strstr(files, line) && !strstr(files, unmerged)))
			continue;

		int length = MIN(strcspn(name, ":"), strlen(name) - strlen(".list"));

		return g_str_has_prefix(name, "libc6:")
			       ? g_strdup("libc6-dbg")
			       : g_strdup_printf("%.*s-dbgsym", length, name);
	}
	return NULL;
}
