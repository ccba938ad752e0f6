#include "input/later_names.h"

#include "base/notice.h"
#include "base/quantity.h"
#include "elf/search/debug_search.h"
#include "mem/listings.h"
#include "symbol/name_cache.h"

/* For the tables of all files together. */
#define MEMORY_BYTES (1024 * MIB)

/* What was found for one build ID. It serves every profile that is read. */
struct build {
	struct found_binary found;
	struct name_cache *cache;
	bool has_named;
};

struct later_names {
	struct debug_search *search;
	GHashTable *builds; /* by ID */
	const char *option; /* the one to blame if nothing is named, or NULL */
	bool has_seen_profile;
	bool has_had_effect; /* or has said why not */
};

static void destroy_build(void *item)
{
	struct build *build = item;

	g_clear_pointer(&build->cache, name_cache_destroy);
	binary_close(build->found.binary);
	g_free(build);
}

struct later_names *later_names_create(const char *symfs, const char *const *debug_files,
				       GError **error)
{
	struct later_names names = { .search = debug_search_create(symfs, debug_files, error) };

	if (!names.search)
		return NULL;
	names.builds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_build);
	if (symfs || *debug_files)
		names.option = *debug_files ? "--debug-file" : "--symfs";
	return g_memdup2(&names, sizeof(names));
}

void later_names_finish(struct later_names *names)
{
	if (names->has_seen_profile && !debug_search_finish(names->search) && names->option &&
	    !names->has_had_effect)
		notice("%s named nothing: it needs the unstripped file, or the debug file, of a "
		       "build whose frames lack names or lines in the profile",
		       names->option);
	g_hash_table_unref(names->builds);
	debug_search_destroy(names->search);
	g_free(names);
}

static bool has_lines(const struct location *location)
{
	return location->line_count && location->lines->file;
}

static struct build *build_of(struct later_names *names, const struct module *module,
			      bool is_needed)
{
	struct build *build = g_hash_table_lookup(names->builds, module->build_id);

	if (build)
		return build;
	build = g_new0(struct build, 1);
	build->found = debug_search_find(names->search, module->path, module->build_id, is_needed);
	if (build->found.binary)
		build->cache = name_cache_create(build->found.binary, MEMORY_BYTES);
	g_hash_table_insert(names->builds, g_strdup(module->build_id), build);
	return build;
}

/* A location's address is only its offset unless the binary was at hand when it was saved. */
static bool has_addresses(const GPtrArray *locations)
{
	for (guint i = 0; i < locations->len; i++) {
		const struct location *location = locations->pdata[i];

		if (location->address != location->offset || location->line_count ||
		    location->function_start)
			return true;
	}
	return false;
}

/*
 * A debug file has lost its segments' offsets. But segments follow one another in the binary, each
 * at an offset that matches its address within a page, so code that has no room to lie before its
 * address lies at it.
 */
static bool offsets_are_addresses(const struct binary *binary)
{
	size_t count;
	const struct segment *segments = binary_segments(binary, &count);
	uint64_t end = 0;

	for (size_t i = 0; i < count; i++) {
		if (segments[i].address - end >= MAX(segments[i].alignment, 1))
			return false;
		if (segments[i].flags & PF_X)
			return true;
		end = segments[i].address + segments[i].memory_size;
	}
	return false;
}

static void count_as_named(struct accounting *accounting, uint64_t count)
{
	static const char *const reasons[] = { "no-symbol", "file-not-found", "build-id-differs",
					       "file-changed" };

	for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++) {
		uint64_t before = tally_get(accounting->unnamed, reasons[i]);
		uint64_t named = MIN(count, before);

		g_tree_remove(accounting->unnamed, reasons[i]);
		tally_add(accounting->unnamed, reasons[i], before - named);
		count -= named;
	}
}

static bool can_gain(const struct build *build, const struct location *location)
{
	return build->found.has_symbols ? !has_lines(location) : !location->line_count;
}

static void name_locations(struct build *build, struct profile *profile, const GPtrArray *locations)
{
	uint64_t named = 0;

	for (guint i = 0; i < locations->len; i++) {
		const struct location *location = locations->pdata[i];
		uint64_t address = location->address;

		if (!can_gain(build, location) ||
		    (build->found.has_code &&
		     !binary_address_of(build->found.binary, location->offset, &address)))
			continue;

		const struct code_name *name = name_cache_get(build->cache, address);

		if (!name->line_count &&
		    (location->line_count || !name->function_start || location->function_start))
			continue;
		named += name->line_count && !location->line_count;
		profile_rename_location(profile, location, address, name->lines, name->line_count);
		location_set_function_start(location, name->function_start);
		build->has_named = true;
	}
	count_as_named(&profile->accounting, named);
}

static int compare_offsets(const void *one_item, const void *other_item)
{
	const struct location *one = *(void *const *)one_item, *other = *(void *const *)other_item;

	return (one->offset > other->offset) - (one->offset < other->offset);
}

static void name_module(struct later_names *names, struct profile *profile,
			const struct module *module, GPtrArray *locations)
{
	bool is_needed = false;

	for (guint i = 0; i < locations->len; i++)
		is_needed |= !has_lines(locations->pdata[i]);

	struct build *build = build_of(names, module, is_needed && *module->path == '/');

	if (!build->found.binary)
		return;
	if (!build->found.has_code && !has_addresses(locations) &&
	    !offsets_are_addresses(build->found.binary)) {
		notice_once("%s was not at hand when the profile was made, so its debug file alone "
			    "cannot name it; give the program too, with --debug-file",
			    module->path);
		names->has_had_effect = true;
		return;
	}
	g_ptr_array_sort(locations, compare_offsets);
	name_locations(build, profile, locations);
	names->has_had_effect |= build->has_named;
}

static void stay_within_memory(struct later_names *names)
{
	GHashTableIter each;
	struct build *build;
	size_t bytes = 0;

	g_hash_table_iter_init(&each, names->builds);
	while (g_hash_table_iter_next(&each, NULL, (void **)&build))
		if (build->found.binary &&
		    (bytes += binary_bytes(build->found.binary)) > MEMORY_BYTES)
			binary_trim(build->found.binary);
}

/* From each module that is a file to a GPtrArray of its locations. */
static GHashTable *locations_by_file(const struct profile *profile)
{
	GHashTable *files =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);

	for (guint i = 0; i < profile->locations->len; i++) {
		struct location *location = profile->locations->pdata[i];
		const struct module *module = location->module;

		if (!module || module->kind != MODULE_FILE || !module->path)
			continue;

		GPtrArray *list = g_hash_table_lookup(files, module);

		if (!list)
			g_hash_table_insert(files, (void *)module, list = g_ptr_array_new());
		g_ptr_array_add(list, location);
	}
	return files;
}

void later_names_apply(struct later_names *names, struct profile *profile)
{
	const char *urls = g_getenv("DEBUGINFOD_URLS");

	if (!names->option && !(urls && *urls))
		return;

	g_autoptr(GHashTable) files = locations_by_file(profile);
	const struct module *module;
	GPtrArray *locations;
	GHashTableIter each;

	names->has_seen_profile = true;
	g_hash_table_iter_init(&each, files);
	while (g_hash_table_iter_next(&each, (void **)&module, (void **)&locations)) {
		/* The reader of perf.data has used --symfs itself. */
		names->has_had_effect |= module->binary != NULL;
		if (!module->build_id)
			continue;
		name_module(names, profile, module, locations);
		stay_within_memory(names);
	}
}

static struct build *known_build(const struct later_names *names, const struct module *module)
{
	return module->build_id ? g_hash_table_lookup(names->builds, module->build_id) : NULL;
}

static void rename_listing(struct build *build, struct profile *profile, struct listing *listing)
{
	if (!listing->instruction_count)
		return;

	const struct code_name *name = name_cache_get(build->cache, listing->instructions->address);

	if (name->line_count)
		listing->function =
			profile_string(profile, name->lines[name->line_count - 1].function);
	listing_add_source(profile, listing, build->found.binary);
}

static gboolean is_same_code(const void *one_item, const void *other_item)
{
	const struct listing *one = one_item, *other = other_item;

	return one->module == other->module && one->instruction_count && other->instruction_count &&
	       one->instructions->address == other->instructions->address;
}

/* Lends each module its binary, if that has the code, or takes them all back. */
static void lend_binaries(const struct later_names *names, struct profile *profile, bool lend)
{
	for (guint i = 0; i < profile->locations->len; i++) {
		struct module *module =
			(struct module *)((struct location *)profile->locations->pdata[i])->module;
		const struct build *build = module && lend ? known_build(names, module) : NULL;

		if (module)
			module->binary =
				build && build->found.has_code ? build->found.binary : NULL;
	}
}

void later_names_add_listings(struct later_names *names, struct profile *profile)
{
	GPtrArray *listings = profile->listings;
	guint saved = listings->len, first;

	if (!names->has_seen_profile)
		return;
	for (guint i = 0; i < saved; i++) {
		struct listing *listing = listings->pdata[i];
		struct build *build = known_build(names, listing->module);

		if (build && build->has_named)
			rename_listing(build, profile, listing);
	}
	lend_binaries(names, profile, true);
	listings_add(profile, true);
	lend_binaries(names, profile, false);
	for (guint i = listings->len; i-- > saved;)
		if (g_ptr_array_find_with_equal_func(listings, listings->pdata[i], is_same_code,
						     &first) &&
		    first < i)
			g_ptr_array_remove_index(listings, i);
	names->has_had_effect |= listings->len > saved;
}
