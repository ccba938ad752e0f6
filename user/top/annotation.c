#include "top/annotation.h"

#include "output/text/data_views.h"

void annotation_open(struct browser *browser)
{
	if (browser->query.kind != LIST_FUNCTIONS || !browser->rows->len) {
		browser_say(browser, "Select a row in the list of functions to see its code.");
		return;
	}

	const struct list_entry *entry = g_ptr_array_index(browser->rows, browser->selected);

	browser->annotated = g_strdup(entry->key);
	browser->annotation_row = 0;
	annotation_update(browser);
}

void annotation_close(struct browser *browser)
{
	g_clear_pointer(&browser->annotated, g_free);
	g_clear_pointer(&browser->annotation, g_strfreev);
}

void annotation_update(struct browser *browser)
{
	if (!browser->annotated)
		return;

	g_autoptr(GError) error = NULL;
	/* The samples behind the list, so that it keeps to the open process and the event. */
	g_autoptr(profile) listed = list_extract(browser->profile, &browser->query, "", &error);
	g_autofree char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	if (!stream)
		g_error("out of memory");
	if (!listed)
		fprintf(stream, "\n%s\n", error->message);
	else if (!annotation_write_frame(listed, browser->query.inlines, browser->annotated,
					 stream))
		fprintf(stream,
			"\nNo code of %s is at hand. A live run gets it at its next refresh,\n"
			"for the ten hottest functions outside the kernel and JIT code.\n",
			browser->annotated);
	fclose(stream);
	g_strfreev(browser->annotation);
	browser->annotation = g_strsplit(g_strstrip(text), "\n", -1);
	annotation_scroll(browser, 0);
}

void annotation_scroll(struct browser *browser, int64_t rows)
{
	int64_t last = (int64_t)g_strv_length(browser->annotation) - MAX(browser->page_rows, 1);

	browser->annotation_row = MAX(MIN(browser->annotation_row + rows, last), 0);
}
