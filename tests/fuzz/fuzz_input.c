/* Any bytes as a file; whatever reads must also be shown, saved, read again and compared. */
#include "base/notice.h"
#include "profile/merge.h"
#include "support/comparisons.h"

static void ignore(const char *message, void *context)
{
}

/* Takes over the profiles. */
static void compare(struct profile *before, struct profile *after, const struct view *view,
		    enum base base)
{
	g_autoptr(runs) runs = test_pair(before, after);
	struct comparison_options options = { view->by, true, base, true };
	g_autoptr(comparison) comparison = runs ? comparison_make(runs, &options, NULL) : NULL;

	for (const char *const *format = diff_formats; comparison && *format; format++)
		g_free(test_render_diff(comparison, *format));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	profile_writer *const writers[] = { folded_write, table_write, json_write,
					    callgrind_write };
	struct view view = test_view(size % 2 ? "" : "process,instruction,field,cacheline");

	notice_redirect(ignore, NULL);

	g_autoptr(profile) profile = size ? test_read(data, size, NULL) : NULL;

	if (!profile)
		return 0;
	for (size_t i = 0; i < G_N_ELEMENTS(writers); i++)
		g_string_free(test_render(writers[i], profile, view), true);

	g_autoptr(GString) saved = test_render(pprof_write, profile, view);
	g_autoptr(GError) error = NULL;
	g_autoptr(profile) again = test_read(saved->str, saved->len, &error);

	g_assert_no_error(error);
	g_assert_cmpuint(again->accounting.shown, ==, profile->accounting.shown);
	if (profile_merge(again, profile, NULL, NULL))
		compare(g_steal_pointer(&profile), g_steal_pointer(&again), &view,
			size % BASE_COUNT);
	return 0;
}
