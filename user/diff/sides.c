#include "diff/sides.h"

#include "base/whole_file.h"
#include "input/folder.h"
#include "output/format.h"

/* Neighbouring windows are alike, so more stretches than this would say no more of the spread. */
#define MOST_STRETCHES 10

static bool is_folder(const char *path)
{
	return g_file_test(path, G_FILE_TEST_IS_DIR) ||
	       (!g_file_test(path, G_FILE_TEST_EXISTS) && strchr(path, '@'));
}

static struct profile *read_paths(const char *const *paths, const struct input_options *options,
				  GError **error)
{
	g_autoptr(profile) profile = input_read(paths, options, error);

	return profile && view_suits_kind(&(struct by_keys){}, options->filter.levels,
					  profile->kind, error)
		       ? g_steal_pointer(&profile)
		       : NULL;
}

static bool add_run(struct runs *runs, enum side side, const char *const *paths, bool is_stretch,
		    const struct input_options *options, GError **error)
{
	struct profile *profile = read_paths(paths, options, error);

	return profile &&
	       runs_add(runs, side, profile, *paths,
			is_stretch || options->times.since_ns || options->times.until_ns, error);
}

bool side_read_one(struct runs *runs, enum side side, const char *path,
		   const struct input_options *options, GError **error)
{
	return add_run(runs, side, (const char *[]){ path, NULL }, is_folder(path), options, error);
}

static bool add_stretches(struct runs *runs, enum side side, const GPtrArray *windows,
			  const struct input_options *options, GError **error)
{
	size_t count = MIN(windows->len, MOST_STRETCHES);

	for (size_t i = 0; i < count; i++) {
		size_t first = i * windows->len / count, end = (i + 1) * windows->len / count;
		g_autofree const char **paths = g_new0(const char *, end - first + 1);

		memcpy(paths, windows->pdata + first, (end - first) * sizeof(*paths));

		struct profile *profile = read_paths(paths, options, error);

		if (!profile)
			return false;
		/* A service may be idle for a while, and has no shares then. */
		if (!profile->samples->len)
			profile_destroy(profile);
		else if (!runs_add(runs, side, profile, *paths, true, error))
			return false;
	}
	return true;
}

static int compare_paths(const void *one, const void *other)
{
	return strcmp(*(char *const *)one, *(char *const *)other);
}

/* Adds the folder's profiles to `files`. False if it is an agent's, or no plain folder. */
static bool list_runs(const char *path, GPtrArray *files)
{
	g_autoptr(GDir) entries = g_dir_open(path, 0, NULL);
	g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(g_free);
	struct window window;

	for (const char *name; entries && (name = g_dir_read_name(entries));) {
		g_autofree char *file = g_build_filename(path, name, NULL);

		if (window_of_file_name(name, &window))
			return false;
		if (g_regex_match_simple("^[^.].*\\.(pb\\.gz|pprof|folded|data)$", name,
					 G_REGEX_CASELESS | G_REGEX_RAW, 0) &&
		    g_file_test(file, G_FILE_TEST_IS_REGULAR))
			g_ptr_array_add(found, g_steal_pointer(&file));
	}
	if (!found->len)
		return false;
	g_ptr_array_sort(found, compare_paths);
	g_ptr_array_extend_and_steal(files, g_steal_pointer(&found));
	return true;
}

static bool add_path(struct runs *runs, enum side side, const char *path, GPtrArray *files,
		     const struct input_options *options, GError **error)
{
	g_autoptr(folder) folder = NULL;

	if (list_runs(path, files))
		return true;
	if (!folder_list(path, options->times, &folder, error)) {
		g_prefix_error(error, "%s: ", path);
		return false;
	}
	if (folder) {
		struct input_options of_folder = *options;

		of_folder.times = folder->times;
		return add_stretches(runs, side, folder->paths, &of_folder, error);
	}
	g_ptr_array_add(files, g_strdup(path));
	return true;
}

bool side_read_runs(struct runs *runs, enum side side, const GPtrArray *paths,
		    const struct input_options *options, GError **error)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
	const char *option = side == BEFORE ? "--before" : "--after";

	for (guint i = 0; i < paths->len; i++)
		if (!add_path(runs, side, paths->pdata[i], files, options, error))
			return false;
	if (files->len > RUNS_MOST)
		return error_usage(error, "%s: %u runs are more than the %d that a side can have",
				   option, files->len, RUNS_MOST);
	for (guint i = 0; i < files->len; i++) {
		for (guint earlier = 0; earlier < i; earlier++)
			if (whole_file_same(files->pdata[earlier], files->pdata[i]))
				return error_usage(error,
						   "%s: %s is named twice, which would hide how "
						   "much runs differ",
						   option, (char *)files->pdata[i]);
		if (!add_run(runs, side, (const char *[]){ files->pdata[i], NULL }, false, options,
			     error))
			return false;
	}
	return runs->lists[side]->len ||
	       error_failed(error, "%s has no samples in that time; widen it, or drop a filter",
			    option);
}
