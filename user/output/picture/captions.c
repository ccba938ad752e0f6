#include "output/picture/captions.h"

#include "analysis/cures.h"
#include "base/text.h"
#include "profile/names.h"

static char *describe_levels(uint32_t levels)
{
	GString *text = g_string_new("Only these levels were kept, by --level");

	for (enum level level = 0; level < LEVEL_COUNT; level++)
		if (levels & 1U << level)
			g_string_append_printf(text, "%s%s", levels % (1U << level) ? ", " : ": ",
					       level_names[level]);
	return g_string_free(g_string_append_c(text, '.'), false);
}

/* A picture is read on any machine, so no package of this one is named. */
static void add_cures(const struct profile *profile, GPtrArray *captions)
{
	g_autoptr(gaps) gaps = gaps_create(false);

	gaps_add(gaps, profile);

	g_autoptr(GPtrArray) cures = gaps_cures(gaps, &profile->accounting);

	for (guint i = 0; i < cures->len; i++) {
		g_autofree char *cure = text_printable(cures->pdata[i]);

		g_ptr_array_add(captions, g_strconcat(cure, ".", NULL));
	}
}

GPtrArray *picture_captions(const struct profile *profile)
{
	GPtrArray *captions = g_ptr_array_new_with_free_func(g_free);

	if (profile->only_levels)
		g_ptr_array_add(captions, describe_levels(profile->only_levels));
	for (guint i = 0; i < profile->notes->len; i++)
		g_ptr_array_add(captions, g_strdup(profile->notes->pdata[i]));
	add_cures(profile, captions);
	if (tally_get(profile->accounting.lost, LOST_FILTERED) && !profile->samples->len)
		g_ptr_array_add(captions, g_strdup("No sample passed the filters; drop one, or "
						   "choose another time."));
	else if (!profile->samples->len && (profile->windows->len || !profile->notes->len))
		g_ptr_array_add(captions,
				g_strdup("There are no samples: " CURE_FOR_NO_SAMPLES "."));
	return captions;
}
