/* Any text, taken for that of `perf script`, gives a profile that adds up, or an error. */
#include "base/notice.h"
#include "input/formats/perf_script.h"
#include "support/profiles.h"

static void ignore(const char *message, void *context)
{
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size)
		return 0;
	notice_redirect(ignore, NULL);
	perf_script_recognises(data, size);

	g_autoptr(FILE) stream = fmemopen((void *)data, size, "r");
	g_autoptr(GError) error = NULL;
	g_autoptr(profile) profile = perf_script_read(
		stream, "input", &(struct input_options){ .detail.cpus = true }, &error);

	g_assert(!profile != !error);
	if (!profile)
		return 0;
	g_assert_cmpuint(profile->accounting.taken, ==,
			 profile->accounting.shown + tally_sum(profile->accounting.lost));
	g_string_free(test_render(table_write, profile, test_view("thread,cpu,line")), true);
	return 0;
}
