#include "analysis/unnamed.h"

#include "analysis/frame.h"

/* The one build in which a file's name has been seen. */
struct build {
	const char *id;
	bool is_mixed;
};

static void note_builds(const struct profile *profile, GHashTable *builds)
{
	for (guint i = 0; i < profile->locations->len; i++) {
		const struct location *location = profile->locations->pdata[i];

		if (location->line_count || !location->module)
			continue;

		const char *name = module_short_name(location->module);
		const char *id = location->module->build_id;
		struct build *build = g_hash_table_lookup(builds, name);

		if (!build) {
			build = g_memdup2(&(struct build){ id }, sizeof(*build));
			g_hash_table_insert(builds, (void *)name, build);
		}
		build->is_mixed |= !id || g_strcmp0(id, build->id) != 0;
	}
}

static bool has_starts(const struct profile *profile)
{
	for (guint i = 0; i < profile->locations->len; i++)
		if (((const struct location *)profile->locations->pdata[i])->function_start)
			return true;
	return false;
}

static bool has_unnamed_in_a_file(const struct profile *profile)
{
	for (guint i = 0; i < profile->locations->len; i++) {
		const struct location *location = profile->locations->pdata[i];

		if (!location->line_count && location->module && location->module->path)
			return true;
	}
	return false;
}

void unnamed_functions_match(const struct profile *const *profiles, size_t count, bool all_by_file)
{
	g_autoptr(GHashTable) builds = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);

	for (size_t i = 0; i < count; i++) {
		note_builds(profiles[i], builds);
		/* Folded text has no starts, nor have the profiles of earlier releases. */
		all_by_file |= !has_starts(profiles[i]) && has_unnamed_in_a_file(profiles[i]);
	}
	for (size_t i = 0; i < count; i++) {
		for (guint at = 0; at < profiles[i]->locations->len; at++) {
			const struct location *location = profiles[i]->locations->pdata[at];
			const struct build *build =
				g_hash_table_lookup(builds, module_short_name(location->module));

			if (all_by_file || !build || build->is_mixed)
				location_set_function_start(location, 0);
		}
	}
}
