#include "input/folder.h"

#include "base/notice.h"
#include "base/text.h"

#define MOST_NAMED_WINDOWS 5

/* Either end may be left out. */
static bool parse_range(const char *text, struct time_range *times, GError **error)
{
	g_auto(GStrv) ends = g_strsplit(text, "..", 2);

	if (g_strv_length(ends) != 2)
		return error_usage(error, "write its time as @SINCE..UNTIL, such as @20m..10m");
	return (!*ends[0] || time_parse_since("its start", ends[0], times, error)) &&
	       (!*ends[1] || time_parse_until("its end", ends[1], times, error));
}

char *path_split_times(const char *path, struct time_range *times, GError **error)
{
	const char *range = g_file_test(path, G_FILE_TEST_EXISTS) ? NULL : strrchr(path, '@');
	g_autofree char *name = range ? g_strndup(path, range - path) : NULL;

	if (!name || !g_file_test(name, G_FILE_TEST_EXISTS))
		return time_range_check(*times, error) ? g_strdup(path) : NULL;
	return parse_range(range + 1, times, error) && time_range_check(*times, error)
		       ? g_steal_pointer(&name)
		       : NULL;
}

static int compare_paths(const void *one, const void *other)
{
	return strcmp(*(char *const *)one, *(char *const *)other);
}

static void keep_times(struct folder *folder)
{
	g_autoptr(GPtrArray) all = g_steal_pointer(&folder->paths);
	struct window window;

	if (folder->held.since_ns)
		folder->times = time_range_from(folder->times, folder->held.since_ns);
	folder->paths = g_ptr_array_new_with_free_func(g_free);
	for (guint i = 0; i < all->len; i++)
		if (!window_of_file_name(strrchr(all->pdata[i], '/') + 1, &window) ||
		    time_range_holds(folder->times, window))
			g_ptr_array_add(folder->paths, g_steal_pointer(&all->pdata[i]));
}

static bool add_entries(struct folder *folder, const char *path, GError **error)
{
	g_autoptr(GDir) entries = g_dir_open(path, 0, error);
	struct window window;
	bool any = false;

	if (!entries)
		return false;
	for (const char *name; (name = g_dir_read_name(entries));) {
		g_autofree char *file = g_build_filename(path, name, NULL);

		if (!g_str_has_suffix(name, ".pb.gz") || !g_file_test(file, G_FILE_TEST_IS_REGULAR))
			continue;
		any = true;
		if (window_of_file_name(name, &window))
			time_range_widen(&folder->held, window);
		g_ptr_array_add(folder->paths, g_steal_pointer(&file));
	}
	keep_times(folder);
	g_ptr_array_sort(folder->paths, compare_paths);

	g_autofree char *perf_header = g_build_filename(path, "data", NULL);

	if (!any && g_file_test(perf_header, G_FILE_TEST_IS_REGULAR))
		return error_failed(error, "perf made this folder; read it with 'perf inject -i "
					   "DIR -o - | hotmap report -'");
	return any || error_failed(error, "this folder has no .pb.gz files; name the agent's "
					  "--dir, once its first window has ended, or a file");
}

bool folder_list(const char *path, struct time_range times, struct folder **folder, GError **error)
{
	g_autofree char *name = path_split_times(path, &times, error);

	*folder = NULL;
	if (!name || !g_file_test(name, G_FILE_TEST_IS_DIR))
		return name;
	*folder = g_new(struct folder, 1);
	**folder = (struct folder){ g_ptr_array_new_with_free_func(g_free), times };
	return add_entries(*folder, name, error);
}

void folder_destroy(struct folder *folder)
{
	g_ptr_array_unref(folder->paths);
	g_free(folder);
}

void folder_note_unreadable(struct profile *profile, const GPtrArray *unreadable)
{
	for (guint i = 0; i < MIN(unreadable->len, MOST_NAMED_WINDOWS + 1); i++) {
		g_autofree char *what = i < MOST_NAMED_WINDOWS
						? g_strdup(unreadable->pdata[i])
						: g_strdup_printf("%s more that cannot be read",
								  COUNT_TEXT(unreadable->len - i));

		notice_once("left out %s", what);
		profile_add_note(profile, "Left out %s.", what);
	}
}
