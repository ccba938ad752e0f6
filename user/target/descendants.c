#include "target/descendants.h"

#include <stdlib.h>
#include <unistd.h>

/* In /proc/PID/stat, counted from the state, which follows the name: utime, stime, cutime, cstime.
 */
#define FIRST_TIME_FIELD 11

bool descendants_check(GError **error)
{
	return access("/proc/thread-self/children", F_OK) == 0 ||
	       error_failed(error, "--children needs a kernel with CONFIG_PROC_CHILDREN; name the "
				   "processes' cgroup with -G instead");
}

static void add_new(GArray *family, GHashTable *known, int pid)
{
	if (g_hash_table_add(known, GINT_TO_POINTER(pid)))
		g_array_append_val(family, pid);
}

/* Each thread has children of its own. */
static void add_children(int pid, GArray *family, GHashTable *known)
{
	g_autofree char *tasks = g_strdup_printf("/proc/%d/task", pid);
	g_autoptr(GDir) folder = g_dir_open(tasks, 0, NULL);
	const char *name;

	while (folder && (name = g_dir_read_name(folder))) {
		g_autofree char *path = g_build_filename(tasks, name, "children", NULL);
		g_autofree char *text = NULL;
		int child;

		g_file_get_contents(path, &text, NULL, NULL);
		for (char *at = text; at && (child = strtol(at, &at, 10));)
			add_new(family, known, child);
	}
}

GArray *descendants_list(const GArray *pids, void (*visit)(int pid, void *context), void *context)
{
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
	GArray *family = g_array_new(false, false, sizeof(int));

	for (guint i = 0; i < pids->len; i++)
		add_new(family, known, g_array_index(pids, int, i));
	for (guint i = 0; i < family->len; i++) {
		if (visit)
			visit(g_array_index(family, int, i), context);
		add_children(g_array_index(family, int, i), family, known);
	}
	return family;
}

static struct family_time time_of(int pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/stat", pid);
	g_autofree char *text = NULL;
	const char *rest = g_file_get_contents(path, &text, NULL, NULL) ? strrchr(text, ')') : NULL;
	g_auto(GStrv) fields = g_strsplit(rest && rest[1] ? rest + 2 : "", " ", -1);
	uint64_t ticks[4] = {};

	for (guint i = 0; i < 4 && FIRST_TIME_FIELD + i < g_strv_length(fields); i++)
		ticks[i] = g_ascii_strtoull(fields[FIRST_TIME_FIELD + i], NULL, 10);
	return (struct family_time){ ticks[0] + ticks[1], ticks[2] + ticks[3] };
}

static bool is_among(const GArray *pids, int pid)
{
	for (guint i = 0; i < pids->len; i++)
		if (g_array_index(pids, int, i) == pid)
			return true;
	return false;
}

struct family_time descendants_time(const GArray *pids)
{
	g_autoptr(GArray) family = descendants_list(pids, NULL, NULL);
	struct family_time sum = {};

	for (guint i = 0; i < family->len; i++) {
		int pid = g_array_index(family, int, i);
		struct family_time time = time_of(pid);

		*(is_among(pids, pid) ? &sum.own : &sum.of_descendants) += time.own;
		sum.of_descendants += time.of_descendants;
	}
	return sum;
}
