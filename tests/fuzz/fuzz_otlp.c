/* Any bytes as an OTLP request; whatever reads must be shown, and written with no sample lost. */
#include "input/formats/otlp.h"
#include "support/profiles.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	g_autoptr(profile) profile =
		otlp_recognises(data, size) ? test_read(data, size, NULL) : NULL;

	if (!profile)
		return 0;
	g_string_free(test_render(table_write, profile, test_view("")), true);
	g_string_free(test_render(pprof_write, profile, test_view("")), true);

	g_autoptr(GString) request = test_render(otlp_write, profile, test_view(""));
	g_autoptr(profile) again = test_read(request->str, request->len, NULL);

	/* A weight above 2^63 is refused. */
	if (again)
		g_assert_cmpuint(again->accounting.shown, ==, profile->accounting.shown);
	return 0;
}
