/* Any bytes as a file; whatever reads must also be shown, saved, read again and compared. */
#include "analysis/comparison.h"
#include "base/notice.h"
#include "profile/merge.h"
#include "support/profiles.h"

static void ignore(const char *message, void *context)
{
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
		g_ptr_array_unref(comparison_make(profile, again, &view.by));
	return 0;
}
