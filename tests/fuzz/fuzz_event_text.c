/* Any text as -e, on a machine with terms, aliases and uncore units. */
#include <stdlib.h>

#include "event/catalog.h"
#include "support/fake_machine.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct catalog *catalog;
	g_autofree char *text = g_strndup((const char *)data, size);
	g_autoptr(GPtrArray) events = events_create();
	g_autoptr(GError) error = NULL;

	if (!catalog) {
		catalog = catalog_create(fake_machine(FAKE_SKYLAKE), NULL, NULL, NULL);
		atexit(fake_machine_destroy);
		/* Searching all the model's names for each wrong one would take most of the time.
		 */
		catalog_model_events(catalog);
		g_ptr_array_set_size(catalog->model_events, 20);
	}

	bool parsed = catalog_parse(catalog, text ?: "", events, &error);

	g_assert(parsed ? events->len && !error : error != NULL);
	for (guint i = 0; parsed && i < events->len; i++)
		g_assert(((struct event *)events->pdata[i])->name);
	return 0;
}
