#include "top/save.h"

#include "base/text.h"
#include "base/whole_file.h"
#include "output/format.h"
#include "top/screen.h"

/* No shell has seen the name, and users expect "~/" to work. */
static char *choose_path(const char *typed)
{
	g_autofree char *name = g_strstrip(g_strdup(typed));
	g_autoptr(GDateTime) now = g_date_time_new_now_local();

	if (g_str_has_prefix(name, "~/"))
		return g_build_filename(g_get_home_dir(), name + 2, NULL);
	return *name ? g_steal_pointer(&name) : g_date_time_format(now, "hotmap-%Y%m%d-%H%M%S.txt");
}

static bool write_samples(const struct browser *browser, const struct format *format, FILE *stream,
			  GError **error)
{
	g_autoptr(profile) profile =
		list_extract(browser->profile, &browser->query, browser->filter->str, error);
	if (!profile)
		return false;
	/* With levels left out, the share that missed a level cannot be told. */
	if (list_query_cuts_levels(&browser->query, browser->filter->str))
		for (guint i = 0; i < profile->samples->len; i++)
			profile->only_levels |= 1U << profile_sample(profile, i)->key.level;
	return format->write(profile,
			     &(struct view){ .by.unnamed_by_file = format->unnamed_by_file,
					     .by.inlines = format->inlines ? browser->query.inlines
									   : INLINES_ALL,
					     .levels = profile->only_levels },
			     stream, error);
}

static bool save_to(const struct browser *browser, const char *path, GError **error)
{
	const struct format *format = format_by_path(path);

	/* One slip of a finger should not cost a file, and there is no telling what "-" would do.
	 */
	if (g_file_test(path, G_FILE_TEST_EXISTS) || strcmp(path, "-") == 0)
		return error_failed(error, "%s is taken; press w and type another name", path);

	g_autoptr(whole_file) file = whole_file_open(path, error);

	if (!file)
		return false;
	if (!format)
		screen_write(browser, whole_file_stream(file));
	else if (!write_samples(browser, format, whole_file_stream(file), error))
		return false;
	return whole_file_commit(file, error);
}

void save_view(struct browser *browser)
{
	g_autofree char *path = choose_path(browser->path->str);
	g_autoptr(GError) error = NULL;

	browser->wants_save = false;
	if (save_to(browser, path, &error))
		browser_say(browser, "Saved %s", path);
	else
		browser_say(browser, "Not saved: %s", error->message);
}
